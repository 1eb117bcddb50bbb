package template

import (
	"errors"
	"slices"
	"testing"

	"mailq/templates"
)

func compileDocument(t *testing.T, set *Set, d Document) *Version {
	t.Helper()
	version, err := set.Compile("note", d)
	if err != nil {
		t.Fatal(err)
	}
	return version
}

func TestPlaceholdersAreEscapedAndFallBack(t *testing.T) {
	set := loadBuiltInTemplates(t, "")
	for _, c := range []struct{ html, variables, want string }{
		{`<p>{{{A}}} {{{ A }}}</p>`, `{"A":"<i>"}`, `<p>&lt;i&gt; &lt;i&gt;</p>`},
		{`<a href="/?q={{{A}}}">x</a>`, `{"A":"a&b"}`, `<a href="/?q=a%26b">x</a>`},
		{`<a href="/?q=%7B%7B%7BA%7D%7D%7D">x</a>`, `{"A":"a&b"}`, `<a href="/?q=a%26b">x</a>`},
		{`{{{A|you &amp; me}}} {{{B|b}}} {{{C|c}}}`, `{"B":"","C":0}`, `you &amp; me b 0`},
		{`{{range .list}}{{.}}{{{a.b}}}{{end}}`, `{"list":[1,2],"a":{"b":"!"}}`, `1!2!`},
		{`<style>p{color:{{{A}}}}</style>`, `{"A":"red"}`, `<style>p{color:red}</style>`},
		{`{{{A}}}`, `{"A":"{{{B}}}"}`, `{{{B}}}`},
		{"\uFEFF<p>{{{A}}}</p>", `{"A":"from a file"}`, `<p>from a file</p>`},
	} {
		found, _ := compileDocument(t, set, Document{Wording: Wording{HTML: c.html}}).Find("")
		if got := mustRenderTemplate(t, found, c.variables).HTML; got != c.want {
			t.Errorf("%s gives %s, want %s", c.html, got, c.want)
		}
	}
}

func TestACopyGivesTheSameMail(t *testing.T) {
	set, err := Load(templates.Files, templateTree{
		"welcome/de/body.html": `{{template "sign" .}} {{.product}}`, "welcome/de/template.json": `{"defaults": {"product": "Ware"}}`,
		"receipt/body.html": "{{.total}}", "_partials/sign.html": "Us", "_partials/de/sign.html": "Wir",
	}.onDisk(t))
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range set.Names() {
		original, _ := set.Version(name)
		copied := compileDocument(t, set, original.Document())
		for _, locale := range []string{"", "de"} {
			a, _ := original.Find(locale)
			b, _ := copied.Find(locale)
			want, _ := a.Render(a.Example)
			if got, err := b.Render(b.Example); err != nil || got != want || a.Priority != b.Priority || a.ExpiresIn != b.ExpiresIn {
				t.Errorf("%s in %q: got %+v, %v, want %+v", name, locale, got, err, want)
			}
		}
	}
}

func TestNewNeedsAreFoundInEveryLanguage(t *testing.T) {
	set := loadBuiltInTemplates(t, "")
	old := compileDocument(t, set, Document{Wording: Wording{Text: "{{{A}}} {{{B|b}}}"}})
	next := compileDocument(t, set, Document{
		Wording:      Wording{Text: "{{{A}}} {{{B}}} {{{C}}} {{{D|d}}}", Defaults: Variables{"C": ""}},
		Translations: map[string]Wording{"de": {Subject: "{{{E}}}"}},
	})
	if got := next.NeedsBeyond(old); !slices.Equal(got, []string{"B", "E"}) {
		t.Errorf("got %v", got)
	}
}

func FuzzADocumentCompilesOrHasProblems(f *testing.F) {
	for _, seed := range []string{"{{{A|b}}}", "a\n{{if .b}}", "{{name}}", "{{{a b}}}", `<a href="`, `{{template "layout" .}}`, "{{\n\n"} {
		f.Add(seed)
	}
	set := loadBuiltInTemplates(f, "")
	f.Fuzz(func(t *testing.T, text string) {
		version, err := set.Compile("note", Document{Wording: Wording{HTML: text}})
		if problems, _ := errors.AsType[Problems](err); err != nil && len(problems) == 0 {
			t.Fatalf("%v names no problem", err)
		} else if err == nil {
			if _, err := Compile(version.Source.Data); err != nil {
				t.Fatalf("it does not compile from its source: %v", err)
			}
		}
	})
}
