package mail

import (
	"cmp"
	"fmt"
	"strings"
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

// Accept validates an email and returns the message to queue. It does not change e. Every error is an *input.Error.
func (c *Composer) Accept(e *Email, now time.Time) (*Message, error) {
	m := &Message{Summary: Summary{Tags: e.Tags}}
	if err := m.setSubject(e.Subject); err != nil {
		return nil, err
	}
	version, from, err := c.versionAndSender(e)
	if err != nil {
		return nil, err
	}
	if err := m.acceptAddresses(e, from); err != nil {
		return nil, err
	}
	fromHeaders, err := m.acceptHeaders(e.Headers)
	if err != nil {
		return nil, err
	}
	if err := c.acceptTopic(m, e.Topic, e.TopicID, fromHeaders.topic); err != nil {
		return nil, err
	}
	opts := options{priority: e.Priority, expiresIn: e.ExpiresIn, locale: e.Locale}.or(fromHeaders)
	fromTemplate, err := c.acceptBody(m, e, version, opts.locale)
	if err != nil {
		return nil, err
	}
	if m.attachments, err = c.acceptAttachments(e); err != nil {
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

// versionAndSender returns the version of the email's template, if it names one, and the default sender: the
// template's, or else the server's.
func (c *Composer) versionAndSender(e *Email) (version *template.Version, from Address, err error) {
	switch {
	case e.Template == nil || e.Template.ID == "":
		return nil, c.from, nil
	case e.HasBody():
		return nil, from, input.Invalidf("template cannot be combined with html or text")
	case e.common != nil:
		version = e.common.version
	default:
		if version, err = c.TemplatesFor(e.app).Version(e.Template.ID); err != nil {
			return nil, from, input.Invalidf("%v", err)
		}
	}
	if version.From() == "" || strings.TrimSpace(e.From) != "" {
		return version, c.from, nil
	}
	if from, err = ParseAddress(version.From()); err != nil {
		return nil, from, input.Invalidf("the template's from: %v", err)
	}
	return version, from, nil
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
	m.Sender, m.Recipients, m.Bcc = m.from.Spec, distinctSpecs(to, cc, bcc), displayForms(bcc)
	m.showAddresses()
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
func (c *Composer) acceptBody(m *Message, e *Email, version *template.Version, locale string) (options, error) {
	m.html, m.text = e.bodies()
	m.textFromHTML = e.Text == nil && e.HTML != ""
	switch ref := e.Template; {
	case ref == nil || ref.ID == "" && len(ref.Variables) == 0:
		if !e.HasBody() {
			return options{}, input.Required("html, text or template")
		}
		return options{}, nil
	case ref.ID == "":
		return options{}, input.Required("template.id")
	}
	m.template, m.locale = e.Template.ID, locale
	return c.acceptTemplate(m, e, version)
}

// acceptTemplate tries the template, and pins its version so that later edits do not change the message.
func (c *Composer) acceptTemplate(m *Message, e *Email, version *template.Version) (opts options, err error) {
	variables := e.Template.Variables
	if e.common != nil {
		m.commonVariables, variables = e.common.asJSON, variables.WithDefaults(e.common.variables)
	}
	if m.compiled, err = version.Find(m.locale); err != nil {
		return opts, input.Invalidf("%v", err)
	}
	if len(m.replyTo) == 0 && len(m.compiled.ReplyTo) > 0 {
		if m.replyTo, err = parseAddressField("the template's reply_to", m.compiled.ReplyTo); err != nil {
			return opts, err
		}
		m.ReplyTo = displayForms(m.replyTo)
	}
	m.source = sourceBlob(m.compiled)
	subject, err := m.compiled.Try(m.withUnsubscribeURL(variables))
	if err != nil {
		return opts, input.Invalidf("%v", err)
	}
	if err := m.setSubject(cmp.Or(m.Subject, subject)); err != nil {
		return opts, err
	}
	m.variables, err = encodeVariables(e.Template.Variables)
	return options{priority: m.compiled.Priority, expiresIn: m.compiled.ExpiresIn}, err
}

func encodeVariables(variables template.Variables) ([]byte, error) {
	if len(variables) == 0 {
		return nil, nil
	}
	encoded, err := json.MarshalWithOption(variables, json.DisableHTMLEscape())
	if err != nil {
		return nil, input.Invalidf("template.variables: %v", err)
	}
	return encoded, nil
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
