package notify

import (
	"sort"
	"unicode/utf16"

	"github.com/clipperhouse/uax29/v2/graphemes"
)

const cutMark = "…"

// fit escapes text, and cuts it to a limit if it must: between characters as a reader sees them, and never inside
// an escape.
func fit(text string, limit int, escape func(string) string) string {
	// This many bytes are over the limit in any script, so the rest can go unread.
	text = text[:min(len(text), 4*limit)]
	if whole := escape(text); length(whole) <= limit {
		return whole
	}
	var ends []int
	for characters := graphemes.FromString(text); characters.Next(); {
		ends = append(ends, characters.End())
	}
	fitting := sort.Search(len(ends), func(i int) bool { return length(escape(text[:ends[i]])+cutMark) > limit })
	if fitting == 0 {
		return cutMark
	}
	return escape(text[:ends[fitting-1]]) + cutMark
}

// length counts in UTF-16, the strictest thing that a provider may mean by a character.
func length(text string) (n int) {
	for _, r := range text {
		n += utf16.RuneLen(r)
	}
	return n
}

func verbatim(text string) string { return text }
