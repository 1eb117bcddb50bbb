package bulk

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"golang.org/x/net/html/atom"

	"mailq/internal/input"
	"mailq/internal/sheet"
)

var (
	// A {{ that is never closed takes the rest of the text, in the group, or each one would be read to the end again.
	placeholder = regexp.MustCompile(`\{\{\{[^{}]*\}\}\}|\{\{(?:"(?:[^"\\]|\\.)*"|[^"])*?\}\}|(\{\{(?s:.*))`)
	// Text that is only checked, and not filled, may have quotes that do not pair, as in a template's comment.
	inDoubleBraces = regexp.MustCompile(`(?s)\{\{.*?\}\}+`)
	closingTag     = regexp.MustCompile(`</([^<>]+)>`)
	// A plain placeholder is a heading, and perhaps the text for an empty cell: {{First Name|there}}.
	plainPlaceholder = regexp.MustCompile(`^\s*(\.?[\pL\pN_][^"$|{}` + "`" + `]*?)\s*(?:\|([^{}]*))?$`)
	templateAction   = regexp.MustCompile(`^\.[\pL_][\pL\pN_.]*[ -]*$|[ (]\.|^(end|else|break|continue)\b[ -]*$`)
	// These are the placeholders of Word, Mailchimp and others, and those that people make up.
	foreignPlaceholder = regexp.MustCompile(`\{([^{}"]{1,60})\}|«([^«»]{1,60})»|(?:<<|&lt;&lt;)([^<>&]{1,60})(?:>>|&gt;&gt;)|\*\|([^|]{1,60})\|\*|` +
		`\B\[([\pL\pN_ .'’-]{1,60})\][(\[]?|(?:<|&lt;)([\pL\pN_ .'’-]{1,60})(?:>|&gt;)|%(?:recipient\.)?(\pL[\pL_ .'’-]{0,59})%|` +
		`\(\(([^()]{1,60})\)\)|｛([^｛｝]{1,60})｝|#(\pL[\pL\pN_]{0,59})#|\B\$(\pL[\pL\pN_]{0,59})`)
)

const howToWriteBraces = `for the braces themselves, write {{"{{"}}`

// translate rewrites a text's placeholders as actions of a template, and passes each through wrap.
func (w *wording) translate(field, text string, wrap func(action string) string) (string, error) {
	text = asTyped(text)
	fixed := placeholder.ReplaceAllString(text, `"$1`)
	if _, after, open := strings.Cut(fixed, "{{"); open {
		return "", input.Invalidf("%s: the {{ before %.30q is not closed with }}; %s", field, after, howToWriteBraces)
	}
	w.fixed = append(w.fixed, fieldText{field, fixed})
	return placeholder.ReplaceAllStringFunc(text, func(found string) string { return wrap(w.actionFor(found)) }), nil
}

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

func (w *wording) actionFor(found string) string {
	match := plainPlaceholder.FindStringSubmatch(strings.Trim(found, "{}"))
	if match == nil || templateAction.MatchString(match[1]) {
		if strings.HasPrefix(found, "{{{") {
			return found[1 : len(found)-1]
		}
		return found
	}
	name := variableName(unescapeLink(match[1])) // a link may have plain braces around First%20Name
	name = cmp.Or(w.spellings[sheet.NameKey(name)], name)
	w.uses = append(w.uses, name)
	if strings.Contains(found, "|") {
		return fmt.Sprintf(`{{if eq (index $ %[1]q) nil ""}}{{%[2]q}}{{else}}{{index $ %[1]q}}{{end}}`, name, strings.Trim(match[2], ` "`))
	}
	w.required = append(w.required, name)
	return fmt.Sprintf("{{index $ %q}}", name)
}

// A fieldText is text that every row gets as it is.
type fieldText struct{ field, text string }

// checkFixed refuses text that would be mailed with a column's name in place of its cell.
func (w *wording) checkFixed(header []string) error {
	keys := map[string]bool{"email": true, "name": sheet.GuessColumn(header, "name", -1) != nil}
	for _, heading := range header {
		if key := sheet.MeaningOf(heading); key != "" {
			keys[key] = true
		}
	}
	for _, f := range w.fixed {
		if found, _ := f.findPlaceholder(keys); found != "" {
			return input.Invalidf("%s: %.60s is not filled in here, but only in the subject, the message and the headers", f.field, found)
		}
		if found, name := f.findForeign(keys); found != "" {
			return f.errUnfilled(found, name)
		}
		if shown := (fieldText{f.field, asShown(f.text)}); shown != f {
			found, name := shown.findPlaceholder(keys)
			if found == "" {
				found, name = shown.findForeign(keys)
			}
			if found != "" {
				return fmt.Errorf(`%w. It now has encoded or escaped signs, such as &#123;, %%7B or \{`, f.errUnfilled(found, name))
			}
		}
	}
	return nil
}

// findPlaceholder returns the first of our own placeholders that names a column.
func (f fieldText) findPlaceholder(keys map[string]bool) (found, name string) {
	for _, found := range inDoubleBraces.FindAllString(f.text, -1) {
		if name, _, _ := strings.Cut(found, "|"); keys[sheet.MeaningOf(name)] {
			return found, name
		}
	}
	return "", ""
}

// findForeign returns the first placeholder of any other kind that names a column.
func (f fieldText) findForeign(keys map[string]bool) (found, name string) {
	closed := map[string]bool{}
	for _, tag := range closingTag.FindAllStringSubmatch(f.text, -1) {
		closed[strings.ToLower(tag[1])] = true
	}
	for _, match := range foreignPlaceholder.FindAllStringSubmatch(f.text, -1) {
		if name := strings.Join(match[1:], ""); keys[sheet.MeaningOf(name)] && !f.hasAsMarkup(match[0], closed) {
			return match[0], name
		}
	}
	return "", ""
}

// hasAsMarkup tells a Markdown link or an HTML tag from a placeholder.
func (f fieldText) hasAsMarkup(found string, closed map[string]bool) bool {
	isBracketed := strings.HasPrefix(found, "<") && !strings.HasPrefix(found, "<<")
	return strings.HasSuffix(f.field, "html") && isBracketed && isTag(found, closed) || strings.HasSuffix(found, "(") || strings.HasSuffix(found, "[")
}

// isTag reports whether HTML knows the word, or the text closes it. A reader would see nothing in place of any other.
func isTag(found string, closed map[string]bool) bool {
	word, _, _ := strings.Cut(strings.ToLower(strings.Trim(found, "<>")), " ")
	known := atom.Lookup([]byte(word))
	return known != 0 && known != atom.Name || closed[word]
}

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

// placeholderFor is what a person writes to get a column's cells.
func placeholderFor(heading string) string {
	name := strings.Join(sheet.Words(heading), " ")
	if templateAction.MatchString(name) {
		name = strings.ToUpper(name)
	}
	return "{{" + name + "}}"
}
