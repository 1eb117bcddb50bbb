package template

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"text/template"
)

func TestATemplateStopsAtItsBoundOfWork(t *testing.T) {
	long, object := strings.Repeat("1", 1<<20), map[string]any{}
	list := make([]any, 10_000)
	for i := range list {
		list[i], object[fmt.Sprint(i, long[:2000])] = "x", ""
	}
	v := Variables{"list": list, "long": long, "number": json.Number(long), "object": object, "longs": []any{long}, "format": strings.Repeat("%[1]s", 10_000)}
	const loop = "{{range .list}}"
	for name, body := range map[string]string{
		"nested loops":       loop + "{{range $.list}}{{end}}{{end}}",
		"a count":            "{{range 1000000000000}}{{end}}",
		"partials":           `{{define "a"}}{{if lt (len .) 60}}{{template "a" print . "x"}}{{template "a" print . "y"}}{{end}}{{end}}{{template "a" .format | len | print}}`,
		"comparisons":        loop + "{{if eq $.long $.long}}{{end}}{{end}}",
		"lookups":            loop + "{{if index $.object $.long}}{{end}}{{end}}",
		"a long number":      loop + "{{if $.number}}{{end}}{{end}}",
		"sorting":            loop + "{{range $.object}}{{break}}{{end}}{{end}}",
		"a list made text":   loop + "{{$x := print $.longs}}{{end}}",
		"text that doubles":  `{{$x := "x"}}` + loop + `{{$x = print $x $x}}{{end}}`,
		"a repeating format": "{{$x := printf .format .long}}",
	} {
		note := templateTree{"note/subject.txt": "s", "note/body.txt": "x" + body}.find(t, "")
		// What is left is enough for the steps of one loop, but not for what they do with long values.
		out := &output{room: maxRenderedBytes, worked: meter{(maxSteps - 5*len(list)) * bytesPerStep}}
		if _, err := note.text.render(out, v, false); !errors.Is(err, errTooMuchWork) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestTheBoundOfWorkIsTheSameEachTime(t *testing.T) {
	note := templateTree{"note/subject.txt": "{{range .n}}{{end}}s", "note/body.html": "{{range .n}}{{end}}x"}.find(t, "")
	for _, n := range []int{maxSteps / 2, maxSteps/2 - 1} {
		if _, err := renderAndTry(t, note, Variables{"n": n}); errors.Is(err, errTooMuchWork) != (n == maxSteps/2) {
			t.Errorf("%d rounds in each part: got %v", n, err)
		}
	}
}

// With values that Go's templates print well, the rewriting must change nothing.
func FuzzRewriting(f *testing.F) {
	for _, seed := range []string{
		`{{range $i, $x := .list}}{{if $i}}, {{else}}{{continue}}{{end}}{{$x}}{{else}}none{{end}}`,
		`{{define "a"}}<a href="{{.}}">{{end}}{{with .object}}{{template "a" .key}}{{end}}<!--[if mso]>{{.text | html}}<![endif]-->`,
		`{{$x := (index .list 1)}}{{and .text $x | len}} {{- or .empty (slice .text 1) | urlquery}}{{range .object}}{{.}}{{break}}{{end}}`,
	} {
		f.Add(seed)
	}
	v := Variables{"text": "a<b", "empty": "", "list": []any{"x", "y"}, "object": map[string]any{"key": "v"}}
	f.Fuzz(func(t *testing.T, source string) {
		for _, isHTML := range []bool{true, false} {
			part, err := compileSource(source, isHTML)
			if err != nil {
				continue
			}
			got, err := part.render(&output{room: 1 << 20}, v, true)
			if err != nil {
				if explained := (&Template{}).explain(err, v); strings.Contains(explained.Error(), "runtime error") {
					t.Fatal(explained)
				}
			}
			if err != nil || isHTML {
				continue
			}
			plain, err := template.New("body").Funcs(functions(&meter{})).Parse(source)
			var want strings.Builder
			// A float is printed without an exponent, on purpose.
			if err == nil && plain.Execute(&want, v) == nil && got != want.String() && !exponent.MatchString(want.String()) {
				t.Errorf("got %q, want %q", got, want.String())
			}
		}
	})
}

var exponent = regexp.MustCompile(`\de[+-]\d`)
