package mail

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	netmail "net/mail"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/jhillyerd/enmime/v2"

	"mailq/internal/input"
)

// object is JSON as a caller writes it.
type object = map[string]any

func acceptTime() time.Time { return time.Date(2030, 5, 6, 7, 8, 9, 0, time.UTC) }

func modernWire() Wire { return Wire{Date: acceptTime(), EightBit: true, UTF8: true} }

func bareComposer(t testing.TB, signers ...Signer) *Composer {
	t.Helper()
	c, err := NewComposer("", nil, signers)
	noError(t, err)
	return c
}

// requestWith lays fields over a plain email.
func requestWith(t testing.TB, fields object) []byte {
	t.Helper()
	request := object{"from": "shop@example.com", "to": "kim@example.org", "subject": "Order", "text": "Thanks\n"}
	maps.Copy(request, fields)
	data, err := json.Marshal(request)
	noError(t, err)
	return data
}

func acceptJSON(c *Composer, data []byte) (*Message, error) {
	e, err := Decode(data)
	if err != nil {
		return nil, err
	}
	return c.Accept(e, acceptTime())
}

// delivery is a message after storage and building, as another parser reads it.
type delivery struct {
	*enmime.Envelope
	message *Message
	needs   Needs
	wire    string
	header  netmail.Header
}

func deliver(t testing.TB, c *Composer, fields object, w Wire) delivery {
	t.Helper()
	m, err := acceptJSON(c, requestWith(t, fields))
	noError(t, err)
	return storeAndBuild(t, c, m, w)
}

func storeAndBuild(t testing.TB, c *Composer, accepted *Message, w Wire) delivery {
	t.Helper()
	d := buildStored(t, c, accepted, w)
	parsed, err := netmail.ReadMessage(strings.NewReader(d.wire))
	noError(t, err)
	d.header = parsed.Header
	parser := enmime.NewParser(enmime.DisableTextConversion(true), enmime.DisableCharacterDetection(true))
	d.Envelope, err = parser.ReadEnvelope(strings.NewReader(d.wire))
	noError(t, err)
	return d
}

// sharedBy stands in for the store.
func sharedBy(m *Message) Fetch {
	stored := maps.Collect(m.Shared)
	return func(hash Hash) ([]byte, error) {
		if data, found := stored[hash]; found {
			return data, nil
		}
		return nil, fs.ErrNotExist
	}
}

// buildStored also checks what must hold for every message on the wire.
func buildStored(t testing.TB, c *Composer, accepted *Message, w Wire) delivery {
	t.Helper()
	m, err := c.Open(accepted.Marshal(), sharedBy(accepted))
	noError(t, err)
	same(t, "stored message", m, accepted)
	const earlier = "DATA\r\n"
	out := bytes.NewBufferString(earlier)
	needs, err := c.Build(out, m, w)
	noError(t, err)
	wire, appended := strings.CutPrefix(out.String(), earlier)
	same(t, "earlier bytes kept", appended, true)
	for line := range strings.Lines(wire) {
		if text, ok := strings.CutSuffix(line, "\r\n"); !ok || len(text) > 998 || strings.Contains(text, "\r") {
			t.Fatalf("line of %d bytes is unfit for SMTP: %q", len(line), line)
		}
	}
	if !m.isRaw() && !needs.EightBit && !needs.UTF8 && strings.ContainsFunc(wire, func(r rune) bool { return r > 127 || r == 0 }) {
		t.Fatalf("undeclared 8-bit data in %q", wire)
	}
	return delivery{message: m, needs: needs, wire: wire}
}

func (d delivery) addresses(t testing.TB, header string) []Address {
	t.Helper()
	list, err := d.header.AddressList(header)
	noError(t, err)
	var addresses []Address
	for _, a := range list {
		addresses = append(addresses, Address{a.Name, a.Address})
	}
	return addresses
}

func noError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("unexpected error: %v", err)
	}
}

func same[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s:\n got %#v\nwant %#v", what, got, want)
	}
}

func mentions(t testing.TB, text, part string) {
	t.Helper()
	if !strings.Contains(text, part) {
		t.Fatalf("%q is not in %q", part, text)
	}
}

func refusedAs(t testing.TB, err error, kind input.Kind, cause string) {
	t.Helper()
	refusal, ok := errors.AsType[*input.Error](err)
	if !ok {
		t.Fatalf("got %v, want a refusal that says %q", err, cause)
	}
	mentions(t, refusal.Message, cause)
	same(t, "kind of "+refusal.Message, refusal.Kind, kind)
}
