package sheet

import (
	"bytes"

	"golang.org/x/text/transform"
)

// A quoteTrimmer drops the spaces around a cell's quotes. encoding/csv would read on to the next quote past those after
// the cell, and can drop those before it only together with tabs, which may be the separator.
type quoteTrimmer struct {
	separator      byte
	inCell, quoted bool
}

func (q *quoteTrimmer) Reset() { q.inCell, q.quoted = false, false }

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
			rest := bytes.TrimLeft(after, " ")
			switch {
			case len(rest) == 0 && len(after) < mostSpaces && !atEOF:
				return written, read, transform.ErrShortSrc
			case len(after) > 0 && after[0] == '"':
				dst[written], written, size = c, written+1, 2
			case len(rest) == 0 && len(after) < mostSpaces, len(rest) > 0 && (rest[0] == q.separator || rest[0] == '\r' || rest[0] == '\n'):
				q.quoted, size = false, 1+len(after)-len(rest)
			}
		case q.quoted:
		case c == q.separator || c == '\n':
			q.inCell = false
		case !q.inCell && c == ' ':
			read++
			continue
		case !q.inCell:
			q.inCell, q.quoted = true, c == '"'
		}
		dst[written] = c
		written, read = written+1, read+size
	}
	return written, read, nil
}
