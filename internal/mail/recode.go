package mail

import (
	"bufio"
	"bytes"
	"io"
	"mime/quotedprintable"
	"slices"
	"strings"
	"unicode/utf8"

	gomail "github.com/wneessen/go-mail"

	"mailq/internal/input"
)

const transferEncoding = "Content-Transfer-Encoding"

// A recoder rewrites those fields and parts of a submitted message that SMTP cannot carry, and no others.
type recoder struct {
	sevenBit bool // besides lines that are too long, the relay takes no byte above 127
}

func (r recoder) fits(text string) bool { return !hasLongLine(text) && (!r.sevenBit || isASCII(text)) }

// message returns a message that reads the same and fits. Every error is an *input.Error.
func (r recoder) message(e entity, depth int) (entity, error) {
	if !r.fits(e.body) && e.get("MIME-Version") == "" {
		e.set("MIME-Version", "1.0")
	}
	return r.entity(e, "text/plain", depth)
}

func (r recoder) entity(e entity, defaultMedia string, depth int) (_ entity, err error) {
	e.fields = slices.Clone(e.fields)
	for i, field := range e.fields {
		if r.sevenBit && !isASCII(field.lines) {
			field = field.encoded()
		}
		if e.fields[i], err = field.folded(); err != nil {
			return e, err
		}
	}
	if r.fits(e.body) {
		return e, nil
	}
	encoding := strings.ToLower(e.get(transferEncoding))
	isPlain := slices.Contains([]string{"", "7bit", "8bit", "binary"}, encoding)
	media, boundary := e.media(defaultMedia)
	switch {
	case depth == maxNesting:
		return e, cannotRecode("its parts are nested too deep")
	case media == "multipart/signed":
		return e, cannotRecode("it is signed with S/MIME or PGP")
	case strings.HasPrefix(media, "multipart/"):
		e.body, err = r.multipart(splitMultipart(e.body, boundary), media, depth)
	case media == "message/rfc822" && isPlain:
		var inner entity
		inner, err = r.message(parseEntity(e.body), depth+1)
		e.body = inner.header() + crlf + inner.body
	case isPlain:
		return encodeBody(e, media), nil
	default:
		e.body, err = rewrap(e.body, encoding)
		return e, err
	}
	if r.sevenBit && encoding != "" {
		e.set(transferEncoding, "7bit")
	}
	return e, err
}

func cannotRecode(cause string) error {
	return input.Invalidf("the message has a line longer than %d bytes, and cannot be re-encoded because %s: "+
		"encode it as quoted-printable or base64", maxLine, cause)
}

func (r recoder) multipart(m multipart, media string, depth int) (string, error) {
	if len(m.parts) == 0 || slices.ContainsFunc(m.delimiters, hasLongLine) {
		return "", cannotRecode("its parts do not begin with the boundary that Content-Type names")
	}
	defaultMedia := "text/plain"
	if media == "multipart/digest" {
		defaultMedia = "message/rfc822"
	}
	// No reader shows the preamble and the epilogue, and they have no encoding to change.
	var pieces []string
	if r.fits(m.preamble) {
		pieces = append(pieces, m.preamble)
	}
	for i, text := range m.parts {
		if pieces = append(pieces, m.delimiters[i]); r.fits(text) {
			pieces = append(pieces, text)
			continue
		}
		part, err := r.entity(parseEntity(text), defaultMedia, depth+1)
		if err != nil {
			return "", err
		}
		pieces = append(pieces, part.header(), crlf, part.body)
	}
	if pieces = append(pieces, m.delimiters[len(m.parts):]...); r.fits(m.epilogue) {
		pieces = append(pieces, m.epilogue)
	}
	return strings.Join(pieces, ""), nil
}

// encodeBody gives a transfer encoding to a part that has none.
func encodeBody(e entity, media string) entity {
	encoding := gomail.EncodingB64
	if strings.HasPrefix(media, "text/") {
		encoding = chooseEncoding(e.body, false)
	}
	// Readers guess the charset of a message that is not MIME, but take MIME's default to be ASCII.
	if e.get("Content-Type") == "" && !isASCII(e.body) && utf8.ValidString(e.body) {
		e.set("Content-Type", "text/plain; charset=utf-8")
	}
	var out bytes.Buffer
	writeText(&out, e.body, encoding)
	e.set(transferEncoding, encoding.String())
	e.body = frozen(out.Bytes())
	return e
}

// rewrap repairs a body that breaks the rules of its own encoding.
func rewrap(body, encoding string) (string, error) {
	var out bytes.Buffer
	switch gomail.Encoding(encoding) {
	case gomail.EncodingB64:
		// Decoders skip all that is not of the alphabet (RFC 2045, 6.8).
		symbols := slices.DeleteFunc([]byte(body), func(b byte) bool { return !isLetterOrDigit(rune(b)) && b != '+' && b != '/' && b != '=' })
		out.Grow(len(symbols) + len(symbols)/32)
		for line := range slices.Chunk(symbols, encodedLine) {
			out.Write(line)
			out.WriteString(crlf)
		}
	case gomail.EncodingQP:
		// The decoder takes no line longer than its buffer.
		text, err := io.ReadAll(quotedprintable.NewReader(bufio.NewReaderSize(strings.NewReader(body), len(body)+4096)))
		if err != nil {
			return "", cannotRecode("its quoted-printable is damaged")
		}
		writeQuotedPrintable(&out, frozen(text))
	default:
		return "", cannotRecode("its transfer encoding " + input.Excerpt(encoding) + " is unknown")
	}
	return frozen(out.Bytes()), nil
}
