package sheet

import (
	"strings"
	"testing"
	"unicode/utf8"

	"mailq/internal/input"
)

func FuzzTextGivesNumberedRowsOrAReason(f *testing.F) {
	for _, seed := range []string{
		"email,name\na@example.org,\"A\nB\"\n\nb@example.org,B", "\ufeffsep=;\r\nTitle\r\nE-Mail;x\r\na@example.org;=\"1\"\r\n",
		"\xff\xfet\x00o\x00\n\x00a\x00", "email\ra@example.org\r", "email\n\"a\nb",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, file string) {
		s, err := openText(strings.NewReader(file), Options{})
		for last := 0; err == nil; {
			var r Row
			if r, err = s.next(); err == nil && (r.Number <= last || Filled(r.Cells) == 0 || !utf8.ValidString(strings.Join(r.Cells, ","))) {
				t.Fatalf("after row %d comes %+v", last, r)
			}
			last = r.Number
		}
		if !isEnd(err) && !input.IsError(err) {
			t.Fatalf("an error that is not fit to show: %v", err)
		}
	})
}
