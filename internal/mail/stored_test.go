package mail

import (
	"bytes"
	"errors"
	"os"
	"path"
	"path/filepath"
	"testing"
)

// The files in testdata/formatN are what mailq stored, when that was its format, for the requests in testdata.
// Databases still hold such bytes, so the files never change.
func testdata(t testing.TB, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	noError(t, err)
	return data
}

func eachStoredPayload(t testing.TB, visit func(name string, payload []byte)) {
	t.Helper()
	for _, format := range []string{"format1", "format2"} {
		for _, kind := range []string{"inline", "template", "submitted"} {
			visit(format+"/"+kind, testdata(t, format+"/"+kind+".bin"))
		}
	}
}

func TestEveryStoredFormatReadsAsItWasAccepted(t *testing.T) {
	accept := func(kind string) (*Message, error) {
		if kind == "submitted" {
			return bareComposer(t).AcceptRaw("bounces@example.com", []string{"kim@example.org", "audit@example.net"}, testdata(t, "submitted.eml"), acceptTime())
		}
		return acceptJSON(composerWithInvoice(t), testdata(t, kind+".json"))
	}
	eachStoredPayload(t, func(name string, payload []byte) {
		want, err := accept(path.Base(name))
		noError(t, err)
		node := bareComposer(t)
		if path.Dir(name) == "format1" {
			node = composerWithInvoice(t) // it has only the template's name
		}
		got, err := node.Open(payload, func(Hash) ([]byte, error) { return testdata(t, "format2/invoice-source.json"), nil })
		noError(t, err)
		same(t, name+": content", contentOf(t, got), contentOf(t, want))
		got.source, got.compiled, want.source, want.compiled = blob{}, nil, blob{}, nil
		same(t, name, got, want)
	})
}

func TestFormat1MailWhoseTemplateIsGoneSaysSo(t *testing.T) {
	_, err := bareComposer(t).Open(testdata(t, "format1/template.bin"), nil)
	same(t, "unreadable", errors.Is(err, ErrUnreadable), true)
	mentions(t, err.Error(), `there is no template "invoice"`)
}

func TestStoredMessageThatIsCutShortOrFromALaterMailqIsRefused(t *testing.T) {
	eachStoredPayload(t, func(name string, payload []byte) {
		for n := range payload {
			if _, err := unmarshal(payload[:n]); !errors.Is(err, ErrUnreadable) {
				t.Errorf("%s: the first %d of %d bytes gave %v", name, n, len(payload), err)
			}
		}
		payload[0] = taggedFormat + 1
		if _, err := unmarshal(payload); !errors.Is(err, ErrUnreadable) {
			t.Errorf("%s: an unknown format gave %v", name, err)
		}
	})
}

func TestSummaryOutlivesThePayload(t *testing.T) {
	eachStoredPayload(t, func(name string, payload []byte) {
		want, err := unmarshal(bytes.Clone(payload))
		noError(t, err)
		got, err := unmarshal(payload)
		noError(t, err)
		clear(payload)
		same(t, name, got.Summary, want.Summary)
	})
}

func FuzzUnmarshal(f *testing.F) {
	eachStoredPayload(f, func(_ string, payload []byte) { f.Add(payload) })
	f.Fuzz(func(t *testing.T, payload []byte) {
		m, err := unmarshal(payload)
		if err != nil {
			return
		}
		m.showAddresses() // format 1 stored them twice
		again, err := unmarshal(m.Marshal())
		noError(t, err)
		same(t, "message stored again", again, m)
	})
}
