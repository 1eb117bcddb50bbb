package mail

import (
	"bytes"
	"mime"
	"net/textproto"
	"slices"
	"strings"

	gomail "github.com/wneessen/go-mail"
)

// A part is a body or an attachment, and how it is to be encoded.
type part struct {
	content  blob
	encoding gomail.Encoding
	isFile   bool
}

// writeParts writes a message from its Content-Type on, and reports whether that has 8-bit text.
func (c *Composer) writeParts(out *bytes.Buffer, content Content, files []attachment, allowEightBit bool) (eightBit bool, err error) {
	var bodies bodyEncodings
	parts := make([]part, 0, 2)
	if content.Text != "" || content.HTML == "" {
		bodies.text = chooseEncoding(content.Text, allowEightBit)
		parts = append(parts, part{content: textBlob(content.Text), encoding: bodies.text})
	}
	if content.HTML != "" {
		bodies.html = chooseEncoding(content.HTML, allowEightBit)
		parts = append(parts, part{content: textBlob(content.HTML), encoding: bodies.html})
	}
	inline, inlineParts := filesWith("inline", content, files)
	attached, attachedParts := filesWith("attachment", content, files)
	parts = append(append(parts, inlineParts...), attachedParts...)
	around, err := layOut(bodies, inline, attached)
	if err != nil {
		return false, err
	}
	size := len(around[len(parts)]) + len(crlf)
	for i, p := range parts {
		size += len(around[i]) + base64Size(p.content.size)
	}
	out.Grow(size) // once, so that a large attachment is not copied as the buffer fills
	for i, p := range parts {
		out.WriteString(around[i])
		c.writePart(out, p)
	}
	out.WriteString(around[len(parts)])
	endLine(out)
	return slices.Contains([]gomail.Encoding{bodies.text, bodies.html}, gomail.NoEncoding), nil
}

func (c *Composer) writePart(out *bytes.Buffer, p part) {
	if !p.isFile || p.encoding != gomail.EncodingB64 {
		writeText(out, p.content.text(), p.encoding)
	} else if encoded := c.contents.inBase64(p.content.hash); encoded != nil {
		out.Write(encoded)
	} else {
		writeBase64(out, p.content.data)
	}
}

// filesWith returns the headers and the parts of the files that have a disposition. It sets every header, since
// go-mail's own would change a file's name.
func filesWith(disposition string, content Content, files []attachment) (headers []*gomail.File, parts []part) {
	for i, file := range content.Attachments {
		if content.Disposition(file) != disposition {
			continue
		}
		media, encoding := fileEncoding(file)
		header := textproto.MIMEHeader{}
		header.Set("Content-Type", media+nameParameter("name", file.Filename))
		header.Set("Content-Disposition", disposition+nameParameter("filename", file.Filename))
		header.Set(transferEncoding, encoding.String())
		if file.ContentID != "" {
			header.Set("Content-ID", "<"+file.ContentID+">")
		}
		headers, parts = append(headers, &gomail.File{Header: header}), append(parts, part{files[i].content, encoding, true})
	}
	return headers, parts
}

// fileEncoding is base64, which a message or multipart may not be (RFC 2045, 6.4). A message goes as it is if it can,
// and otherwise both are sent as plain bytes.
func fileEncoding(file Attachment) (media string, encoding gomail.Encoding) {
	switch kind, _, _ := strings.Cut(file.ContentType, "/"); {
	case kind == "message" && chooseEncoding(frozen(file.Content), false) == gomail.EncodingUSASCII:
		return file.ContentType, gomail.EncodingUSASCII
	case kind == "message" || kind == "multipart":
		return octetStream, gomail.EncodingB64
	}
	return file.ContentType, gomail.EncodingB64
}

// nameParameter returns `; key=filename`, quoted or encoded as in RFC 2231 where that is needed.
func nameParameter(key, filename string) string {
	if filename == "" {
		return ""
	}
	return strings.TrimPrefix(mime.FormatMediaType("x", map[string]string{key: filename}), "x")
}
