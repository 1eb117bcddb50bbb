package bulk

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"mailq/internal/input"
	"mailq/internal/sheet"
)

var (
	// A {{ that is never closed takes the rest of the text, in the group, or each one would be read to the end again.
	placeholder = regexp.MustCompile(`\{\{\{[^{}]*\}\}\}|\{\{(?:"(?:[^"\\]|\\.)*"|[^"])*?\}\}|(\{\{(?s:.*))`)
	// A plain placeholder is a heading, and perhaps the text for an empty cell: {{First Name|there}}.
	plainPlaceholder = regexp.MustCompile(`^\s*(\.?[\pL\pN_][^"|{}` + "`" + `]*?)\s*(?:\|([^{}]*))?$`)
	templateAction   = regexp.MustCompile(`^\.[\pL_][\pL\pN_.]*[ -]*$|[ (]\.|^[.a-z].*\$([^)]|$)|^(end|else|break|continue)\b[ -]*$`)
)

const howToWriteBraces = `for the braces themselves, write {{"{{"}}`

// translate rewrites a text's placeholders as actions of a template, and passes each through wrap.
func (w *wording) translate(field, text string, wrap func(action string) string) (string, error) {
	text = asTyped(text)
	fixed := placeholder.ReplaceAllString(text, `"$1`)
	if _, after, open := strings.Cut(fixed, "{{"); open {
		return "", input.Invalidf("%s: the {{ before %.30q is not closed with }}, or a quote after it is not; %s", field, after, howToWriteBraces)
	}
	w.fixed = append(w.fixed, fieldText{field, fixed})
	return placeholder.ReplaceAllStringFunc(text, func(found string) string { return wrap(w.actionFor(found)) }), nil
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
		fallback := strings.Trim(match[2], ` "`)
		w.fixed = append(w.fixed, fieldText{fmt.Sprintf("the text for an empty %.60s", name), fallback})
		return fmt.Sprintf(`{{if eq (index $ %[1]q) nil ""}}{{%[2]q}}{{else}}{{index $ %[1]q}}{{end}}`, name, fallback)
	}
	w.required = append(w.required, name)
	return fmt.Sprintf("{{index $ %q}}", name)
}

// placeholderFor is what a person writes to get a column's cells.
func placeholderFor(heading string) string {
	name := strings.Join(sheet.Words(heading), " ")
	if templateAction.MatchString(name) {
		name = strings.ToUpper(name)
	}
	return "{{" + name + "}}"
}
