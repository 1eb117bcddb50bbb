package template

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"text/template"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/currency"
)

// functions replaces the built-in functions that mistake JSON's numbers, and adds a few. They count their work on m.
func functions(m *meter) template.FuncMap {
	equalsAny := func(a any, candidates ...any) bool {
		m.handle(a)
		m.handle(candidates...)
		return variableEqualsAny(a, candidates...)
	}
	return template.FuncMap{
		guardPrinted: func(name string, value any) (any, error) { m.handle(value); return printedVariable(name, value) },
		guardQuery:   func(name string, value any) (any, error) { m.handle(value); return printedQuery(name, value) },
		guardNeeded:  func(name string, value any) (any, error) { m.handle(value); return neededVariable(name, value) },
		guardTested:  m.testedVariable,
		guardRanged:  m.ranged,

		"eq":     equalsAny,
		"ne":     func(a, b any) bool { return !equalsAny(a, b) },
		"lt":     variableOrdering(func(order int) bool { return order < 0 }),
		"le":     variableOrdering(func(order int) bool { return order <= 0 }),
		"gt":     variableOrdering(func(order int) bool { return order > 0 }),
		"ge":     variableOrdering(func(order int) bool { return order >= 0 }),
		"printf": m.printf,

		"print":    m.making(fmt.Sprint),
		"println":  m.making(fmt.Sprintln),
		"html":     m.making(template.HTMLEscaper),
		"js":       m.making(template.JSEscaper),
		"urlquery": m.making(template.URLQueryEscaper),

		"money": money,
		"upper": m.recasing(strings.ToUpper),
		"lower": m.recasing(strings.ToLower),
	}
}

var (
	errVariableNotNumber = errors.New("the value is not a number such as 1500 or 4.99")

	// "1,500" is left out: to half of the world it is one and a half.
	groupedDecimal = regexp.MustCompile(`^-?\d{1,3}(,\d{3})+\.\d+$`)
)

const maxDigits = 100

// plainDecimal writes a number such as 1e-06 without its exponent, unless that takes more than maxDigits.
func plainDecimal(number json.Number) json.Number {
	e := strings.IndexAny(string(number), "eE")
	shift, err := strconv.Atoi(string(number[e+1:]))
	if e < 0 || err != nil || shift < -maxDigits || shift > maxDigits {
		return number
	}
	unsigned := strings.TrimPrefix(string(number[:e]), "-")
	whole, fraction, _ := strings.Cut(unsigned, ".")
	digits := strings.Repeat("0", max(-shift, 0)) + whole + fraction + strings.Repeat("0", max(shift-len(fraction), 0))
	point := len(whole) + max(shift, 0)
	plain := string(number[:e-len(unsigned)]) + cmp.Or(strings.TrimLeft(digits[:point], "0"), "0") + strings.TrimSuffix("."+digits[point:], ".")
	if len(plain) > maxDigits {
		return number
	}
	return json.Number(plain)
}

// variableNumber is a number from JSON, from a template or from a spreadsheet's cell.
type variableNumber struct {
	digits string
	near   float64
}

func parseVariableNumber(value any) (variableNumber, bool) {
	var digits string
	switch value := value.(type) {
	case json.Number:
		digits = string(value)
	case int:
		digits = strconv.Itoa(value)
	case int64:
		digits = strconv.FormatInt(value, 10)
	case float64:
		digits = strconv.FormatFloat(value, 'g', -1, 64)
	case string:
		digits = strings.TrimSpace(value)
		if strings.Contains(digits, ",") && groupedDecimal.MatchString(digits) {
			digits = strings.ReplaceAll(digits, ",", "")
		}
	}
	// The length bounds the cost of exact arithmetic; the alphabet keeps out NaN and hexadecimal.
	if len(digits) > maxDigits || strings.Trim(digits, "0123456789+-.eE") != "" || strings.ContainsAny(digits, "xX_") {
		return variableNumber{}, false
	}
	near, err := strconv.ParseFloat(digits, 64)
	if near == 0 {
		digits = "0" // 1e-999999 too
	}
	return variableNumber{digits, near}, err == nil
}

func (n variableNumber) exact() *big.Rat {
	exact, _ := new(big.Rat).SetString(n.digits) // parseVariableNumber has checked the digits
	return exact
}

// fixed rounds to a count of decimals, halves away from zero.
func (n variableNumber) fixed(decimals int) string {
	// Most amounts are short and need no rounding, and a float holds those exactly enough.
	if _, fraction, _ := strings.Cut(n.digits, "."); len(fraction) <= decimals && len(n.digits) <= 11 && !strings.ContainsAny(n.digits, "eE") {
		return strconv.FormatFloat(n.near, 'f', decimals, 64)
	}
	return n.exact().FloatString(decimals)
}

func (n variableNumber) compare(other variableNumber) int {
	if n.near != other.near || n.digits == other.digits {
		return cmp.Compare(n.near, other.near)
	}
	return n.exact().Cmp(other.exact())
}

func compareVariableNumbers(a, b any) (order int, ok bool) {
	x, okA := parseVariableNumber(a)
	y, okB := parseVariableNumber(b)
	if !okA || !okB {
		return 0, false
	}
	return x.compare(y), true
}

func variableEqualsAny(a any, candidates ...any) bool {
	for _, b := range candidates {
		if variablesEqual(asText(a), asText(b)) {
			return true
		}
	}
	return false
}

func variablesEqual(a, b any) bool {
	switch a := a.(type) {
	case nil, bool:
		return a == b
	case string:
		if b, ok := b.(string); ok {
			return a == b // the codes "007" and "7" differ
		}
	}
	order, ok := compareVariableNumbers(a, b)
	return ok && order == 0
}

func variableOrdering(holds func(order int) bool) func(a, b any) (bool, error) {
	return func(a, b any) (bool, error) {
		if order, ok := compareVariableNumbers(a, b); ok {
			return holds(order), nil
		}
		x, okA := a.(string)
		y, okB := b.(string)
		if !okA || !okB {
			return false, errVariableNotNumber
		}
		return holds(strings.Compare(x, y)), nil
	}
}

// printfArgument prints as text, an integer or a decimal, whichever the verb asks for.
type printfArgument struct {
	value any
	err   *error
	meter *meter
}

func (a printfArgument) Format(state fmt.State, verb rune) {
	if a.meter.spent() { // one format can repeat a value without end
		return
	}
	value := a.value
	a.meter.handle(value)
	number, isNumber := parseVariableNumber(value)
	switch {
	case verb == 's' || verb == 'q':
		value = a.meter.making(fmt.Sprint)(value)
	case verb == 'v' || verb == 't':
	case !isNumber:
		*a.err = errVariableNotNumber
	case strings.ContainsRune("eEfFgG", verb):
		value = number.near
	default:
		value, _ = new(big.Int).SetString(number.fixed(0), 10)
	}
	written, _ := fmt.Fprintf(state, fmt.FormatString(state, verb), value)
	a.meter.used += bytesPerStep + written
}

func (m *meter) printf(format string, values ...any) (text string, err error) {
	for i, value := range values {
		values[i] = printfArgument{value, &err, m}
	}
	text = fmt.Sprintf(format, values...)
	return text, err
}

// money writes 1500 as $1,500.00, or with another symbol or ISO 4217 code.
func money(amount any, unit ...string) (string, error) {
	number, ok := parseVariableNumber(amount)
	if !ok {
		return "", errVariableNotNumber
	}
	symbol, decimals := "$", 2
	if len(unit) > 0 {
		symbol = unit[0]
		if iso, err := currency.ParseISO(symbol); err == nil {
			symbol = iso.String()
			decimals, _ = currency.Standard.Rounding(iso)
		}
		if last, _ := utf8.DecodeLastRuneInString(symbol); unicode.IsLetter(last) {
			symbol += "\u00a0"
		}
	}
	digits, negative := strings.CutPrefix(number.fixed(decimals), "-")
	if negative && strings.Trim(digits, "0.") != "" {
		symbol = "-" + symbol
	}
	whole, _, _ := strings.Cut(digits, ".")
	for i := len(whole) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return symbol + digits, nil
}
