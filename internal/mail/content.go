package mail

import (
	"cmp"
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

// Disposition is "inline" for a file that the HTML can show, and else "attachment".
func (c Content) Disposition(file Attachment) string {
	if file.ContentID != "" && c.HTML != "" {
		return "inline"
	}
	return "attachment"
}

// Content renders the message.
func (m *Message) Content() (Content, error) {
	if m.isRaw() {
		return m.rawContent()
	}
	content := Content{HTML: m.html.text(), Text: m.text.text(), Headers: m.headers}
	for _, file := range m.attachments {
		content.Attachments = append(content.Attachments, Attachment{file.filename, file.contentType, file.contentID, file.content.data})
	}
	if m.textFromHTML {
		content.Text = plaintext.FromHTML(content.HTML)
	}
	if m.template == "" {
		return content, nil
	}
	rendered, err := m.render()
	content.HTML, content.Text = rendered.HTML, rendered.Text
	return content, err
}

func (m *Message) render() (template.Rendered, error) {
	own, ownErr := decodeVariables(m.variables)
	common, commonErr := decodeVariables(m.commonVariables.data)
	if err := cmp.Or(ownErr, commonErr); err != nil {
		return template.Rendered{}, fmt.Errorf("stored variables: %w", err)
	}
	return m.compiled.Render(own.WithDefaults(common))
}

func decodeVariables(encoded []byte) (variables template.Variables, err error) {
	if len(encoded) > 0 {
		err = variables.UnmarshalJSON(encoded)
	}
	return variables, err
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
