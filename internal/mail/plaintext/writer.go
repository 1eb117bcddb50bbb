package plaintext

import (
	"strings"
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
func (w *writer) words(text string) {
	for line := range strings.Lines(text) {
		inner := strings.TrimRight(line[skipUntil(line, 0, ^space):], "\n")
		inner = strings.TrimRight(inner, " ")
		if inner == "" || !isCollapsed(inner) {
			w.wordByWord(line)
			continue
		}
		if line[0] <= ' ' {
			w.space(1)
		}
		if w.write(inner); line[len(line)-1] <= ' ' {
			w.space(1)
		}
	}
}

const blank, suspect = 1, 2

// textBytes marks the space, and as suspect each byte that may begin other white space or an invisible character.
var textBytes = func() (kinds [256]uint8) {
	for char := range ' ' {
		kinds[char] = suspect
	}
	for _, first := range []byte("\xc2\xcd\xe1\xe2\xe3\xef") {
		kinds[first] = suspect
	}
	kinds[' '] = blank
	return kinds
}()

// isCollapsed is true of most lines: they have only words with one space between them.
func isCollapsed(text string) bool {
	var previous, found uint8
	for i := range len(text) {
		kind := textBytes[text[i]]
		found |= kind & (suspect | previous)
		previous = kind
	}
	return found == 0
}

func (w *writer) wordByWord(text string) {
	start, padded := 0, false
	for i, r := range text {
		if r > ' ' && r < utf8.RuneSelf {
			continue
		}
		if padded = padded || isInvisible(r); r <= ' ' || unicode.IsSpace(r) {
			w.word(text[start:i], padded)
			w.space(1)
			start, padded = i+utf8.RuneLen(r), false
		}
	}
	w.word(text[start:], padded)
}

// word leaves out the invisible characters that pad a preheader or break a line.
func (w *writer) word(word string, padded bool) {
	if padded {
		word = withoutPadding(word)
	}
	if word != "" {
		w.write(word)
	}
}

// withoutPadding keeps a lone joiner or direction mark beside a character that is not ASCII: it shapes Persian, Indic
// scripts and emoji.
func withoutPadding(word string) string {
	var kept strings.Builder
	for rest, before := word, ' '; rest != ""; {
		r, size := utf8.DecodeRuneInString(rest)
		after, afterSize := utf8.DecodeRuneInString(rest[size:])
		isLone := !isInvisible(before) && !isInvisible(after)
		if !isInvisible(r) || '\u200c' <= r && r <= '\u200f' && isLone && (before >= utf8.RuneSelf || afterSize > 1) {
			kept.WriteString(rest[:size])
		}
		before, rest = r, rest[size:]
	}
	return kept.String()
}

func isInvisible(r rune) bool {
	switch r {
	case '\u00ad', '\u034f', '\u200b', '\u200c', '\u200d', '\u200e', '\u200f', '\u2060', '\u2800', '\u3164', '\ufeff':
		return true
	}
	return false
}

func (w *writer) write(text string) {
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
