package bulk

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"unicode"

	"mailq/internal/input"

	"golang.org/x/text/unicode/norm"
)

func splitWords(heading string) []string {
	return strings.FieldsFunc(norm.NFC.String(heading), func(r rune) bool { return !unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark) })
}

// variableName turns "First Name" into first_name.
func variableName(heading string) string {
	return strings.ToLower(strings.Join(splitWords(heading), "_"))
}

// nameKey is the same for First Name, first_name and firstName.
func nameKey(name string) string { return strings.ToLower(strings.Join(splitWords(name), "")) }

// columnsNamed finds the headings that are one of some keys.
func columnsNamed(header []string, keys ...string) (found []int) {
	for i, heading := range header {
		if heading != "" && slices.Contains(keys, nameKey(heading)) {
			found = append(found, i)
		}
	}
	return found
}

// columnsCalled finds what a person means by a heading, or by a label such as "Column B".
func columnsCalled(header []string, name string) []int {
	if found := columnsNamed(header, nameKey(name)); found != nil {
		return found
	}
	return labeledIn(header, name)
}

func labeledIn(header []string, label string) []int {
	if column := labeledColumn(label); column >= 0 && column < len(header) {
		return []int{column}
	}
	return nil
}

// addressColumns finds the columns with the best claim to hold the address.
func addressColumns(header []string, toColumn string) []int {
	if toColumn != "" {
		return columnsNamed(header, nameKey(toColumn))
	}
	if found := columnsNamed(header, addressHeadings...); found != nil {
		return found
	}
	return columnsNamed(header, vagueAddressHeadings...)
}

// A Column is a heading, and the variable that its cells fill.
type Column struct {
	Heading  string `json:"heading"`
	Variable string `json:"variable"`
	Used     bool   `json:"used"`    // by the message
	Guessed  bool   `json:"guessed"` // from a heading that means the same
	Empty    int    `json:"empty"`   // cells, in the rows that get mail
	index    int
	isNumber bool
}

// columns say what each cell of a row is for.
type columns struct {
	to, locale int // locale is -1 if there is none
	variables  []Column
}

// mapColumns gives each variable that a message uses its column, under the message's own spelling: the chosen one, the
// one of that name, or one that means the same. The other columns become variables too, for a template that looks
// them up by name. With an error come the first of each set of rivals.
func mapColumns(s *sheet, chosen map[string]string, w *wording) (c columns, err error) {
	header := s.header
	only := func(found []int, what, advice string) int {
		if len(found) > 1 && err == nil {
			first, second := headingOf(header, found[0]), headingOf(header, found[1])
			err = choice(input.Invalidf("file: columns %d (%.60q) and %d (%.60q) could both be %s: %s", found[0]+1, first, found[1]+1, second, what, advice),
				"The columns %.60q and %.60q could both be %s. Choose one, or rename one in the file.", first, second, what)
		}
		return append(found, -1)[0]
	}
	c.to = only(s.to, "the address", "rename one, or name one in to_column")
	c.locale = only(columnsNamed(header, "locale"), "the locale", "rename one")
	taken, headings, names := map[string]bool{"": true}, map[string]string{}, slices.Clone(w.uses)
	for _, name := range slices.Sorted(maps.Keys(chosen)) {
		if headings[nameKey(name)] = chosen[name]; !slices.ContainsFunc(w.uses, func(used string) bool { return nameKey(used) == nameKey(name) }) {
			names = append(names, name)
		}
	}
	byKey := map[string][]int{}
	for i, heading := range header {
		byKey[nameKey(heading)] = append(byKey[nameKey(heading)], i)
	}
	delete(byKey, "")
	for n, name := range names {
		key := nameKey(name)
		found, guessed := byKey[key], false
		switch heading, isChosen := headings[key]; {
		case isChosen:
			if found = byKey[nameKey(heading)]; found == nil {
				found = labeledIn(header, heading)
			}
			if found == nil && heading != "" {
				err = cmp.Or(err, choice(input.Invalidf("columns: no column is named %.60q among %.300q", heading, strings.Join(header, ", ")),
					"The sheet has no column named %.60q.", heading))
			}
		case found == nil && strings.HasPrefix(key, "column") && labeledIn(header, labelPrefix+key[len("column"):]) != nil:
			found = labeledIn(header, labelPrefix+key[len("column"):])
		case found == nil && key == "email":
			found = []int{c.to}
		case found == nil && w.defaults[name] == nil:
			found, guessed = guessColumn(header, key, c.to), true
		}
		if taken[key] = true; found != nil {
			s.headerIsSure = s.headerIsSure || byKey[key] != nil && !strings.HasPrefix(key, "column") // the message names one of its cells
			i := only(found, "the variable "+name, "rename one, or name one in columns")
			c.variables = append(c.variables, Column{
				Heading: headingOf(header, i), Variable: name, Used: n < len(w.uses), Guessed: guessed, index: i, isNumber: slices.Contains(w.numbers, name),
			})
		}
	}
	for i, heading := range header {
		if key := nameKey(heading); !taken[key] {
			c.variables, taken[key] = append(c.variables, Column{Heading: heading, Variable: variableName(heading), index: i}), true
		}
	}
	slices.SortStableFunc(c.variables, func(a, b Column) int { return a.index - b.index })
	return c, err
}

func (c columns) filling(variable string) (Column, bool) {
	i := slices.IndexFunc(c.variables, func(column Column) bool { return column.Variable == variable })
	if i < 0 {
		return Column{}, false
	}
	return c.variables[i], true
}

// unfilled returns those of some variables that no column fills.
func (c columns) unfilled(variables []string) []string {
	return slices.DeleteFunc(append([]string{}, variables...), func(name string) bool {
		_, found := c.filling(name)
		return found
	})
}
