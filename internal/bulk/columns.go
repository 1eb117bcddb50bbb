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

// mapColumns gives each variable that a message uses its column, under the message's own spelling. The other columns
// become variables too, for a template that looks them up by name. Where two columns would do, it takes the first and
// also returns an error.
func mapColumns(s *sheet.Sheet, chosen map[string]string, w *wording) (c columns, err error) {
	f := newColumnFinder(s.Header, chosen)
	c.to = f.only(s.AddressColumns, "the address", "rename one, or name one in to_column")
	c.locale = f.only(f.byKey["locale"], "the locale", "rename one")
	names := slices.Clone(w.uses)
	for _, name := range slices.Sorted(maps.Keys(chosen)) {
		if !slices.ContainsFunc(w.uses, func(used string) bool { return sheet.NameKey(used) == sheet.NameKey(name) }) {
			names = append(names, name)
		}
	}
	taken := map[string]bool{"": true}
	for n, name := range names {
		key := sheet.NameKey(name)
		taken[key] = true
		found, guessed := f.find(key, c.to, w.defaults[name] == nil)
		if found == nil {
			continue
		}
		if f.byKey[key] != nil && sheet.ColumnsLabeled(s.Header, key) == nil { // the message knows one of its cells as a heading
			s.HeaderIsSure = true
		}
		i := f.only(found, "the variable "+name, "rename one, or name one in columns")
		c.variables = append(c.variables, Column{
			Heading: sheet.HeadingOf(s.Header, i), Variable: name, Used: n < len(w.uses), Guessed: guessed, index: i, isNumber: slices.Contains(w.numbers, name),
		})
	}
	for i, heading := range s.Header {
		if key := sheet.NameKey(heading); !taken[key] {
			taken[key] = true
			c.variables = append(c.variables, Column{Heading: heading, Variable: variableName(heading), index: i})
		}
	}
	slices.SortStableFunc(c.variables, func(a, b Column) int { return a.index - b.index })
	return c, f.err
}

// A columnFinder looks columns up by their sheet.NameKey, and keeps its first error.
type columnFinder struct {
	header []string
	byKey  map[string][]int
	chosen map[string]string // the heading that a person has chosen for a variable
	err    error
}

func newColumnFinder(header []string, chosen map[string]string) *columnFinder {
	f := &columnFinder{header: header, byKey: map[string][]int{}, chosen: map[string]string{}}
	for i, heading := range header {
		if key := sheet.NameKey(heading); key != "" {
			f.byKey[key] = append(f.byKey[key], i)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(chosen)) {
		f.chosen[sheet.NameKey(name)] = chosen[name]
	}
	return f
}

// find returns the chosen column of a variable, or the one of that name, or else one that means the same.
func (f *columnFinder) find(variable string, addressColumn int, mayGuess bool) (found []int, guessed bool) {
	if heading, isChosen := f.chosen[variable]; isChosen {
		if found = f.called(heading); found == nil && heading != "" {
			f.err = cmp.Or(f.err, sheet.Choice(input.Invalidf("columns: no column is named %.60q among %.300q", heading, strings.Join(f.header, ", ")),
				"The sheet has no column named %.60q.", heading))
		}
		return found, false
	}
	switch found = f.called(variable); {
	case found == nil && variable == "email":
		return []int{addressColumn}, false
	case found == nil && mayGuess:
		return sheet.GuessColumn(f.header, variable, addressColumn), true
	}
	return found, false
}

// called is sheet.ColumnsCalled, which would be slow for a thousand variables and a wide sheet.
func (f *columnFinder) called(name string) []int {
	if found := f.byKey[sheet.NameKey(name)]; found != nil {
		return found
	}
	return sheet.ColumnsLabeled(f.header, name)
}

// only returns the first of some columns, or -1. A second one is an error.
func (f *columnFinder) only(found []int, what, advice string) int {
	if len(found) > 1 && f.err == nil {
		first, second := sheet.HeadingOf(f.header, found[0]), sheet.HeadingOf(f.header, found[1])
		f.err = sheet.Choice(input.Invalidf("file: columns %d (%.60q) and %d (%.60q) could both be %s: %s", found[0]+1, first, found[1]+1, second, what, advice),
			"The columns %.60q and %.60q could both be %s. Choose one, or rename one in the file.", first, second, what)
	}
	if len(found) == 0 {
		return -1
	}
	return found[0]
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
