package template

import (
	"strings"
	"testing"
)

func TestTemplateNumbersAreExactAndCompareAsNumbers(t *testing.T) {
	const notNumber = "the value is not a number such as 1500 or 4.99"
	checkBothTemplateBodies(t, []templateCase{
		{`{{.a}} {{.b}} {{.c}}`, `{"a": 86400000, "b": 123456789012345678901, "c": 4.50}`, `86400000 123456789012345678901 4.50`},
		{`{{.a}} {{.b}} {{.c}} {{.d}} {{.e}} {{.f}}`, `{"a": 1e-06, "b": -1.5E+16, "c": 12.50e1, "d": 0.25e1, "e": -125e-2, "f": 1e-999}`,
			`0.000001 -15000000000000000 125.0 2.5 -1.25 1e-999`},
		{`{{print .a}} {{printf "%v %s" .a .a}} {{or .a 1}} {{gt .a 0}} {{gt .b 1}}`, `{"a": 2.5e-07, "b": 1e200}`, `0.00000025 0.00000025 0.00000025 0.00000025 true true`},
		{`{{gt .a 900}} {{lt .a 1e9}} {{ge .a 86400000.0}} {{le .a 5}}`, `{"a": 86400000}`, `true true true false`},
		{`{{gt .a .b}} {{eq .a .b}}`, `{"a": 9007199254740995, "b": 9007199254740996}`, `false false`},
		{`{{lt .a .b}} {{eq .a 9007199254740993}}`, `{"a": 9007199254740992, "b": 9007199254740993}`, `true false`},
		{`{{eq .a 5}} {{ne .a 5}} {{eq .a 1 2 5}} {{eq .a "five"}}`, `{"a": 5.0}`, `true false true false`},
		{`{{gt .a 900}} {{gt .a .b}} {{eq .c 1500}}`, `{"a": " 1000 ", "b": "99.5", "c": "1,500.00"}`, `true true true`},
		{`{{eq .a "7"}} {{lt .b "2030-01-01"}} {{eq .c true}}`, `{"a": "007", "b": "2029-12-31", "c": true}`, `false true true`},
		{`{{if .a}}a{{end}}{{with .b}}b{{end}}{{if not .a}}none{{end}} {{or .b 3}} {{.b}}`, `{"a": 0, "b": 0.00}`, `none 3 0.00`},
		{`{{printf "%.2f %05d %s %v" .a .b .b .b}}`, `{"a": "4.5", "b": 42}`, `4.50 00042 42 42`},
		{`{{gt .a 5}}`, `{"a": "1,500"}`, `template "note": {{gt .a 5}} in FILE:1: ` + notNumber},
		{`{{gt .a 5}}`, `{"a": "NaN"}`, `template "note": {{gt .a 5}} in FILE:1: ` + notNumber},
		{`{{money .a}}`, `{"a": 1e999999999}`, `template "note": {{money .a}} in FILE:1: ` + notNumber},
		{`{{printf "%d" .a}}`, `{"a": "x"}`, `template "note": {{printf "%d" .a}} in FILE:1: ` + notNumber},
	})
}

func TestTemplatePrintsGoFloatsInFull(t *testing.T) {
	template := templateTree{"note/subject.txt": "{{.a}}", "note/body.txt": "x"}.find(t, "")
	if subject, err := template.Try(Variables{"a": 86400000.0}); subject != "86400000" || err != nil {
		t.Errorf("got %q, %v", subject, err)
	}
}

func TestTemplateFunctionsFormatMoneyAndCase(t *testing.T) {
	checkBothTemplateBodies(t, []templateCase{
		{`{{money .a}} {{money .b}} {{money .c}}`, `{"a": 1234567.891, "b": "4.5", "c": 999.995}`, `$1,234,567.89 $4.50 $1,000.00`},
		{`{{money .a}} {{money .b}} {{money .c}}`, `{"a": -100, "b": -0.001, "c": 1.005}`, `-$100.00 $0.00 $1.01`},
		{`{{money .a}} {{money .b}} {{money .c}}`, `{"a": 9007199254740993, "b": "+.5", "c": 15e2}`, `$9,007,199,254,740,993.00 $0.50 $1,500.00`},
		{`{{money .a "€"}} {{money .a "jpy"}} {{money .a ""}}`, `{"a": 1500}`, "€1,500.00 JPY\u00a01,500 1,500.00"},
		{`{{upper .a}} {{.a | lower}} {{upper .b}}`, `{"a": "Zoë", "b": 7}`, `ZOË zoë 7`},
	})
}

func FuzzNumber(f *testing.F) {
	for _, seed := range []string{"4.99", "-0", "1,500.00", " 1e3 ", "+.5", "5.", "1e-320", "0x10", "1_0", "Inf"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if number, ok := parseNumber(text); ok {
			quick, exact := strings.TrimPrefix(number.fixed(2), "-"), strings.TrimPrefix(number.exact().FloatString(2), "-")
			if quick != exact {
				t.Errorf("%q is %s, but was written as %s", text, exact, quick)
			}
		}
	})
}
