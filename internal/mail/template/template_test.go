package template

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
)

// templateTree is the text of files, by path.
type templateTree map[string]string

func (tree templateTree) fs() fstest.MapFS {
	files := fstest.MapFS{}
	for path, text := range tree {
		files[path] = &fstest.MapFile{Data: []byte(text)}
	}
	return files
}

func (tree templateTree) find(t *testing.T, locale string) *Template {
	t.Helper()
	set, err := Load(tree.fs(), "")
	if err != nil {
		t.Fatal(err)
	}
	return mustFindTemplate(t, set, "note", locale)
}

func mustFindTemplate(t testing.TB, set *Set, name, locale string) *Template {
	t.Helper()
	found, err := set.Find(name, locale)
	if err != nil {
		t.Fatal(err)
	}
	return found
}

func variablesFromJSON(t *testing.T, text string) Variables {
	t.Helper()
	var v Variables
	if err := json.Unmarshal([]byte(text), &v); err != nil {
		t.Fatal(err)
	}
	return v
}

// renderAndTry also checks the promise that Try and Render agree.
func renderAndTry(t *testing.T, template *Template, v Variables) (Rendered, error) {
	t.Helper()
	rendered, err := template.Render(v)
	subject, tryErr := template.Try(v)
	if subject != rendered.Subject || fmt.Sprint(err) != fmt.Sprint(tryErr) {
		t.Errorf("Try gave %q, %v; Render gave %q, %v", subject, tryErr, rendered.Subject, err)
	}
	return rendered, err
}

func mustRenderTemplate(t *testing.T, template *Template, variables string) Rendered {
	t.Helper()
	rendered, err := renderAndTry(t, template, variablesFromJSON(t, variables))
	if err != nil {
		t.Fatal(err)
	}
	return rendered
}

type templateCase struct{ body, variables, want string }

// checkTemplateBodies compares each body's output, or else its error, with want.
func checkTemplateBodies(t *testing.T, file string, cases []templateCase) {
	t.Helper()
	for _, c := range cases {
		template := templateTree{"note/subject.txt": "s", "note/" + file: c.body}.find(t, "")
		rendered, err := renderAndTry(t, template, variablesFromJSON(t, c.variables))
		got := rendered.HTML
		if err != nil {
			got = err.Error()
		} else if file == "body.txt" {
			got = rendered.Text
		}
		if want := strings.ReplaceAll(c.want, "FILE", "note/"+file); got != want {
			t.Errorf("%s: %s with %s\n got %s\nwant %s", file, c.body, c.variables, got, want)
		}
	}
}

func checkBothTemplateBodies(t *testing.T, cases []templateCase) {
	t.Helper()
	checkTemplateBodies(t, "body.html", cases)
	checkTemplateBodies(t, "body.txt", cases)
}

func TestOnlyTheHTMLOfATemplateIsEscaped(t *testing.T) {
	template := templateTree{"note/subject.txt": "For {{.who}}\n", "note/body.html": "<p>{{.who}}</p>", "note/body.txt": "{{.who}}"}.find(t, "")
	got := mustRenderTemplate(t, template, `{"who": "Q&A <i>'s"}`)
	if want := (Rendered{"For Q&A <i>'s", "<p>Q&amp;A &lt;i&gt;&#39;s</p>", "Q&A <i>'s"}); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTemplateSubjectIsOneLine(t *testing.T) {
	template := templateTree{"note/subject.txt": "\n For\n{{.who}} \n", "note/body.txt": "x"}.find(t, "")
	got := mustRenderTemplate(t, template, `{"who": "Ada\r\nBcc: x\u0000y\u2028z"}`).Subject
	if want := "For Ada Bcc: x y z"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTemplateWithoutTextGetsItFromTheHTML(t *testing.T) {
	template := templateTree{"note/subject.txt": "s", "note/body.html": "<h1>Hi</h1><p>{{.who}}</p>"}.find(t, "")
	if got := mustRenderTemplate(t, template, `{"who": "Q&A"}`).Text; got != "Hi\n\nQ&A" {
		t.Errorf("got %q", got)
	}
}

func TestMissingOrNullVariableIsNamed(t *testing.T) {
	const needs = `template "note" needs the variable `
	checkBothTemplateBodies(t, []templateCase{
		{`{{.url}}`, `{}`, needs + `"url"`},
		{`{{.url}}`, `null`, needs + `"url"`},
		{`{{.url}}`, `{"url": null}`, needs + `"url"`},
		{`{{$.url}}`, `{"url": null}`, needs + `"url"`},
		{`{{if .url}}x{{end}}`, `{}`, needs + `"url"`},
		{`{{.url | print}}`, `{"url": null}`, needs + `"url"`},
		{`{{urlquery .url}}`, `{"url": null}`, needs + `"url"`},
		{`{{printf "%s" .url}}`, `{"url": null}`, needs + `"url"`},
		{`{{if gt .n 1}}x{{end}}`, `{"n": null}`, needs + `"n"`},
		{`{{money .n}}`, `{}`, needs + `"n"`},
		{`{{.order.id}}`, `{"order": {}}`, needs + `"order.id"`},
		{`{{.order.id}}`, `{"order": null}`, needs + `"order.id"`},
		{`{{.order.id}}`, `{"order": "7"}`, needs + `"order.id"`},
		{`{{range .tags}}{{.}}{{end}}`, `{"tags": ["a", null]}`, needs + `"tags"`},
		{`{{range .items}}{{.price}}{{end}}`, `{"items": [{}]}`, needs + `"price" (at FILE:1)`},
		{`{{range $i := .items}}{{$i.price}}{{end}}`, `{"items": [{"price": null}]}`, needs + `"price" (at FILE:1)`},
		{`{{index . "first-name" | print}}`, `{}`, needs + `"first-name" (at FILE:1)`},
		{`{{.url}}`, `{"url": ["a"]}`, `template "note": the variable "url" must be text or a number, not a list or an object`},
		{`{{range .items}}x{{end}}`, `{"items": "secret"}`, `template "note": {{.items}} in FILE:1: the value is not a list`},
	})
}

func TestTemplateMayTestForNull(t *testing.T) {
	checkBothTemplateBodies(t, []templateCase{
		{`{{if .a}}yes{{else}}no{{end}} {{or .a "none"}} {{range .a}}x{{else}}empty{{end}}`, `{"a": null}`, `no none empty`},
		{`[{{with index . "note"}}{{.}}{{end}}]`, `{}`, `[]`},
		{`{{if .WithDefaults}}yes{{else}}no{{end}}`, `{"WithDefaults": null}`, `no`}, // also the name of a method
		{`[{{.a}}] {{.b}}`, `{"a": "", "b": false}`, `[] false`},
	})
}

func TestDefaultsFillInWithoutChangingTheVariables(t *testing.T) {
	template := templateTree{
		"note/subject.txt": "{{.a}} {{.b}} {{.c}}", "note/body.txt": "x",
		"note/template.json": `{"defaults": {"a": "A", "b": 2000000, "c": "C"}}`,
	}.find(t, "")
	v := Variables{"a": nil, "c": "mine"}
	if subject, err := template.Try(v); subject != "A 2000000 mine" || err != nil {
		t.Errorf("got %q, %v", subject, err)
	}
	if !reflect.DeepEqual(v, Variables{"a": nil, "c": "mine"}) {
		t.Errorf("the variables became %v", v)
	}
}

func TestRenderedOutputIsCapped(t *testing.T) {
	template := templateTree{"note/subject.txt": "s", "note/body.txt": "{{range .rows}}{{$.a}}{{end}}"}.find(t, "")
	megabyte := strings.Repeat("a", 1<<20)
	if _, err := template.Try(Variables{"a": megabyte, "rows": make([]any, 29)}); err != nil {
		t.Errorf("29 MB: %v", err)
	}
	_, err := renderAndTry(t, template, Variables{"a": megabyte, "rows": make([]any, 100_000)})
	if want := `template "note": it renders to more than 30 MB`; fmt.Sprint(err) != want {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestRequiredListsTopLevelVariablesWithoutDefaults(t *testing.T) {
	got := templateTree{
		"_partials/all.html":    "{{.shared}}",
		"_partials/one.html":    "{{.inner}}{{$.inner}}",
		"_partials/unused.html": "{{.unused}}",
		"note/subject.txt":      "{{.order.id}} {{.name}}",
		"note/body.html":        `{{template "all" .}}{{range .items}}{{.price}}{{money $.total}}{{template "one" .}}{{else}}{{.none}}{{end}}`,
		"note/template.json":    `{"defaults": {"name": null}}`,
	}.find(t, "").Required()
	if want := []string{"items", "none", "order", "shared", "total"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestConcurrentRendersKeepTheirOwnValues(t *testing.T) {
	template := templateTree{"note/subject.txt": "{{.n}}", "note/body.html": "<b>{{.n}}{{.d}}</b>", "note/template.json": `{"defaults": {"d": "!"}}`}.find(t, "")
	var senders sync.WaitGroup
	for n := range 32 {
		senders.Go(func() {
			for _, value := range []any{n, fmt.Sprint(n)} { // only the second is filled in without the engine
				if got, err := template.Render(Variables{"n": value}); got.HTML != fmt.Sprintf("<b>%d!</b>", n) {
					t.Errorf("%d: got %q, %v", n, got, err)
				}
			}
		})
	}
	senders.Wait()
}
