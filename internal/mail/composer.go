package mail

import (
	"cmp"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	json "github.com/goccy/go-json"

	"mailq/internal/input"
	"mailq/internal/mail/schedule"
	"mailq/internal/mail/template"
)

const (
	maxSubject = 4096
	maxTag     = 256
)

// Composer accepts emails as messages, and builds messages for the wire. It is safe for concurrent use.
type Composer struct {
	from   Address
	loaded atomic.Pointer[reloadable]
}

type reloadable struct {
	templates *template.Set
	signers   []Signer
}

// NewComposer returns a Composer. from is the sender of emails that name none, and may be empty.
func NewComposer(from string, templates *template.Set, signers []Signer) (*Composer, error) {
	var c Composer
	if from != "" {
		var err error
		if c.from, err = ParseAddress(from); err != nil {
			return nil, err
		}
	}
	c.Reload(templates, signers)
	return &c, nil
}

// Reload replaces the templates and the signers in one step.
func (c *Composer) Reload(templates *template.Set, signers []Signer) {
	c.loaded.Store(&reloadable{templates, signers})
}

// Templates returns the templates now in use.
func (c *Composer) Templates() *template.Set { return c.loaded.Load().templates }

// Accept validates an email and returns the message to queue. It does not change e. Every error is an *input.Error.
func (c *Composer) Accept(e *Email, now time.Time) (*Message, error) {
	m := &Message{Summary: Summary{Tags: e.Tags}}
	if err := m.setSubject(e.Subject); err != nil {
		return nil, err
	}
	if err := m.acceptAddresses(e, c.from); err != nil {
		return nil, err
	}
	fromHeaders, err := m.acceptHeaders(e.Headers)
	if err != nil {
		return nil, err
	}
	opts := options{e.Priority, e.ExpiresIn, e.Locale}.or(fromHeaders)
	fromTemplate, err := c.acceptBody(m, e, opts.locale)
	if err != nil {
		return nil, err
	}
	if m.attachments, err = acceptUploads(e.Attachments); err != nil {
		return nil, err
	}
	if err := cmp.Or(m.checkContent(), opts.or(fromTemplate).applyTo(m), m.setSchedule(e.ScheduledAt, now)); err != nil {
		return nil, err
	}
	if m.MessageID == "" {
		m.MessageID = newMessageID(m.FromDomain())
	}
	return m, nil
}

func (m *Message) setSubject(subject string) error {
	if len(subject) > maxSubject {
		return input.Invalidf("subject is longer than %d bytes", maxSubject)
	}
	m.Subject = singleLine(subject)
	return nil
}

func (m *Message) acceptAddresses(e *Email, defaultFrom Address) (err error) {
	m.from = defaultFrom
	if strings.TrimSpace(e.From) != "" {
		if m.from, err = ParseAddress(e.From); err != nil {
			return input.Invalidf("from: %v", err)
		}
	}
	if m.from.Spec == "" {
		return input.Missingf("from is required, since MAILQ_FROM is not set")
	}
	to, toErr := parseAddressField("to", e.To)
	cc, ccErr := parseAddressField("cc", e.Cc)
	bcc, bccErr := parseAddressField("bcc", e.Bcc)
	replyTo, replyErr := parseAddressField("reply_to", e.ReplyTo)
	if err := cmp.Or(toErr, ccErr, bccErr, replyErr); err != nil {
		return err
	}
	if len(to) == 0 {
		return input.Required("to")
	}
	m.to, m.cc, m.replyTo = to, cc, replyTo
	m.From, m.To, m.Cc, m.Bcc, m.ReplyTo = m.from.String(), displayForms(to), displayForms(cc), displayForms(bcc), displayForms(replyTo)
	m.Sender, m.Recipients = m.from.Spec, distinctSpecs(to, cc, bcc)
	return nil
}

func parseAddressField(field string, entries []string) ([]Address, error) {
	var addresses []Address
	for i, entry := range entries {
		for text := range splitAddresses(entry) {
			if len(addresses) == maxAddresses {
				return nil, input.TooMany(field, maxAddresses)
			}
			address, err := parseMailbox(text)
			if err != nil {
				return nil, input.Invalidf("%s[%d]: %v", field, i, err)
			}
			addresses = append(addresses, address)
		}
	}
	return addresses, nil
}

// acceptBody takes the email's own body, or proves that its template renders and returns the template's options.
func (c *Composer) acceptBody(m *Message, e *Email, locale string) (options, error) {
	m.html, m.textFromHTML = e.HTML, e.Text == nil && e.HTML != ""
	if e.Text != nil {
		m.text = *e.Text
	}
	hasBody := m.html != "" || m.text != ""
	switch ref := e.Template; {
	case ref == nil || ref.ID == "" && len(ref.Variables) == 0:
		if !hasBody {
			return options{}, input.Required("html, text or template")
		}
		return options{}, nil
	case ref.ID == "":
		return options{}, input.Required("template.id")
	case hasBody:
		return options{}, input.Invalidf("template cannot be combined with html or text")
	}
	m.template, m.locale = e.Template.ID, locale
	found, err := c.findTemplate(m)
	if err != nil {
		return options{}, input.Invalidf("%v", err)
	}
	subject, err := found.Try(e.Template.Variables)
	if err != nil {
		return options{}, input.Invalidf("%v", err)
	}
	if err := m.setSubject(cmp.Or(m.Subject, subject)); err != nil {
		return options{}, err
	}
	if len(e.Template.Variables) > 0 {
		if m.variables, err = json.MarshalWithOption(e.Template.Variables, json.DisableHTMLEscape()); err != nil {
			return options{}, input.Invalidf("template.variables: %v", err)
		}
	}
	return options{priority: found.Priority, expiresIn: found.ExpiresIn}, nil
}

func (c *Composer) findTemplate(m *Message) (*template.Template, error) {
	templates := c.Templates()
	if templates == nil {
		return nil, fmt.Errorf("there is no template %s: none are loaded", input.Excerpt(m.template))
	}
	return templates.Find(m.template, m.locale)
}

func (m *Message) checkContent() error {
	switch {
	case m.Size() > MaxSize:
		return input.OverLimit("the message", MaxSize)
	case m.Subject == "":
		return input.Required("subject")
	}
	for i, tag := range m.Tags {
		if tag.Name == "" {
			return input.Required(fmt.Sprintf("tags[%d].name", i))
		}
		if max(len(tag.Name), len(tag.Value)) > maxTag || hasControl(tag.Name) || hasControl(tag.Value) {
			return input.Invalidf("tags[%d]: its name and value must each be one line of at most %d bytes", i, maxTag)
		}
	}
	return nil
}

func (m *Message) setSchedule(text string, now time.Time) error {
	if text == "" {
		return nil
	}
	at, err := schedule.Parse(text, now)
	if at.After(now) {
		m.ScheduledAt = at.UTC()
	}
	return err
}
