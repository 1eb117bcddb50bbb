package bulk

import (
	"slices"
	"strings"
	"unicode"

	"mailq/internal/input"

	"golang.org/x/text/unicode/norm"
)

func words(heading string) []string {
	return strings.FieldsFunc(strings.ToLower(norm.NFC.String(heading)), func(r rune) bool {
		return !unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark)
	})
}

// variableName turns "First Name" into first_name.
func variableName(heading string) string { return strings.Join(words(heading), "_") }

// nameKey is the same for First Name, first_name and firstName.
func nameKey(name string) string { return strings.Join(words(name), "") }

// columnsNamed finds the headings that are one of some keys.
func columnsNamed(header []string, keys ...string) (found []int) {
	for i, heading := range header {
		if heading != "" && slices.Contains(keys, nameKey(heading)) {
			found = append(found, i)
		}
	}
	return found
}

// addressColumns finds the columns with the best claim to hold the address.
func addressColumns(header []string, toColumn string) []int {
	if toColumn != "" {
		return columnsNamed(header, nameKey(toColumn))
	}
	if found := columnsNamed(header, "email", "emailaddress", "emailadresse", "emailadres", "adresseemail", "courriel", "correoelectrónico"); found != nil {
		return found
	}
	return columnsNamed(header, "emails", "emailaddresses", "mail", "to", "recipient")
}

// A Column is a heading, and the variable that its cells fill.
type Column struct {
	Heading  string `json:"heading"`
	Variable string `json:"variable"`
	Used     bool   `json:"used"` // by the template
	index    int
}

// columns say what each cell of a row is for.
type columns struct {
	to, locale int // locale is -1 if there is none
	variables  []Column
}

// mapColumns gives each variable that a template uses its column, under the template's own spelling. The other
// columns become variables too, for a template that looks them up by name.
func mapColumns(header []string, toColumn string, uses []string) (c columns, err error) {
	only := func(found []int, what, advice string) int {
		if len(found) > 1 && err == nil {
			err = input.Invalidf("file: columns %d (%.60q) and %d (%.60q) could both be %s: %s",
				found[0]+1, header[found[0]], found[1]+1, header[found[1]], what, advice)
		}
		return append(found, -1)[0]
	}
	c.to = only(addressColumns(header, toColumn), "the address", "rename one, or name one in to_column")
	c.locale = only(columnsNamed(header, "locale"), "the locale", "rename one")
	taken := map[string]bool{"": true}
	for _, name := range uses {
		found := columnsNamed(header, nameKey(name))
		if found == nil && nameKey(name) == "email" {
			found = []int{c.to}
		}
		if i := only(found, "the variable "+name, "rename one"); i >= 0 {
			c.variables, taken[nameKey(name)] = append(c.variables, Column{header[i], name, true, i}), true
		}
	}
	for i, heading := range header {
		if key := nameKey(heading); !taken[key] {
			c.variables, taken[key] = append(c.variables, Column{heading, variableName(heading), false, i}), true
		}
	}
	slices.SortStableFunc(c.variables, func(a, b Column) int { return a.index - b.index })
	return c, err
}

func (c columns) fills(variable string) bool {
	return slices.ContainsFunc(c.variables, func(column Column) bool { return column.Variable == variable })
}
