// Package mail is the message: how it is requested, validated, stored, rendered and written as MIME.
package mail

import (
	"mailq/internal/input"
	"mailq/internal/mail/template"
	"mailq/internal/strictjson"
)

// MaxSize is the most bytes that a message may hold once its attachments are decoded.
const MaxSize = 30 << 20

const (
	maxAddresses = 50 // in each of to, cc, bcc and reply_to
	maxHeaders   = 100
	maxBatch     = 100
)

// Email is a message as a caller requests it. Composer.Accept validates it.
type Email struct {
	From    string    `json:"from"`
	To      Addresses `json:"to"`
	Subject string    `json:"subject"`
	HTML    string    `json:"html"`
	// Text is nil to have a text part made from the HTML, and "" to send none.
	Text        *string      `json:"text"`
	Template    *TemplateRef `json:"template"`
	Cc          Addresses    `json:"cc"`
	Bcc         Addresses    `json:"bcc"`
	ReplyTo     Addresses    `json:"reply_to"`
	Headers     Headers      `json:"headers"`
	Tags        []Tag        `json:"tags" max:"100"`
	Attachments []Upload     `json:"attachments" max:"100"`
	ScheduledAt string       `json:"scheduled_at"`
	Priority    string       `json:"priority"`
	ExpiresIn   string       `json:"expires_in"`
	Locale      string       `json:"locale"`
	Topic       string       `json:"topic"`
	TopicID     string       `json:"topic_id"` // Resend's name for it

	app    string  // set by BelongTo
	common *common // set by Share
}

// BelongTo lets the email use an app's own stored templates.
func (e *Email) BelongTo(app string) { e.app = app }

// HasBody reports whether the email has HTML or text of its own.
func (e *Email) HasBody() bool { return e.HTML != "" || e.Text != nil && *e.Text != "" }

func (e *Email) bodies() (html, text blob) {
	switch {
	case e.common != nil:
		return e.common.html, e.common.text
	case e.Text != nil:
		text = textBlob(*e.Text)
	}
	return textBlob(e.HTML), text
}

// TemplateRef names a template and what to fill it with.
type TemplateRef struct {
	ID        string             `json:"id"`
	Variables template.Variables `json:"variables"`
}

// Tag is a caller's label on a message. It is not sent.
type Tag struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// frameworkTag is the header in which Symfony and Laravel keep a tag, which has only a value.
const frameworkTag = "X-Tag"

// ReadJSON implements strictjson.SelfReader. Symfony's transport writes a tag as {"X-Tag": value}.
func (t *Tag) ReadJSON(r strictjson.Reader) error {
	var given struct {
		Name    string `json:"name"`
		Value   string `json:"value"`
		Symfony string `json:"X-Tag"`
	}
	err := strictjson.Read(r, &given)
	if *t = (Tag{given.Name, given.Value}); given.Symfony != "" && *t == (Tag{}) {
		*t = Tag{frameworkTag, given.Symfony}
	}
	return err
}

// Decode reads one email from JSON, as strictjson.Decode does.
func Decode(data []byte) (*Email, error) {
	var e Email
	if err := strictjson.Decode(data, &e); err != nil {
		return nil, err
	}
	return &e, nil
}

// SplitBatch cuts a JSON array into its emails, each for Decode.
func SplitBatch(data []byte) ([][]byte, error) {
	emails, err := strictjson.Split(data, maxBatch)
	if err == nil && len(emails) == 0 {
		err = input.Invalidf("the batch is empty: it takes 1 to %d emails", maxBatch)
	}
	return emails, err
}

// Addresses is an address field: in JSON, a string or an array of strings. Each may hold several addresses.
type Addresses []string

// ReadJSON implements strictjson.SelfReader.
func (a *Addresses) ReadJSON(r strictjson.Reader) error {
	add := func() error {
		text, err := r.OptionalText()
		*a = append(*a, text)
		return err
	}
	switch r.PeekKind() {
	case '"':
		return add()
	case '[':
		return r.Elements(maxAddresses, add)
	}
	return r.MustBe("a string or an array of strings")
}

// Header is one header field, unfolded and not encoded.
type Header struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// Headers are a caller's own headers: in JSON, an object, whose order is kept.
type Headers []Header

// ReadJSON implements strictjson.SelfReader.
func (h *Headers) ReadJSON(r strictjson.Reader) error {
	return r.Members(func(name string) error {
		value, err := r.OptionalText()
		*h = append(*h, Header{name, value})
		return err
	})
}
