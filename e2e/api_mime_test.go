package e2e

import (
	"bytes"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/jhillyerd/enmime/v2"
)

// readMIME reads a message with a parser that shares nothing with the code that wrote it.
func readMIME(t *testing.T, data []byte) *enmime.Envelope {
	t.Helper()
	parser := enmime.NewParser(enmime.DisableTextConversion(true), enmime.DisableCharacterDetection(true))
	mail, err := parser.ReadEnvelope(bytes.NewReader(data))
	must(t, err)
	if len(mail.Errors) > 0 {
		t.Errorf("%q is malformed: %v", mail.GetHeader("Subject"), mail.Errors)
	}
	return mail
}

func expectBodies(t *testing.T, mail *enmime.Envelope, text, html string) {
	t.Helper()
	for _, body := range [][2]string{{mail.Text, text}, {mail.HTML, html}} {
		got, want := strings.ReplaceAll(body[0], "\r\n", "\n"), body[1]
		if strings.TrimRight(got, "\n") != strings.TrimRight(want, "\n") {
			t.Errorf("%q has the body\n%s\nwant\n%s", mail.GetHeader("Subject"), got, want)
		}
	}
}

// expectFiles knows an inline file as cid:ID, and any other by its name.
func expectFiles(t *testing.T, mail *enmime.Envelope, want map[string]string) {
	t.Helper()
	got := map[string]string{}
	for _, part := range slices.Concat(mail.Attachments, mail.Inlines) {
		name := part.FileName
		if part.ContentID != "" {
			name = "cid:" + part.ContentID
		}
		got[name] = string(part.Content)
	}
	if !maps.Equal(got, want) {
		t.Errorf("%q has the files %.40q, want %.40q", mail.GetHeader("Subject"), got, want)
	}
}
