package mail

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/jhillyerd/enmime/v2"
	"github.com/jhillyerd/enmime/v2/mediatype"
)

// rawContent has all text in UTF-8, that of attachments too.
func (m *Message) rawContent() (Content, error) {
	parsed, err := parseMIME(m.rawReader())
	if err != nil {
		return Content{}, err
	}
	content := Content{HTML: parsed.HTML, Text: parsed.Text, Attachments: filesOf(parsed)}
	fields, _ := splitHeader(m.rawHeader)
	for _, field := range fields {
		content.Headers = append(content.Headers, field.decoded())
	}
	return content, nil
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
