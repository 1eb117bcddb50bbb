package plaintext

import (
	"cmp"
	"io"
	"strings"

	"golang.org/x/net/html"
)

// maxAttributes is how many of a tag's attributes are read. The tokenizer would keep them all in a map, and then
// pay for that map's size at every later tag.
const maxAttributes = 100

// tokens is a tokenizer that is never shown more than maxAttributes.
type tokens struct {
	*html.Tokenizer
	unread string
}

func newTokens(markup string) tokens {
	return tokens{html.NewTokenizer(strings.NewReader(markup)), markup}
}

func (t *tokens) next() html.TokenType {
	if cut, end := surplusAttributes(t.unread); cut > 0 {
		t.Tokenizer = html.NewTokenizer(io.MultiReader(strings.NewReader(t.unread[:cut]), strings.NewReader(t.unread[end:])))
		t.unread = t.unread[end-cut:] // as long as what the tokenizer now has, and the same from the tag's end on
	}
	kind := t.Next()
	t.unread = t.unread[len(t.Raw()):]
	return kind
}

// surplusAttributes finds the attributes past maxAttributes of the start tag that markup begins with. cut is 0 if there are none.
func surplusAttributes(markup string) (cut, end int) {
	if len(markup) < 2*maxAttributes || markup[0] != '<' || markup[1]|0x20 < 'a' || markup[1]|0x20 > 'z' {
		return 0, 0
	}
	end = skipUntil(markup, 1, space|slash|closing)
	for count := 0; ; count++ {
		end = skipUntil(markup, end, ^(space | slash))
		if end == len(markup) || markup[end] == '>' {
			return cut, end
		}
		if count == maxAttributes {
			cut = end
		}
		end = skipUntil(markup, end+1, space|slash|closing|equals) // a name may begin with "="
		if end = skipUntil(markup, end, ^space); end == len(markup) || markup[end] != '=' {
			continue
		}
		if end = skipUntil(markup, end+1, ^space); end == len(markup) || markup[end] != '"' && markup[end] != '\'' {
			end = skipUntil(markup, end, space|closing)
		} else if length := strings.IndexByte(markup[end+1:], markup[end]); length >= 0 {
			end += length + 2
		} else {
			end = len(markup)
		}
	}
}

// The kinds of bytes in a tag.
const (
	space uint8 = 1 << iota
	slash
	closing
	equals
	ordinary
)

var punctuation = [256]uint8{' ': space, '\n': space, '\r': space, '\t': space, '\f': space, '/': slash, '>': closing, '=': equals}

func skipUntil(markup string, i int, kinds uint8) int {
	for i < len(markup) && cmp.Or(punctuation[markup[i]], ordinary)&kinds == 0 {
		i++
	}
	return i
}
