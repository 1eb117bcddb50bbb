package mail

import (
	"bytes"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"mailq/internal/input"
	"mailq/internal/mail/template"
)

func composerWithInvoice(t *testing.T) *Composer {
	t.Helper()
	templates, err := template.Load(fstest.MapFS{
		"invoice/subject.txt":    {Data: []byte("Invoice {{.number}}\n")},
		"invoice/body.html":      {Data: []byte("<p>{{.number}} for {{.name}}</p>")},
		"invoice/template.json":  {Data: []byte(`{"priority": "low", "expires_in": "1h"}`)},
		"invoice/fr/subject.txt": {Data: []byte("Facture {{.number}}\n")},
		"invoice/fr/body.html":   {Data: []byte("<p>{{.number}} pour {{.name}}</p>")},
	}, "")
	noError(t, err)
	c, err := NewComposer("", templates, nil)
	noError(t, err)
	return c
}

func invoiceFields(key string, value any) object {
	fields := object{"subject": "", "text": nil, "template": object{"id": "invoice", "variables": object{"number": 9007199254740993, "name": "A & B"}}}
	fields[key] = value
	return fields
}

func TestStoredTemplateIsRenderedWhenBuilt(t *testing.T) {
	d := deliver(t, composerWithInvoice(t), invoiceFields("headers", object{"X-Mailq-Locale": "fr-CA"}), modernWire())
	same(t, "subject", d.GetHeader("Subject"), "Facture 9007199254740993")
	mentions(t, d.HTML, "<p>9007199254740993 pour A &amp; B</p>")
	same(t, "text", strings.TrimSpace(d.Text), "9007199254740993 pour A & B")
	same(t, "rendered body in storage", bytes.Contains(d.message.Marshal(), []byte("pour")), false)
}

func TestOwnSubjectWinsOverTheTemplates(t *testing.T) {
	same(t, "subject", deliver(t, composerWithInvoice(t), invoiceFields("subject", "Mine"), modernWire()).GetHeader("Subject"), "Mine")
}

func TestFieldWinsOverHeaderAndHeaderOverTemplate(t *testing.T) {
	check := func(fields object, priority Priority, expiry time.Duration) {
		t.Helper()
		m := deliver(t, composerWithInvoice(t), fields, modernWire()).message
		same(t, "priority", m.Priority, priority)
		same(t, "expiry", m.ExpiresIn, expiry)
	}
	check(nil, Normal, 0)
	check(invoiceFields("headers", nil), Low, time.Hour)
	fields := invoiceFields("headers", object{"x-mailq-priority": "High", "X-Mailq-Expires-In": "2 days"})
	check(fields, High, 48*time.Hour)
	fields["priority"], fields["expires_in"] = "normal", "10m"
	check(fields, Normal, 10*time.Minute)
}

func TestTemplateThatCannotRenderIsRefusedAtOnce(t *testing.T) {
	for cause, ref := range map[string]object{
		`"bill"`: {"id": "bill"},
		`"name"`: {"id": "invoice", "variables": object{"number": 1}},
	} {
		_, err := acceptJSON(composerWithInvoice(t), requestWith(t, invoiceFields("template", ref)))
		refusedAs(t, err, input.Invalid, cause)
	}
}

func TestAcceptedMailKeepsItsTemplateOnAnyNode(t *testing.T) {
	accepted, err := acceptJSON(composerWithInvoice(t), requestWith(t, invoiceFields("locale", "fr")))
	noError(t, err)
	edited, err := template.Load(fstest.MapFS{"invoice/subject.txt": {Data: []byte("New")}, "invoice/body.txt": {Data: []byte("{{.new}}")}}, "")
	noError(t, err)
	for name, c := range map[string]struct {
		templates *template.Set
		reads     int
	}{"the same": {composerWithInvoice(t).Templates(), 0}, "edited": {edited, 1}, "removed": {nil, 1}} {
		node, reads := bareComposer(t), 0
		node.SetTemplates(c.templates)
		for range 3 {
			m, err := node.Open(accepted.Marshal(), func(hash Hash) ([]byte, error) { reads++; return sharedBy(accepted)(hash) })
			noError(t, err)
			same(t, name, contentOf(t, m).HTML, "<p>9007199254740993 pour A &amp; B</p>")
		}
		same(t, "reads of a template that is "+name, reads, c.reads)
	}
}

func contentOf(t *testing.T, m *Message) Content {
	t.Helper()
	content, err := m.Content()
	noError(t, err)
	return content
}
