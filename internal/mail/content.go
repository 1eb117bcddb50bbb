package mail

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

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
		content, err := m.rawContent()
		if err == nil && slices.ContainsFunc(content.Attachments, func(a Attachment) bool { return strings.HasPrefix(a.ContentType, "text/") }) {
			content.Attachments, err = readFiles(m.rawReader())
		}
		return content, err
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
	return m.compiled.Render(m.withUnsubscribeURL(own.WithDefaults(common)))
}

func decodeVariables(encoded []byte) (variables template.Variables, err error) {
	if len(encoded) > 0 {
		err = variables.UnmarshalJSON(encoded)
	}
	return variables, err
}
