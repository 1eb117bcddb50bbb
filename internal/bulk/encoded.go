package bulk

import (
	"html"
	"net/url"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/yuin/goldmark/util"
)

// Editors save a brace as an HTML entity, or in a link as %7B.
const (
	encodedOpen = `(?i:&#0*123;|&#x0*7b;|&lbrace;|&lcub;|%7b)`
	anyClose    = `(?i:&#0*125;|&#x0*7d;|&rbrace;|&rcub;|%7d|\})`
)

var (
	savedPlaceholder = regexp.MustCompile(placeholder.String() + `|` + encodedOpen + `{3}[^{}]*?` + anyClose + `{2,3}|` + encodedOpen + `{2}[^{}]*?` + anyClose + `{2}`)
	// An entity needs its semicolon here, or the &copy=1 of a link would be one.
	entity       = regexp.MustCompile(`&#?\w+;`)
	percentCodes = regexp.MustCompile(`(?i)(?:%[0-9a-f]{2})+`)
)

// asTyped undoes what an editor did to a text's placeholders. All else stays as it is, and so does a {{"literal"}}.
func asTyped(text string) string {
	return savedPlaceholder.ReplaceAllStringFunc(text, func(saved string) string {
		typed := saved
		if strings.HasPrefix(saved, "%") { // in any other, a % is meant, as in {{printf "%20s" .name}}
			typed = unescapeLink(saved)
		}
		typed = unescapeHTML(typed)
		if endsEarly := placeholder.FindString(typed) != typed; endsEarly || strings.HasPrefix(strings.TrimLeft(saved, "{ "), `"`) {
			return saved
		}
		return typed
	})
}

// decoded drops Markdown's backslashes too. A link that is wrapped in another is encoded twice.
func decoded(text string) string {
	return unescapeHTML(unescapeLink(unescapeLink(string(util.UnescapePunctuations([]byte(text))))))
}

func unescapeHTML(text string) string {
	return strings.ReplaceAll(entity.ReplaceAllStringFunc(text, html.UnescapeString), "\u00a0", " ")
}

// unescapeLink keeps a % that begins no code, or no letter, as in "20%de rabais".
func unescapeLink(text string) string {
	return percentCodes.ReplaceAllStringFunc(text, func(codes string) string {
		if plain, err := url.PathUnescape(codes); err == nil && utf8.ValidString(plain) {
			return plain
		}
		return codes
	})
}
