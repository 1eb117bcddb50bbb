package sheet

import (
	"bytes"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/transform"
)

// A quoteTrimmer drops the spaces around a cell's quotes. encoding/csv would read on to the next quote past those after
// the cell, and can drop those before it only together with tabs, which may be the separator.
type quoteTrimmer struct {
	separator      rune
	inCell, quoted bool
}

func (q *quoteTrimmer) Reset() { q.inCell, q.quoted = false, false }

func (q *quoteTrimmer) endsCell(r rune) bool { return r == q.separator || r == '\n' }

func (q *quoteTrimmer) isSpace(r rune) bool { return unicode.IsSpace(r) && !q.endsCell(r) }

func (q *quoteTrimmer) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	const mostSpaces = 256
	for read < len(src) {
		if len(dst)-written < 2 {
			return written, read, transform.ErrShortDst
		}
		c, size := src[read], 1
		switch {
		case q.quoted && c == '"':
			after := src[read+1 : min(read+1+mostSpaces, len(src))]
			rest := bytes.TrimLeftFunc(after, q.isSpace)
			switch {
			case !utf8.FullRune(rest) && len(after) < mostSpaces && !atEOF:
				return written, read, transform.ErrShortSrc
			case len(after) > 0 && after[0] == '"':
				dst[written], written, size = c, written+1, 2
			case len(rest) == 0 && len(after) < mostSpaces, len(rest) > 0 && q.endsCell(rune(rest[0])):
				q.quoted, size = false, 1+len(after)-len(rest)
			}
		case q.quoted:
		case q.endsCell(rune(c)):
			q.inCell = false
		case q.inCell:
		case !utf8.FullRune(src[read:]) && !atEOF:
			return written, read, transform.ErrShortSrc
		default:
			if first, width := utf8.DecodeRune(src[read:]); q.isSpace(first) {
				read += width
				continue
			}
			q.inCell, q.quoted = true, c == '"'
		}
		dst[written] = c
		written, read = written+1, read+size
	}
	return written, read, nil
}
