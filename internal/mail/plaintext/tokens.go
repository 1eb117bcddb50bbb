package plaintext

import (
	"cmp"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// A tokenizer cuts HTML into text and tags, and skips comments. It follows html.Tokenizer, which it is tested against.
// That one copies every attribute into a map, which makes it several times slower, and quadratic on a tag with very many.
type tokenizer struct {
	unread string

	// The current token:
	text       string    // of a text, as it is written
	rawIn      atom.Atom // the element that holds the text, if that is one without markup, such as <style>
	tag        atom.Atom
	attributes [attributeCount]string // as they are written
	given      [attributeCount]bool

	nextRawIn atom.Atom
}

// The attributes that matter to the text.
const (
	otherAttribute = iota
	hrefAttribute
	altAttribute
	startAttribute
	styleAttribute
	classAttribute
	hiddenAttribute
	attributeCount
)

// next moves to the next token. It returns html.ErrorToken at the end.
func (t *tokenizer) next() html.TokenType {
	if t.rawIn, t.nextRawIn = t.nextRawIn, 0; t.rawIn != 0 {
		if end := rawTextEnd(t.unread, t.rawIn); end > 0 {
			return t.takeText(end)
		}
		t.rawIn = 0
	}
	for t.unread != "" {
		switch end := textEnd(t.unread); {
		case end > 0:
			return t.takeText(end)
		case isLetter(t.unread[1]):
			return t.takeStartTag()
		case t.unread[1] == '/' && isLetter(t.unread[2]):
			if t.takeTag(len("</")) == html.ErrorToken {
				return html.ErrorToken
			}
			return html.EndTagToken
		}
		t.unread = afterComment(t.unread)
	}
	return html.ErrorToken
}

func (t *tokenizer) takeText(length int) html.TokenType {
	t.text, t.unread = t.unread[:length], t.unread[length:]
	return html.TextToken
}

// textEnd finds the first "<" that begins a tag or a comment.
func textEnd(markup string) int {
	for i := 0; ; i++ {
		skip := strings.IndexByte(markup[i:], '<')
		if i += skip; skip < 0 || i+1 == len(markup) {
			return len(markup)
		}
		if next := markup[i+1]; isLetter(next) || next == '!' || next == '?' || next == '/' && i+2 < len(markup) {
			return i
		}
	}
}

// rawTextEnd finds the end tag of an element without markup.
func rawTextEnd(markup string, element atom.Atom) int {
	name := element.String()
	for i := 0; element != atom.Plaintext; i += len("</") {
		skip := strings.Index(markup[i:], "</")
		end := i + skip + len("</") + len(name)
		if skip < 0 || end >= len(markup) {
			break
		}
		if i += skip; strings.EqualFold(markup[end-len(name):end], name) && kindOf(markup[end])&(space|slash|closing) != 0 {
			return i
		}
	}
	return len(markup)
}

// afterComment skips a comment, or what browsers ignore like one, such as a doctype.
func afterComment(markup string) string {
	comment, isProper := strings.CutPrefix(markup, "<!--")
	for rest := comment; ; {
		before, after, found := strings.Cut(rest, ">")
		isEmpty := len(rest) == len(comment) && (before == "" || before == "-")
		if !found || !isProper || isEmpty || strings.HasSuffix(before, "--") || strings.HasSuffix(before, "--!") {
			return after
		}
		rest = after
	}
}

func (t *tokenizer) takeStartTag() html.TokenType {
	kind := t.takeTag(len("<"))
	switch t.tag {
	case atom.Style, atom.Script, atom.Title, atom.Textarea, atom.Iframe, atom.Noembed, atom.Noframes, atom.Xmp, atom.Plaintext:
		if kind == html.StartTagToken {
			t.nextRawIn = t.tag
		}
	default:
	}
	return kind
}

// takeTag reads a tag whose name begins at start. One that never ends takes the rest of the markup with it.
func (t *tokenizer) takeTag(start int) html.TokenType {
	markup := t.unread
	end := skipUntil(markup, start, space|slash|closing)
	t.tag, t.given = lookUp(markup[start:end]), [attributeCount]bool{}
	for {
		next := skipUntil(markup, end, ^(space | slash))
		if next == len(markup) {
			t.unread = ""
			return html.ErrorToken
		}
		if markup[next] != '>' {
			end = t.takeAttribute(markup, next)
			continue
		}
		if t.unread = markup[next+1:]; next > end && markup[next-1] == '/' {
			return html.SelfClosingTagToken
		}
		return html.StartTagToken
	}
}

// takeAttribute reads the attribute at start, and returns its end. Of two with one name, the first counts.
func (t *tokenizer) takeAttribute(markup string, start int) (end int) {
	end = skipUntil(markup, start+1, space|slash|closing|equals) // a name may begin with "="
	name, value := attributeNamed(markup[start:end]), ""
	if sign := skipUntil(markup, end, ^space); sign < len(markup) && markup[sign] == '=' {
		value, end = attributeValue(markup, skipUntil(markup, sign+1, ^space))
	}
	if !t.given[name] {
		t.attributes[name], t.given[name] = value, true
	}
	return end
}

func attributeValue(markup string, start int) (value string, end int) {
	if start == len(markup) || markup[start] != '"' && markup[start] != '\'' {
		end = skipUntil(markup, start, space|closing)
		return markup[start:end], end
	}
	length := strings.IndexByte(markup[start+1:], markup[start])
	if length < 0 {
		return "", len(markup)
	}
	return markup[start+1:][:length], start + length + len(`""`)
}

func attributeNamed(name string) int {
	switch lookUp(name) {
	case atom.Href:
		return hrefAttribute
	case atom.Alt:
		return altAttribute
	case atom.Start:
		return startAttribute
	case atom.Style:
		return styleAttribute
	case atom.Class:
		return classAttribute
	case atom.Hidden:
		return hiddenAttribute
	default:
		return otherAttribute
	}
}

// lookUp finds a name in any letter case.
func lookUp(name string) atom.Atom {
	var lower [len("figcaption")]byte // the longest that matters here
	if len(name) > len(lower) {
		return 0
	}
	for i := range len(name) {
		if lower[i] = name[i]; isLetter(name[i]) {
			lower[i] |= 'a' - 'A'
		}
	}
	return atom.Lookup(lower[:len(name)])
}

func isLetter(char byte) bool { return 'a' <= char && char <= 'z' || 'A' <= char && char <= 'Z' }

// The kinds of bytes in a tag.
const (
	space uint8 = 1 << iota
	slash
	closing
	equals
	ordinary
)

var punctuation = [256]uint8{' ': space, '\n': space, '\r': space, '\t': space, '\f': space, '/': slash, '>': closing, '=': equals}

func kindOf(char byte) uint8 { return cmp.Or(punctuation[char], ordinary) }

func skipUntil(markup string, i int, kinds uint8) int {
	for i < len(markup) && kindOf(markup[i])&kinds == 0 {
		i++
	}
	return i
}
