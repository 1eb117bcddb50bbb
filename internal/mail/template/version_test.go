package template

import (
	"bytes"
	"testing"
)

func (tree templateTree) version(t *testing.T, own templateTree) *Version {
	t.Helper()
	set, err := Load(tree.fs(), own.onDisk(t))
	if err != nil {
		t.Fatal(err)
	}
	version, err := set.Version("note")
	if err != nil {
		t.Fatal(err)
	}
	return version
}

var noteWithPartial = templateTree{
	"note/subject.txt": "Note", "note/de/subject.txt": "Notiz", "note/body.txt": `{{.what}}, {{template "name"}}`,
	"note/template.json": `{"defaults": {"what": "Hi"}}`, "_partials/name.txt": "built in\n", "_partials/de/name.txt": "eingebaut\n",
}

func TestVersionCompiledFromItsSourceRendersTheSame(t *testing.T) {
	compiled, err := Compile(noteWithPartial.version(t, templateTree{"_partials/name.txt": "our own"}).Source.Data)
	if err != nil {
		t.Fatal(err)
	}
	for locale, want := range map[string]Rendered{"fr": {"Note", "", "Hi, our own"}, "de-AT": {"Notiz", "", "Hi, eingebaut"}} {
		found, err := compiled.Find(locale)
		if err != nil {
			t.Fatal(err)
		}
		alone, err := Compile(found.Source.Data)
		if err != nil {
			t.Fatal(err)
		}
		again, _ := alone.Find(locale)
		for _, template := range []*Template{found, again} {
			if got := mustRenderTemplate(t, template, `{}`); got != want || template.Source.Hash != found.Source.Hash {
				t.Errorf("%s: got %+v, want %+v", locale, got, want)
			}
		}
		if holdsGerman := bytes.Contains(found.Source.Data, []byte("Notiz")); holdsGerman != (locale == "de-AT") {
			t.Errorf("%s has the source %s", locale, found.Source.Data)
		}
	}
}

func TestVersionChangesWithItsOwnFilesAndThePartialsAlone(t *testing.T) {
	before := noteWithPartial.version(t, nil).Source.Hash
	for file, changes := range map[string]bool{"note/body.txt": true, "note/de/body.txt": true, "_partials/name.txt": true, "other/fr/body.txt": false} {
		after := noteWithPartial.version(t, templateTree{file: "edited", "other/subject.txt": "s", "other/body.txt": "b"}).Source.Hash
		if (after != before) != changes {
			t.Errorf("an edit of %s changed the version: %v", file, !changes)
		}
	}
}

func FuzzCompile(f *testing.F) {
	f.Add([]byte(`{"name":"a","folders":[{"name":"_partials","files":{"p.html":"{{.x}}"}},` +
		`{"name":"a","files":{"subject.txt":"s","body.html":"<a href={{template \"p\" .}}>","template.json":"{}"}},{"name":"a","locale":"de"}]}`))
	f.Fuzz(func(t *testing.T, source []byte) {
		if version, err := Compile(source); err == nil {
			if found, err := version.Find("de-AT"); found == nil {
				t.Errorf("it compiled, but has no template: %v", err)
			}
		}
	})
}
