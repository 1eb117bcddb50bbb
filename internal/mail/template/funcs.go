package template

import (
	"fmt"
	"math/big"
	"strings"
	"text/template"
)

// functions replaces the built-in functions that mistake JSON's numbers, and adds a few. They count their work on m.
func functions(m *meter) template.FuncMap {
	equalsAny := func(a any, candidates ...any) bool {
		m.countValues(a)
		m.countValues(candidates...)
		return isAnyOf(a, candidates...)
	}
	return template.FuncMap{
		guardPrinted: func(name string, value any) (any, error) { m.countValues(value); return printedValue(name, value) },
		guardQuery:   func(name string, value any) (any, error) { m.countValues(value); return printedQuery(name, value) },
		guardNeeded:  func(name string, value any) (any, error) { m.countValues(value); return neededValue(name, value) },
		guardTested:  m.testedValue,
		guardRanged:  m.ranged,

		"eq":     equalsAny,
		"ne":     func(a, b any) bool { return !equalsAny(a, b) },
		"lt":     ordering(func(order int) bool { return order < 0 }),
		"le":     ordering(func(order int) bool { return order <= 0 }),
		"gt":     ordering(func(order int) bool { return order > 0 }),
		"ge":     ordering(func(order int) bool { return order >= 0 }),
		"printf": m.printf,

		"print":    m.countingOutput(fmt.Sprint),
		"println":  m.countingOutput(fmt.Sprintln),
		"html":     m.countingOutput(template.HTMLEscaper),
		"js":       m.countingOutput(template.JSEscaper),
		"urlquery": m.countingOutput(template.URLQueryEscaper),

		"money": money,
		"upper": m.changingCase(strings.ToUpper),
		"lower": m.changingCase(strings.ToLower),
	}
}

func isAnyOf(a any, candidates ...any) bool {
	for _, b := range candidates {
		if areEqual(asText(a), asText(b)) {
			return true
		}
	}
	return false
}

func areEqual(a, b any) bool {
	switch a := a.(type) {
	case nil, bool:
		return a == b
	case string:
		if b, ok := b.(string); ok {
			return a == b // the codes "007" and "7" differ
		}
	}
	order, ok := compareNumbers(a, b)
	return ok && order == 0
}

func ordering(holds func(order int) bool) func(a, b any) (bool, error) {
	return func(a, b any) (bool, error) {
		if order, ok := compareNumbers(a, b); ok {
			return holds(order), nil
		}
		x, okA := a.(string)
		y, okB := b.(string)
		if !okA || !okB {
			return false, errNotNumber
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
	if a.meter.exhausted() { // one format can repeat a value without end
		return
	}
	value := a.value
	a.meter.countValues(value)
	number, isNumber := parseNumber(value)
	switch {
	case verb == 's' || verb == 'q':
		value = a.meter.countingOutput(fmt.Sprint)(value)
	case verb == 'v' || verb == 't':
	case !isNumber:
		*a.err = errNotNumber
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
