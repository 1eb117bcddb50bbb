package plaintext

import (
	"bytes"
	"unicode"
	"unicode/utf8"
)

// writer holds back each gap until a word follows it, so that nested
// and empty elements leave one gap, the widest that was asked for.
type writer struct {
	text     []byte
	newlines int
	spaces   int
	bullet   []byte

	rowLines int  // lines that the current table row has begun
	joining  bool // the next word goes beside the last cell, whatever block it is in
}

func (w *writer) space(n int) { w.spaces = max(w.spaces, n) }
func (w *writer) lines(n int) { w.newlines = max(w.newlines, n) }
func (w *writer) lineBreak()  { w.newlines = min(w.newlines+1, 2) }

// row marks either edge of a table row.
func (w *writer) row() {
	w.lines(1)
	w.rowLines, w.joining = 0, false
}

// cell keeps a row of short cells on one line. Columns of paragraphs follow one another.
func (w *writer) cell() {
	w.space(2)
	w.joining = w.rowLines == 1
}

// words writes text with its white space collapsed.
func (w *writer) words(text []byte) {
	start := 0
	for i := 0; i < len(text); {
		r, size := rune(text[i]), 1
		if r > ' ' && r < utf8.RuneSelf {
			i++
			continue
		}
		if r >= utf8.RuneSelf {
			r, size = utf8.DecodeRune(text[i:])
		}
		if r <= ' ' || unicode.IsSpace(r) {
			w.word(text[start:i])
			w.space(1)
			start = i + size
		}
		i += size
	}
	w.word(text[start:])
}

// word leaves out the invisible characters that pad a preheader. Inside a word they have a meaning, and stay.
func (w *writer) word(word []byte) {
	if len(word) > 0 && (word[0] < utf8.RuneSelf || bytes.ContainsFunc(word, isVisibleRune)) {
		w.write(word)
	}
}

func isVisibleRune(r rune) bool {
	return r != '\u00ad' && r != '\u034f' && r != '\ufeff' && (r < '\u200b' || r > '\u200d')
}

func (w *writer) write(text []byte) {
	if w.joining {
		w.newlines = 0
	}
	if w.newlines > 0 || w.rowLines == 0 {
		w.rowLines++
	}
	switch {
	case len(w.text) == 0:
	case w.newlines > 0:
		w.text = append(w.text, "\n\n"[:w.newlines]...)
	default:
		w.text = append(w.text, "  "[:w.spaces]...)
	}
	w.text = append(append(w.text, w.bullet...), text...)
	w.newlines, w.spaces, w.bullet, w.joining = 0, 0, w.bullet[:0], false
}
