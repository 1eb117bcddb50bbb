package outbox

import (
	"strings"
	"testing"

	"mailq/internal/mail"
)

// A search that came to nothing would find, and so retry or delete, everything.
func FuzzParseSearch(f *testing.F) {
	for _, typed := range []string{"mailto:ada@example.org?x", "mailto:%20", " . ", "<>", "Ada <ada@müller.de>.", "ẞ@x.de", "\u200b", "@."} {
		f.Add(typed)
	}
	f.Fuzz(func(t *testing.T, typed string) {
		s, err := ParseSearch(typed)
		if err != nil {
			return
		}
		for _, text := range s.spellings() {
			if (text == "") != (strings.TrimSpace(typed) == "") {
				t.Errorf("%q became %q", typed, text)
			}
		}
		if address, err := mail.ParseAddress(s.Address); s.Address != "" && (err != nil || address.Spec != s.Address) {
			t.Errorf("%q became the address %q", typed, s.Address)
		}
	})
}
