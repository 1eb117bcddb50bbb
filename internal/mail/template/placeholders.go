package template

import (
	"regexp"
	"strings"
)

// placeholder is Resend's {{{NAME}}} or {{{NAME|fallback}}}.
var placeholder = regexp.MustCompile(`\{\{\{ *([\pL_][\pL\p{Nd}_]*)((?:\.[\pL_][\pL\p{Nd}_]*)*) *(\|[^{}\n]*)?\}\}\}`)

// encodedPlaceholder is how HTML editors write one in a link.
var encodedPlaceholder = regexp.MustCompile(`(?i)%7B%7B%7B([a-z_]\w*)%7D%7D%7D`)

// translatePlaceholders rewrites them as actions, on the same lines. In Handlebars three braces turn escaping off,
// but these are escaped like any other.
func translatePlaceholders(text string) string {
	text = encodedPlaceholder.ReplaceAllString(text, "{{{${1}}}}")
	return placeholder.ReplaceAllStringFunc(text, func(written string) string {
		match := placeholder.FindStringSubmatch(written)
		variable := "$." + placeholderVariable(match[1]) + match[2]
		if fallback, found := strings.CutPrefix(match[3], "|"); found {
			return `{{if eq ` + variable + ` ""}}` + strings.TrimSpace(fallback) + `{{else}}{{` + variable + `}}{{end}}`
		}
		return "{{" + variable + "}}"
	})
}

func placeholderVariable(name string) string {
	if name == "RESEND_UNSUBSCRIBE_URL" {
		return "unsubscribe_url"
	}
	return name
}

// withInlineFallbacks gives an empty default to each variable whose every placeholder has a fallback of its own.
func (d Document) withInlineFallbacks() Variables {
	optional, needed := Variables{}, map[string]bool{}
	for _, language := range d.Languages() {
		w := d.In(language)
		for _, text := range w.files() {
			for _, match := range placeholder.FindAllStringSubmatch(*text, -1) {
				name := placeholderVariable(match[1])
				if needed[name] = needed[name] || match[3] == "" || match[2] != ""; needed[name] {
					delete(optional, name)
				} else {
					optional[name] = ""
				}
			}
		}
	}
	return optional
}
