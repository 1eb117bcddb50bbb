package mail

import (
	"bytes"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/segmentio/asm/ascii"
	"github.com/segmentio/asm/base64"
	gomail "github.com/wneessen/go-mail"
)

const (
	crlf        = "\r\n"
	maxLine     = 998 // RFC 5322, 2.1.1
	encodedLine = 76  // RFC 2045, 6.7 and 6.8
)

// chooseEncoding picks the cheapest transfer encoding that carries text unharmed.
func chooseEncoding(text string, allowEightBit bool) gomail.Encoding {
	plain := isASCII(text)
	if !hasLongLine(text) && strings.IndexByte(text, 0) < 0 {
		if plain {
			return gomail.EncodingUSASCII
		}
		if allowEightBit {
			return gomail.NoEncoding
		}
	}
	// Spam filters distrust base64 where it is not needed. It is the smaller once a sixth of the bytes are escaped.
	if !plain && countHighBytes(text) > len(text)/6 {
		return gomail.EncodingB64
	}
	return gomail.EncodingQP
}

func writeText(out *bytes.Buffer, text string, encoding gomail.Encoding) {
	if encoding != gomail.EncodingB64 && encoding != gomail.EncodingQP {
		writeLines(out, text)
		return
	}
	if strings.IndexByte(text, '\n') >= 0 || strings.IndexByte(text, '\r') >= 0 {
		var lines bytes.Buffer
		writeLines(&lines, text)
		text = frozen(lines.Bytes())
	}
	if encoding == gomail.EncodingB64 {
		writeBase64(out, textBlob(text).data)
	} else {
		writeQuotedPrintable(out, text)
	}
}

// writeLines writes text with CRLF for each of CRLF, a bare LF and a bare CR.
func writeLines(out *bytes.Buffer, text string) {
	out.Grow(len(text) + len(text)/16)
	lines := out.AvailableBuffer()
	for text != "" {
		var beforeCR string
		var hasCR bool
		beforeCR, text, hasCR = strings.Cut(text, "\r")
		for end := strings.IndexByte(beforeCR, '\n'); end >= 0; end = strings.IndexByte(beforeCR, '\n') {
			lines, beforeCR = append(append(lines, beforeCR[:end]...), crlf...), beforeCR[end+1:]
		}
		if lines = append(lines, beforeCR...); hasCR {
			lines, text = append(lines, crlf...), strings.TrimPrefix(text, "\n")
		}
	}
	out.Write(lines)
}

// endLine ends the last line, if it is open.
func endLine(out *bytes.Buffer) {
	if !bytes.HasSuffix(out.Bytes(), []byte(crlf)) {
		out.WriteString(crlf)
	}
}

// hasLongLine steps from the last line break within reach to the next, so it looks at few of the bytes.
func hasLongLine(text string) bool {
	for len(text) > maxLine {
		end := strings.LastIndexByte(text[:maxLine+1], '\n')
		if end < 0 {
			if !strings.HasPrefix(text[maxLine:], crlf) {
				return true
			}
			end = maxLine + 1
		}
		text = text[end+1:]
	}
	return false
}

func isASCII(text string) bool { return ascii.ValidString(text) }

func countHighBytes(text string) int {
	count := 0
	for i := range len(text) {
		count += int(text[i] / utf8.RuneSelf)
	}
	return count
}

func base64Size(bytes int) int {
	size := base64.StdEncoding.EncodedLen(bytes)
	return size + (size/encodedLine+1)*len(crlf)
}

func writeBase64(out *bytes.Buffer, data []byte) {
	// The encoder is several times faster on a block than on single lines.
	var block [64 * encodedLine]byte
	out.Grow(base64Size(len(data)))
	lines := out.AvailableBuffer()
	for piece := range slices.Chunk(data, len(block)/4*3) {
		encoded := block[:base64.StdEncoding.EncodedLen(len(piece))]
		base64.StdEncoding.Encode(encoded, piece)
		for ; len(encoded) > encodedLine; encoded = encoded[encodedLine:] {
			lines = append(append(lines, encoded[:encodedLine]...), crlf...)
		}
		lines = append(append(lines, encoded...), crlf...)
	}
	out.Write(lines)
}

// writeQuotedPrintable encodes text whose line breaks are CRLF. It copies whole runs of plain bytes, where
// mime/quotedprintable takes several calls for each byte.
func writeQuotedPrintable(out *bytes.Buffer, text string) {
	const (
		hex   = "0123456789ABCDEF"
		width = encodedLine - len("=")
	)
	out.Grow(len(text) + len(text)/4)
	encoded := out.AvailableBuffer()
	for line := range strings.Lines(text) {
		line, ended := strings.CutSuffix(line, crlf)
		for room := width; line != ""; {
			n := plainRun(line[:min(room, len(line))])
			if n == len(line) && line[n-1] == ' ' {
				n-- // a space that ends a line may be stripped on the way
			}
			if room == width && strings.HasPrefix(line, "--") {
				n = 0 // it might pass for a boundary
			}
			encoded, line, room = append(encoded, line[:n]...), line[n:], room-n
			switch {
			case line == "":
			case room < len("=XX"):
				encoded, room = append(encoded, "="+crlf...), width
			default:
				encoded = append(encoded, '=', hex[line[0]>>4], hex[line[0]&0xF])
				line, room = line[1:], room-len("=XX")
			}
		}
		if !ended {
			encoded = append(encoded, '=') // a soft break, so that the text gains no last newline
		}
		encoded = append(encoded, crlf...)
	}
	out.Write(encoded)
}

// plainRun counts the leading bytes that quoted-printable leaves as they are.
func plainRun(text string) int {
	for i := range len(text) {
		if text[i]-' ' > '~'-' ' || text[i] == '=' {
			return i
		}
	}
	return len(text)
}
