package template

import (
	"encoding/json"
	"fmt"
	"testing"
	"text/template/parse"
)

// plainSources has a variable in each kind of place.
var plainSources = []string{
	`<title>{{.a}}</title><p title="{{$.b}}" class='{{.a}}'>{{.b}}<!--[if mso]>{{.a}}<![endif]--><!-- dropped -->`,
	`<a href="{{.a}}">x</a> <a href="https://example.com/{{.b}}">`,
	`<a href="https://example.com/?q={{.a}}#{{.b}}">`,
	`<a href="/?{{.a}}" style="color:{{.b}}" title={{.a}}><script>{{.a}}</script>`,
	`{{.a}}{{- .b -}} {{/* note */}}{{.a | html}}{{$x := .a}}{{$x.b}}{{.a.b}}`,
	`{{.a}}{{.WithDefaults}}`,
}

func compileSource(source string, isHTML bool) (*part, error) {
	file, err := parseFile("body", source)
	if err != nil {
		return nil, err
	}
	return compilePart(file, map[string]*parse.Tree{}, isHTML, map[string]bool{})
}

func TestTextAndLinksAreFilledInWithoutTheEngine(t *testing.T) {
	p, err := compileSource(`<title>{{.name}}</title>Hi {{$.name}}: <a title="{{.name}}" href="{{.url}}?n={{.n}}">`, true)
	if err != nil {
		t.Fatal(err)
	}
	v := Variables{"name": "Zoë O'Hara", "url": "https://example.com/a&b", "n": json.Number("7")}
	if filled, err := p.plain.fill(&output{room: 1 << 10, meter: new(meter)}, v); !filled || err != nil {
		t.Errorf("filled: %v, %v. Has html/template renamed its escapers?", filled, err)
	}
}

func FuzzPlainPartGivesWhatTheEngineGives(f *testing.F) {
	for _, source := range plainSources {
		for _, value := range []string{"", " https://example.com/?a=1&b=2 ", "javascript:x", "ZgotmplZ", "1e3", "a=b", "%zz%20", "é\ufdd0"} {
			f.Add(source, value, "b")
		}
	}
	f.Fuzz(func(t *testing.T, source, a, b string) {
		compareWithEngine(t, source, Variables{"a": a, "b": b, "WithDefaults": b}, Variables{"a": json.Number(a), "b": b}, Variables{"a": a, "b": nil})
	})
}

func TestEveryByteIsEscapedAsTheEngineEscapesIt(t *testing.T) {
	var all []Variables
	for char := range 256 {
		all = append(all, Variables{"a": string([]byte{'x', byte(char)}), "b": "12"})
	}
	for _, source := range plainSources[:3] {
		if compared := compareWithEngine(t, source, all...); compared != 2 {
			t.Errorf("%s is not plain both as HTML and as text", source)
		}
	}
}

// compareWithEngine renders a source as HTML and as text, and returns how many of the two are plain.
func compareWithEngine(t *testing.T, source string, all ...Variables) (compared int) {
	for _, isHTML := range []bool{true, false} {
		fast, err := compileSource(source, isHTML)
		if err != nil || fast.plain == nil {
			continue
		}
		engine := *fast
		engine.plain = nil
		for _, v := range all {
			if got, want := outcomeOf(fast, v), outcomeOf(&engine, v); got != want {
				t.Errorf("%q with %q:\n got %s\nwant %s", source, v, got, want)
			}
		}
		compared++
	}
	return compared
}

func outcomeOf(p *part, v Variables) string {
	out := &output{room: 300}
	text, err := p.render(out, v, true)
	return fmt.Sprintf("%q, work %d, room %d, error %v", text, out.worked.used, out.room, err)
}
