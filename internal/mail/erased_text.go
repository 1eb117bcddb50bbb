package mail

import (
	"html"
	"iter"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/publicsuffix"
)

// In reports whether a body or a file names an erased address: as it is, in a link, with HTML's entities, in UTF-16,
// or compressed.
func (erased Erased) In(content []byte) bool {
	for part := range unpacked(content) {
		if erased.in(frozen(part)) {
			return true
		}
	}
	return false
}

func (erased Erased) in(text string) bool {
	if strings.HasPrefix(text, "\xff\xfe") || strings.HasPrefix(text, "\xfe\xff") {
		text = strings.ReplaceAll(text, "\x00", "")
	}
	return erased.mentioned(text) || strings.Contains(text, "&#") && erased.mentioned(html.UnescapeString(text))
}

func (erased Erased) mentioned(text string) bool {
	for range erased.mentions(text) {
		return true
	}
	return false
}

// mentions yields where each erased address starts and ends. In a link its @ is %40, and in a link within a link %2540.
func (erased Erased) mentions(text string) iter.Seq2[int, int] {
	return func(yield func(start, end int) bool) {
		for at := 0; ; at++ {
			next := strings.IndexAny(text[at:], "@%")
			if next < 0 {
				return
			}
			at += next
			after, encodings := text[at+1:], 0
			if text[at] == '%' {
				for encodings = 1; strings.HasPrefix(after, "25"); encodings++ {
					after = after[2:]
				}
				var isSign bool
				if after, isSign = strings.CutPrefix(after, "40"); !isSign {
					continue
				}
			}
			if start, length := erased.around(text[:at], after, encodings); length > 0 {
				end := len(text) - len(after) + length
				if at = end - 1; !yield(start, end) {
					return
				}
			}
		}
	}
}

// around tries each way to read an address between the text before an @ and the text after it. It returns where the
// erased one starts, and the length of its domain as it is written, which is zero if there is none.
func (erased Erased) around(before, after string, encodings int) (start, length int) {
	// Some scripts put no space between a domain and the next word, but a domain may be in such a script too.
	for _, isLetter := range []func(rune) bool{continuesWord, isAnyLetter} {
		written := after[:min(len(after), 2*maxSpec)]
		if end := strings.IndexFunc(written, func(r rune) bool { return r != '.' && r != '-' && !isLetter(r) }); end >= 0 {
			written = written[:end]
		}
		if written = strings.TrimRight(written, ".-"); len(written) == length {
			continue
		}
		length = len(written)
		for written := range domainsIn(written) {
			if start, found := erased.localBefore(before, written, encodings); found {
				return start, len(written)
			}
		}
	}
	return 0, 0
}

// domainsIn yields text, and then text with its last labels cut off until it ends in a real suffix: example.org.csv
// also gives example.org.
func domainsIn(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for yield(text) {
			dot := strings.LastIndexByte(text, '.')
			ending, _ := asciiDomain("x" + text[max(dot, 0):])
			if _, isReal := publicsuffix.PublicSuffix(ending); isReal || dot < 0 {
				return
			}
			if dashes := strings.Index(text[dot:], "--"); dashes > 0 {
				dot += dashes
			}
			text = text[:dot]
		}
	}
}

// localBefore looks at the end of before for a local part that makes an erased address with the written domain.
func (erased Erased) localBefore(before, written string, encodings int) (start int, found bool) {
	domain, ok := asciiDomain(written)
	if !ok {
		return 0, false
	}
	for from := range localStarts(before) {
		local := before[from:]
		for i := 0; i < encodings && strings.Contains(local, "%"); i++ {
			local, _ = url.PathUnescape(local)
		}
		switch spec := local + "@" + domain; {
		case erased.Is(spec):
			start, found = from, true
		case found && slices.ContainsFunc(erased.Others, func(other string) bool { return strings.EqualFold(other, spec) }):
			return 0, false
		}
	}
	return start, found
}

// localStarts yields each place at which a local part that ends with the text may start. There are several, since
// one may hold the signs that also set it off, as in ?to=ana@example.org.
func localStarts(text string) iter.Seq[int] {
	return func(yield func(int) bool) {
		first := max(len(text)-maxSpec, 0)
		if inner, quoted := strings.CutSuffix(text[first:], `"`); quoted {
			if open := strings.LastIndexByte(inner, '"'); open >= 0 {
				yield(first + open)
			}
			return
		}
		for start := len(text); start > first; {
			r, size := utf8.DecodeLastRuneInString(text[:start])
			if r != '.' && !isAtomRune(r) {
				return
			}
			if start -= size; endsWithBreak(text[:start]) && !yield(start) {
				return
			}
		}
	}
}

var escapedBreak = regexp.MustCompile(`(%(25)*(2[026cCfF]|3[a-fA-F])|\\[nrt]|\\u[[:xdigit:]]{4})$`)

// endsWithBreak tells bo@example.org from the end of jimbo@example.org or jim.bo@example.org. An underscore or a
// hyphen is a break, as in export_bo@example.org.csv.
func endsWithBreak(text string) bool {
	last, size := utf8.DecodeLastRuneInString(text)
	if strings.ContainsRune(".+'", last) {
		text = text[:len(text)-size]
		last, _ = utf8.DecodeLastRuneInString(text)
	}
	tail := text[max(len(text)-len("%252520"), 0):]
	return !continuesWord(last) || strings.ContainsAny(tail, `%\`) && escapedBreak.MatchString(tail)
}

func continuesWord(r rune) bool {
	return isLetterOrDigit(r) || r >= utf8.RuneSelf && unicode.In(r, unicode.Latin, unicode.Greek, unicode.Cyrillic)
}

func isAnyLetter(r rune) bool { return unicode.In(r, unicode.Letter, unicode.Mark, unicode.Digit) }
