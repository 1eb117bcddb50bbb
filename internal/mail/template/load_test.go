package template

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func (tree templateTree) onDisk(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	if err := os.CopyFS(dir, tree.fs()); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestTranslationsFallBackFileByFile(t *testing.T) {
	tree := templateTree{
		"_partials/bye.html":     "Bye\n",
		"_partials/de/bye.html":  "Tschüss\n",
		"_partials/fr/bye.html":  "Salut\n",
		"note/subject.txt":       "Hello",
		"note/body.html":         `<p>English {{template "bye"}}</p>`,
		"note/body.txt":          "English text",
		"note/de/subject.txt":    "Hallo",
		"note/de/body.html":      `<p>Deutsch {{template "bye"}}</p>`,
		"note/de_AT/subject.txt": "Servus",
		"note/nl/subject.txt":    "Hoi",
	}
	english := Rendered{"Hello", "<p>English Bye</p>", "English text"}
	german := Rendered{"Hallo", "<p>Deutsch Tschüss</p>", "Deutsch Tschüss"}
	austrian := Rendered{"Servus", german.HTML, german.Text}
	for locale, want := range map[string]Rendered{
		"": english, "fr": english, "xx-YY": english, "nl": {"Hoi", english.HTML, english.Text},
		"de": german, "DE": german, "de-CH": german, "de-AT": austrian, "de_at": austrian, "de-AT-1996": austrian,
	} {
		if got := mustRenderTemplate(t, tree.find(t, locale), `{}`); got != want {
			t.Errorf("%q: got %q, want %q", locale, got, want)
		}
	}
	if got := tree.find(t, "").Locales; !slices.Equal(got, []string{"de", "de_AT", "nl"}) {
		t.Errorf("the locales are %v", got)
	}
}

func TestFindSaysWhatIsWrong(t *testing.T) {
	set, err := Load(templateTree{"note/subject.txt": "s", "note/body.txt": "x"}.fs(), "")
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range [][3]string{
		{"nope", "", `there is no template "nope"; the templates are note`},
		{"note", "German", `locale "German" is not a language tag such as de or pt-BR`},
		{"note", "../de", `locale "../de" is not a language tag such as de or pt-BR`},
	} {
		if _, err := set.Find(c[0], c[1]); fmt.Sprint(err) != c[2] {
			t.Errorf("got %v, want %s", err, c[2])
		}
	}
}

func TestOwnFolderAddsToAndOverridesBuiltInTemplates(t *testing.T) {
	builtin := templateTree{
		"_partials/layout.html": `[{{template "content" .}}|{{block "sign" .}}nobody{{end}}]`,
		"note/subject.txt":      "Note", "note/body.html": "old", "note/body.txt": "old text",
		"note/template.json": `{"priority": "high", "defaults": {"name": "you"}}`,
	}
	own := templateTree{
		"_partials/sign.html": "us",
		"note/body.html":      `{{template "layout" .}}{{define "content"}}{{.name}} {{.more}}{{end}}`,
		"note/template.json":  `{"expires_in": "10m", "defaults": {"more": "too"}}`,
		"extra/subject.txt":   "Extra", "extra/body.txt": "x",
	}
	set, err := Load(builtin.fs(), own.onDisk(t))
	if err != nil {
		t.Fatal(err)
	}
	if got := set.Names(); !slices.Equal(got, []string{"extra", "note"}) {
		t.Errorf("the names are %v", got)
	}
	note := mustFindTemplate(t, set, "note", "")
	if got, want := mustRenderTemplate(t, note, `{}`), (Rendered{"Note", "[you too|us]", "[you too|us]"}); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if note.Priority != "high" || note.ExpiresIn != "10m" {
		t.Errorf("the settings are %q and %q", note.Priority, note.ExpiresIn)
	}
}

func TestTemplateFilesFromWindowsEditorsReadLikeCleanOnes(t *testing.T) {
	clean := templateTree{
		"note/subject.txt": "Grüße, {{.who}}\n", "note/body.html": "<p>\n{{.who}}</p>\n", "note/body.txt": "a\nb\n",
		"note/template.json": "{\n\"defaults\": {\"who\": \"Zoë\"}}\n",
	}
	want := Rendered{"Grüße, Zoë", "<p>\nZoë</p>\n", "a\nb\n"}
	for name, encode := range map[string]func(string) (string, error){
		"UTF-8 with BOM": unicode.UTF8BOM.NewEncoder().String,
		"UTF-16 LE":      unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String,
		"UTF-16 BE":      unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String,
	} {
		saved := templateTree{}
		for path, text := range clean {
			saved[path], _ = encode(strings.ReplaceAll(text, "\n", "\r\n"))
		}
		if got := mustRenderTemplate(t, saved.find(t, ""), `{}`); got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func TestStrayFilesAndConfigMapLinksAreFine(t *testing.T) {
	dir := templateTree{
		"..2030_01_01/note/subject.txt": "Linked", "..2030_01_01/note/body.txt": "x",
		"..2030_01_01/note/._body.html": "\xff{{", "..2030_01_01/note/body.html~": "{{", "..2030_01_01/note/images/logo.png": "\xff",
		".DS_Store": "\x00", "README.md": "{{", "__MACOSX/note/._subject.txt": "\x00", "_partials/Thumbs.db": "\xff",
	}.onDisk(t)
	for link, target := range map[string]string{"..data": "..2030_01_01", "note": "..data/note"} {
		if err := os.Symlink(target, filepath.Join(dir, link)); err != nil {
			t.Skipf("no symbolic links here: %v", err)
		}
	}
	set, err := Load(templateTree{}.fs(), dir)
	if err != nil {
		t.Fatal(err)
	}
	if got := set.Names(); !slices.Equal(got, []string{"note"}) {
		t.Errorf("the names are %v", got)
	}
}

func TestEveryBrokenTemplateIsReportedOnceWithItsPlace(t *testing.T) {
	tree := templateTree{
		"_partials/bad.html": "\n{{end}}", "lonely/subject.txt": "s", "mute/body.txt": "x",
	}
	want := []string{"_partials/bad.html:2: unexpected {{end}}", "lonely: body.html or body.txt is missing", "mute: subject.txt is missing"}
	for i, c := range [][3]string{
		{"body.html", "a\nb\n{{.x", ":3: unclosed action"},
		{"body.html", "\n{{name}}", `:2: function "name" not defined (a variable is written {{.name}})`},
		{"body.html", "\n" + `{{template "gone"}}`, `:2:11: there is no partial or {{define}} named "gone"`},
		{"body.html", `<a href="x`, ": ends inside a tag"},
		{"body.html", "\n" + `{{if .x}}<a href="{{end}}">`, ":2:5: {{if}} branches end in different contexts"},
		{"body.html", `{{template "bad"}}`, ""},
		{"body.html", "\n", ": the file is empty"},
		{"body.html", `{{define "content"}}x{{end}}`, ": the file is empty, or has only {{define}}"},
		{"subject.txt", "Gr\xfc\xdfe", ": the file is not UTF-8 text"},
		{"subject.txt", "H\x00i\x00", ": the file is not UTF-8 text"},
		{"template.json", "{\n\"priority\": \"high\",\n}", ":3: invalid character '}'"},
		{"template.json", "{\n\"expires_in\": 600}", ":2: expires_in must be text in quotes"},
		{"template.json", `{"default": {}}`, `: json: unknown field "default"`},
		{"template.json", `{"priority": "urgent"}`, `: priority is "urgent"`},
		{"template.json", `{"expires_in": "0s"}`, `: expires_in: "0s" is not a duration`},
		{"template.json", `{"expires_in": "2 months"}`, `: expires_in: "2 months" is not a duration`},
	} {
		name := fmt.Sprintf("t%02d/", i)
		tree[name+"subject.txt"], tree[name+"body.html"], tree[name+"de/subject.txt"] = "s", "x", "s"
		tree[name+c[0]] = c[1]
		if c[2] != "" {
			want = append(want, name+c[0]+c[2])
		}
	}
	tree["t99/subject.txt"], tree["t99/body.txt"], tree["t99/German/body.txt"] = "s", "x", "x"
	want = append(want, "t99/German: a translation's folder is named for its language")

	_, err := Load(templateTree{}.fs(), tree.onDisk(t))
	if !slices.EqualFunc(strings.Split(fmt.Sprint(err), "\n"), want, strings.HasPrefix) {
		t.Errorf("got\n%v\nwant lines that begin\n%s", err, strings.Join(want, "\n"))
	}
}

func TestMissingTemplatesFolderIsAnError(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "typo")
	if _, err := Load(templateTree{}.fs(), dir); !strings.Contains(fmt.Sprint(err), dir) {
		t.Errorf("got %v", err)
	}
}

func TestExpiryIsWrittenAsInAnEmail(t *testing.T) {
	tree := templateTree{"note/subject.txt": "s", "note/body.txt": "b", "note/template.json": `{"expires_in": "2d"}`}
	if got := tree.find(t, "").ExpiresIn; got != "2d" {
		t.Errorf("got %q", got)
	}
}
