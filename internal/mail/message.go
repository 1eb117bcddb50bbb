package mail

import (
	"cmp"
	"crypto/rand"
	"slices"
	"strings"
	"time"

	"mailq/internal/mail/template"
)

// Summary is what lists and webhooks show of a message. It outlives the body, and shares no memory with it.
type Summary struct {
	MessageID string   `json:"message_id"`
	From      string   `json:"from"`
	To        []string `json:"to"`
	Cc        []string `json:"cc"`
	Bcc       []string `json:"bcc"`
	ReplyTo   []string `json:"reply_to"`
	Subject   string   `json:"subject"`
	Tags      []Tag    `json:"tags"`
	Topic     string   `json:"topic,omitempty"`
}

// Message is an accepted email: valid, and ready to be stored and built.
type Message struct {
	Summary
	Sender      string   // the envelope's; empty for the null reverse path
	Recipients  []string // the envelope's, each once
	Priority    Priority
	ScheduledAt time.Time     // zero: now
	ExpiresIn   time.Duration // zero: no expiry of its own

	from            Address
	to, cc, replyTo []Address
	headers         []Header
	attachments     []attachment

	// The body is one of: html and text; a template with its variables as JSON; or a raw message.
	html, text         blob
	textFromHTML       bool
	template, locale   string
	source             blob               // of the template as it was accepted; empty in format 1
	compiled           *template.Template // source, compiled
	variables          []byte
	commonVariables    blob // those of a whole bulk job
	rawHeader, rawBody string

	idempotencyKey string // of a raw message; it is not stored
	unsubscribeURL string // the preview link, which Build replaces in its own copy; it is not stored
}

// FromDomain returns the domain of the From header, which a message has even when its Sender is empty.
func (m *Message) FromDomain() string { return Domain(m.from.Spec) }

// Size returns the decoded bytes of content, which MaxSize limits.
func (m *Message) Size() int {
	size := len(m.Subject) + m.html.size + m.text.size + len(m.variables) + m.commonVariables.size + len(m.rawHeader) + len(m.rawBody)
	for _, header := range m.headers {
		size += len(header.Name) + len(header.Value)
	}
	for _, file := range m.attachments {
		size += file.content.size
	}
	return size
}

func (m *Message) isRaw() bool { return m.rawHeader != "" }

func newMessageID(domain string) string {
	return "<" + rand.Text() + "@" + cmp.Or(domain, "mailq.invalid") + ">"
}

// distinctSpecs lists each mailbox once. As in other mail servers, letter case does not make a second one.
func distinctSpecs(lists ...[]Address) []string {
	var specs []string
	seen := map[string]bool{}
	for _, address := range slices.Concat(lists...) {
		if key := strings.ToLower(address.Spec); !seen[key] {
			seen[key] = true
			specs = append(specs, address.Spec)
		}
	}
	return specs
}

// showAddresses fills in the summary from the addresses of the header.
func (m *Message) showAddresses() {
	m.From, m.To, m.Cc, m.ReplyTo = m.from.String(), displayForms(m.to), displayForms(m.cc), displayForms(m.replyTo)
}

func displayForms(addresses []Address) []string {
	var forms []string
	for _, address := range addresses {
		forms = append(forms, address.String())
	}
	return forms
}
