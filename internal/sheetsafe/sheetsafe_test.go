package sheetsafe_test

import (
	"strings"
	"testing"
	"unicode/utf8"

	"mailq/internal/sheetsafe"
)

func TestNoCellStartsAFormula(t *testing.T) {
	for text, want := range map[string]string{
		"=1+1":              "'=1+1",
		"+49 30":            "'+49 30",
		"-2":                "'-2",
		"@SUM(A1)":          "'@SUM(A1)",
		"＝1":                "'＝1",
		" \t=1":             " \t'=1",
		"a;=1":              "a;'=1",
		"a;\"=1":            "a;\"'=1",
		"a\n=1":             "a\n'=1",
		"ana+x@example.org": "ana+x@example.org",
		"550-5.1.1 a = b":   "550-5.1.1 a = b",
		"":                  "",
	} {
		if got := sheetsafe.Cell(text); got != want {
			t.Errorf("Cell(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestFileIsMarkedAsUTF8AndEscaped(t *testing.T) {
	var file strings.Builder
	sheet := sheetsafe.NewWriter(&file, "name", "note")
	if err := sheet.Write("Zoë", "=A1,B1"); err != nil {
		t.Fatal(err)
	}
	if err := sheet.Flush(); err != nil {
		t.Fatal(err)
	}
	if want := "\ufeffname,note\nZoë,\"'=A1,B1\"\n"; file.String() != want {
		t.Errorf("got %q, want %q", file.String(), want)
	}
}

func FuzzTextUndoesCell(f *testing.F) {
	for _, seed := range []string{"=1", "a;+b", "\" \u00a0\x01-1", "it's", "a\n@b;;＝"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if got := sheetsafe.Text(sheetsafe.Cell(text)); got != text && sheetsafe.Text(text) == text && utf8.ValidString(text) {
			t.Errorf("%q comes back as %q", text, got)
		}
	})
}
