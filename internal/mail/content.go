package mail

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/jhillyerd/enmime/v2"
	"github.com/jhillyerd/enmime/v2/mediatype"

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

func (m *Message) rawReader() io.Reader {
	return io.MultiReader(strings.NewReader(m.rawHeader), strings.NewReader(m.rawBody))
}

func parseMIME(raw io.Reader, options ...enmime.Option) (*enmime.Envelope, error) {
	options = append(options, enmime.DisableTextConversion(true), enmime.DisableCharacterDetection(true), enmime.SkipMalformedParts(true))
	parsed, err := enmime.NewParser(options...).ReadEnvelope(raw)
	if err != nil {
		return nil, fmt.Errorf("the submitted message cannot be shown: %w", err)
	}
	return parsed, nil
}

// rawContent has all text in UTF-8, that of attachments too.
func (m *Message) rawContent() (Content, error) {
	parsed, err := parseMIME(m.rawReader())
	if err != nil {
		return Content{}, err
	}
	content := Content{HTML: parsed.HTML, Text: parsed.Text, Attachments: filesOf(parsed)}
	fields, _ := splitHeader(m.rawHeader)
	for _, field := range fields {
		content.Headers = append(content.Headers, Header{field.name, singleLine(decodeWords(field.value()))})
	}
	return content, nil
}

// Files returns the attachments of a whole message, each with the bytes that were attached.
func Files(raw []byte) ([]Attachment, error) { return readFiles(bytes.NewReader(raw)) }

func readFiles(raw io.Reader) ([]Attachment, error) {
	// The parser converts every text part to UTF-8, unless the part says that it is in UTF-8 already.
	parsed, err := parseMIME(raw, enmime.SetCustomParseMediaType(func(header string) (string, map[string]string, []string, error) {
		kind, params, invalid, err := mediatype.Parse(header)
		if params != nil {
			params["charset"] = "utf-8"
		}
		return kind, params, invalid, err
	}))
	if err != nil {
		return nil, err
	}
	return filesOf(parsed), nil
}

func filesOf(parsed *enmime.Envelope) (files []Attachment) {
	for _, part := range slices.Concat(parsed.Attachments, parsed.Inlines, parsed.OtherParts) {
		files = append(files, Attachment{part.FileName, part.ContentType, part.ContentID, part.Content})
	}
	return files
}
