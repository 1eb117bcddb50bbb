package template

import (
	"cmp"
	"encoding/json"
	"errors"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/currency"
)

var (
	errNotNumber = errors.New("the value is not a number such as 1500 or 4.99")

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

// A decimal is a number from JSON, from a template or from a spreadsheet's cell.
type decimal struct {
	digits string
	near   float64 // the nearest float
}

func parseNumber(value any) (decimal, bool) {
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
		return decimal{}, false
	}
	near, err := strconv.ParseFloat(digits, 64)
	if near == 0 {
		digits = "0" // 1e-999999 too
	}
	return decimal{digits, near}, err == nil
}

func (n decimal) exact() *big.Rat {
	exact, _ := new(big.Rat).SetString(n.digits) // parseNumber has checked the digits
	return exact
}

// fixed rounds to a count of decimals, halves away from zero.
func (n decimal) fixed(decimals int) string {
	// Most amounts are short and need no rounding, and a float holds those exactly enough.
	if _, fraction, _ := strings.Cut(n.digits, "."); len(fraction) <= decimals && len(n.digits) <= 11 && !strings.ContainsAny(n.digits, "eE") {
		return strconv.FormatFloat(n.near, 'f', decimals, 64)
	}
	return n.exact().FloatString(decimals)
}

func (n decimal) compare(other decimal) int {
	if n.near != other.near || n.digits == other.digits {
		return cmp.Compare(n.near, other.near)
	}
	return n.exact().Cmp(other.exact())
}

func compareNumbers(a, b any) (order int, ok bool) {
	x, okA := parseNumber(a)
	y, okB := parseNumber(b)
	if !okA || !okB {
		return 0, false
	}
	return x.compare(y), true
}

// money writes 1500 as $1,500.00, or with another symbol or ISO 4217 code.
func money(amount any, unit ...string) (string, error) {
	number, ok := parseNumber(amount)
	if !ok {
		return "", errNotNumber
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

func hasExponent(number json.Number) bool { return strings.ContainsAny(string(number), "eE") }
