package bulk

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"mailq/internal/input"
	"mailq/internal/sheet"
)

// variableName turns "First Name" into first_name.
func variableName(heading string) string {
	return strings.ToLower(strings.Join(sheet.Words(heading), "_"))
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
func mapColumns(s *sheet.Sheet, chosen map[string]string, w *wording) (c columns, err error) {
	header := s.Header
	only := func(found []int, what, advice string) int {
		if len(found) > 1 && err == nil {
			first, second := sheet.HeadingOf(header, found[0]), sheet.HeadingOf(header, found[1])
			err = sheet.Choice(input.Invalidf("file: columns %d (%.60q) and %d (%.60q) could both be %s: %s", found[0]+1, first, found[1]+1, second, what, advice),
				"The columns %.60q and %.60q could both be %s. Choose one, or rename one in the file.", first, second, what)
		}
		return append(found, -1)[0]
	}
	c.to = only(s.AddressColumns, "the address", "rename one, or name one in to_column")
	c.locale = only(sheet.ColumnsNamed(header, "locale"), "the locale", "rename one")
	taken, headings, names := map[string]bool{"": true}, map[string]string{}, slices.Clone(w.uses)
	for _, name := range slices.Sorted(maps.Keys(chosen)) {
		if headings[sheet.NameKey(name)] = chosen[name]; !slices.ContainsFunc(w.uses, func(used string) bool { return sheet.NameKey(used) == sheet.NameKey(name) }) {
			names = append(names, name)
		}
	}
	byKey := map[string][]int{}
	for i, heading := range header {
		byKey[sheet.NameKey(heading)] = append(byKey[sheet.NameKey(heading)], i)
	}
	delete(byKey, "")
	for n, name := range names {
		key := sheet.NameKey(name)
		found, guessed := byKey[key], false
		switch heading, isChosen := headings[key]; {
		case isChosen:
			if found = byKey[sheet.NameKey(heading)]; found == nil {
				found = sheet.ColumnsLabeled(header, heading)
			}
			if found == nil && heading != "" {
				err = cmp.Or(err, sheet.Choice(input.Invalidf("columns: no column is named %.60q among %.300q", heading, strings.Join(header, ", ")),
					"The sheet has no column named %.60q.", heading))
			}
		case found == nil && sheet.ColumnsLabeled(header, key) != nil:
			found = sheet.ColumnsLabeled(header, key)
		case found == nil && key == "email":
			found = []int{c.to}
		case found == nil && w.defaults[name] == nil:
			found, guessed = sheet.GuessColumn(header, key, c.to), true
		}
		if taken[key] = true; found != nil {
			s.HeaderIsSure = s.HeaderIsSure || byKey[key] != nil && sheet.ColumnsLabeled(header, key) == nil // the message names one of its cells
			i := only(found, "the variable "+name, "rename one, or name one in columns")
			c.variables = append(c.variables, Column{
				Heading: sheet.HeadingOf(header, i), Variable: name, Used: n < len(w.uses), Guessed: guessed, index: i, isNumber: slices.Contains(w.numbers, name),
			})
		}
	}
	for i, heading := range header {
		if key := sheet.NameKey(heading); !taken[key] {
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
