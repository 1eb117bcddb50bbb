package mail

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/jhillyerd/enmime/v2"

	"mailq/internal/mail/plaintext"
	"mailq/internal/mail/template"
)

// Content is what a message says, rendered and decoded.
type Content struct {
	HTML, Text  string
	Headers     []Header // the caller's own; for a raw message, all
	Attachments []Attachment
}

// Content renders the message, with the templates now in use.
func (c *Composer) Content(m *Message) (Content, error) {
	if m.isRaw() {
		return m.rawContent()
	}
	content := Content{HTML: m.html, Text: m.text, Headers: m.headers, Attachments: m.attachments}
	if m.textFromHTML {
		content.Text = plaintext.FromHTML(m.html)
	}
	if m.template == "" {
		return content, nil
	}
	found, err := c.findTemplate(m)
	if err != nil {
		return Content{}, err
	}
	var variables template.Variables
	if len(m.variables) > 0 {
		if err := variables.UnmarshalJSON(m.variables); err != nil {
			return Content{}, fmt.Errorf("stored variables: %w", err)
		}
	}
	rendered, err := found.Render(variables)
	content.HTML, content.Text = rendered.HTML, rendered.Text
	return content, err
}

func (m *Message) rawContent() (Content, error) {
	parser := enmime.NewParser(enmime.DisableTextConversion(true), enmime.DisableCharacterDetection(true), enmime.SkipMalformedParts(true))
	parsed, err := parser.ReadEnvelope(io.MultiReader(strings.NewReader(m.rawHeader), strings.NewReader(m.rawBody)))
	if err != nil {
		return Content{}, fmt.Errorf("the submitted message cannot be shown: %w", err)
	}
	content := Content{HTML: parsed.HTML, Text: parsed.Text}
	fields, _ := splitHeader(m.rawHeader)
	for _, field := range fields {
		content.Headers = append(content.Headers, Header{field.name, singleLine(decodeWords(field.value()))})
	}
	for _, part := range slices.Concat(parsed.Attachments, parsed.Inlines, parsed.OtherParts) {
		content.Attachments = append(content.Attachments, Attachment{part.FileName, part.ContentType, part.ContentID, part.Content})
	}
	return content, nil
}
