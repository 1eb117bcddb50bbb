package inbox

import (
	"bytes"
	"cmp"
	"net/mail"
	"strings"
	"sync"
	"time"

	"github.com/jhillyerd/enmime/v2"
	"github.com/oklog/ulid/v2"
)

// Mail is one captured message. Its slices are never nil, and are shared between callers: do not change them.
type Mail struct {
	ID          string       `json:"id"`
	MessageID   string       `json:"message_id"` // as in the header, with angle brackets
	ReceivedAt  time.Time    `json:"received_at"`
	From        string       `json:"from"` // the From header, or else the envelope's sender
	To          []string     `json:"to"`   // the envelope's recipients, so Cc and Bcc too
	Subject     string       `json:"subject"`
	Text        string       `json:"text"`
	HTML        string       `json:"html"`
	Links       []string     `json:"links"`
	Codes       []string     `json:"codes"`
	Attachments []Attachment `json:"attachments"`
	Raw         []byte       `json:"-"`
	StoredSize  int          `json:"-"` // what must be read from the database for it, if anything
}

// Attachment describes an attached or inline file.
type Attachment struct {
	Filename    string `json:"filename"`
	ContentType string `json:"content_type"`
	Size        int    `json:"size"`
	ContentID   string `json:"content_id"`
}

// entry is a stored mail. Filters need only its summary, so the body is parsed when somebody first reads it.
type entry struct {
	summary Mail
	whole   func() Mail
}

func newEntry(from string, to []string, raw []byte) *entry {
	var header mail.Header
	if message, err := mail.ReadMessage(bytes.NewReader(raw)); err == nil {
		header = message.Header
	}
	summary := Mail{
		ID:         ulid.Make().String(),
		MessageID:  header.Get("Message-ID"),
		ReceivedAt: time.Now().UTC(),
		From:       cmp.Or(enmime.DecodeRFC2047(header.Get("From")), from),
		To:         to,
		Subject:    enmime.DecodeRFC2047(header.Get("Subject")),
		Raw:        raw,
	}
	return &entry{summary: summary, whole: sync.OnceValue(summary.WithBody)}
}

// WithBody adds what is read from Raw.
func (m Mail) WithBody() Mail {
	// Show what was sent: no text made from the HTML, and no second-guessing of the declared charset.
	parser := enmime.NewParser(enmime.DisableTextConversion(true), enmime.DisableCharacterDetection(true))
	envelope, err := parser.ReadEnvelope(bytes.NewReader(m.Raw))
	if err != nil {
		envelope = &enmime.Envelope{Text: string(m.Raw)} // broken MIME is best shown as it came
	}
	m.Text = strings.ReplaceAll(envelope.Text, "\r\n", "\n")
	m.HTML = strings.ReplaceAll(envelope.HTML, "\r\n", "\n")
	m.Links, m.Codes = extract(m.Subject, m.Text, m.HTML)
	m.Attachments = attachments(envelope)
	return m
}

func attachments(envelope *enmime.Envelope) []Attachment {
	files := []Attachment{}
	if envelope.Root == nil {
		return files
	}
	for _, part := range envelope.Root.DepthMatchAll(isFile) {
		files = append(files, Attachment{part.FileName, part.ContentType, len(part.Content), part.ContentID})
	}
	return files
}

func isFile(part *enmime.Part) bool {
	if strings.HasPrefix(part.ContentType, "multipart/") {
		return false
	}
	isBody := part.ContentType == "" || part.ContentType == "text/plain" || part.ContentType == "text/html"
	return !isBody || part.FileName != "" || part.Disposition == "attachment"
}
