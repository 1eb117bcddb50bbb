package bulk

import (
	"fmt"
	"regexp"
	"strings"

	"golang.org/x/net/html/atom"

	"mailq/internal/input"
	"mailq/internal/mail/plaintext"
	"mailq/internal/sheet"
)

var (
	// Text that is only checked, and not filled, may have quotes that do not pair, as in a template's comment.
	inDoubleBraces = regexp.MustCompile(`(?s)\{\{.*?\}\}+`)
	closingTag     = regexp.MustCompile(`</([^<>]+)>`)
	// These are the placeholders of Word, Mailchimp and others, and those that people make up. Each is looked for
	// on its own, since one may stand inside the brackets of another.
	foreignPlaceholders = []*regexp.Regexp{
		regexp.MustCompile(`\{([^{}"\\]{1,60})\}`),
		regexp.MustCompile(`｛([^｛｝]{1,60})｝`),
		regexp.MustCompile(`«([^«»]{1,60})»`),
		regexp.MustCompile(`(?:<<|&lt;&lt;)([^<>&]{1,60})(?:>>|&gt;&gt;)`),
		regexp.MustCompile(`(?:<|&lt;)([\pL\pN_ .'’-]{1,60})(?:>|&gt;)`), // once decoded, &lt;Code&gt; would pass for a tag
		regexp.MustCompile(`<([\pL\pN_ ][^<>"\\]{0,59})>`),
		regexp.MustCompile(`\B\[([^\[\]"\\]{1,60})\][(\[]?`),
		regexp.MustCompile(`\(\(([^()]{1,60})\)\)`),
		regexp.MustCompile(`\*\|([^|]{1,60})\|\*`),
		regexp.MustCompile(`%(?:recipient\.)?(\pL[\pL_ .'’-]{0,59})%`),
		regexp.MustCompile(`#(\pL[\pL\pN_]{0,59})#`),
		regexp.MustCompile(`\B\$(\pL[\pL\pN_]{0,59})`),
	}
)

// A fieldText is text that every row gets as it is.
type fieldText struct{ field, text string }

const templatesOwn = "the template's "

// noteTemplate lists what the named template says around its actions.
func (w *wording) noteTemplate() {
	note := func(field, text string) {
		w.fixed = append(w.fixed, fieldText{templatesOwn + field, inDoubleBraces.ReplaceAllLiteralString(text, `"`)})
	}
	d := w.version.Document()
	for _, language := range d.Languages() {
		if w.email.Subject == "" {
			note("subject line", d.In(language).Subject)
		}
		note("html", d.In(language).HTML)
		note("text", d.In(language).Text)
	}
}

// checkFixed refuses text that would be mailed with a column's name in place of its cell.
func (w *wording) checkFixed(header []string) error {
	keys := columnKeys{"email": true, "name": sheet.GuessColumn(header, "name", -1) != nil}
	for _, heading := range header {
		if key := sheet.MeaningOf(heading); key != "" {
			keys[key] = true
		}
	}
	for _, f := range w.fixed {
		if err := f.check(keys); err != nil {
			return err
		}
	}
	return nil
}

// check reads the text as it is written, without its encodings, and as its reader sees it.
func (f fieldText) check(keys columnKeys) error {
	if found, _ := keys.findPlaceholder(f.text); found != "" {
		return input.Invalidf("%s: %.60s is not filled in here, but only in the subject, the message and the headers", f.field, found)
	}
	isMarkup := f.markupTest()
	if found, name := keys.findForeign(f.text, isMarkup); found != "" {
		return f.errUnfilled(found, name)
	}
	if plain := decoded(f.text); plain != f.text {
		if found, name := keys.findAny(plain, isMarkup); found != "" {
			return fmt.Errorf(`%w. It now has encoded or escaped signs, such as &#123;, %%7B or \{`, f.errUnfilled(found, name))
		}
	}
	if found, name := keys.findAny(decoded(f.rendered()), func(string) bool { return false }); found != "" {
		return fmt.Errorf("%w. It now has formatting or encoded signs within it", f.errUnfilled(found, name))
	}
	return nil
}

func (f fieldText) isHTML() bool { return strings.HasSuffix(f.field, "html") }

// rendered is empty for text that has no markup.
func (f fieldText) rendered() string {
	var body strings.Builder
	switch {
	case f.isHTML():
		return plaintext.FromHTML(f.text)
	case f.field == markdownField && newMarkdown().Convert([]byte(f.text), &body) == nil:
		return plaintext.FromHTML(body.String())
	}
	return ""
}

// markupTest tells a Markdown link or an HTML tag from a placeholder. A word in angle brackets is a tag if HTML knows
// it, or the text closes it. A reader would see nothing in place of any other.
func (f fieldText) markupTest() func(found string) bool {
	if !f.isHTML() {
		return isLink
	}
	closed := map[string]bool{}
	for _, tag := range closingTag.FindAllStringSubmatch(f.text, -1) {
		closed[strings.ToLower(tag[1])] = true
	}
	return func(found string) bool {
		if !strings.HasPrefix(found, "<") || strings.HasPrefix(found, "<<") {
			return isLink(found)
		}
		word, _, _ := strings.Cut(strings.ToLower(strings.Trim(found, "</>")), " ")
		known := atom.Lookup([]byte(word))
		return known != 0 && known != atom.Name || closed[word]
	}
}

func isLink(found string) bool { return strings.HasSuffix(found, "(") || strings.HasSuffix(found, "[") }

func (f fieldText) errUnfilled(found, name string) error {
	fill, keep := placeholderFor(name), strings.Replace(found, name, fmt.Sprintf("{{%q}}", name), 1)
	if strings.HasPrefix(f.field, templatesOwn) {
		fill = "{{." + variableName(name) + "}}"
	}
	if strings.HasPrefix(found, "{") { // a third brace would be part of the action
		keep = fmt.Sprintf("{{%q}}", found)
	}
	return input.Invalidf(`%s: %s would be mailed as it is: write %s to fill it from the column, or %s to keep it`, f.field, found, fill, keep)
}

// columnKeys has what the headings mean.
type columnKeys map[string]bool

// nameIn returns the column that the inside of a placeholder names, if any.
func (keys columnKeys) nameIn(inside string) string {
	if name, _, _ := strings.Cut(inside, "|"); keys[sheet.MeaningOf(name)] {
		return name
	}
	return ""
}

// findPlaceholder returns the first of our own placeholders that names a column.
func (keys columnKeys) findPlaceholder(text string) (found, name string) {
	for _, found := range inDoubleBraces.FindAllString(text, -1) {
		if name := keys.nameIn(found); name != "" {
			return found, name
		}
	}
	return "", ""
}

// findForeign returns a placeholder of any other kind that names a column.
func (keys columnKeys) findForeign(text string, isMarkup func(string) bool) (found, name string) {
	for _, kind := range foreignPlaceholders {
		for _, match := range kind.FindAllStringSubmatch(text, -1) {
			if name := keys.nameIn(match[1]); name != "" && !isMarkup(match[0]) {
				return match[0], name
			}
		}
	}
	return "", ""
}

func (keys columnKeys) findAny(text string, isMarkup func(string) bool) (found, name string) {
	if found, name = keys.findPlaceholder(text); found != "" {
		return found, name
	}
	return keys.findForeign(text, isMarkup)
}
