package template

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Go's template packages give the place and cause of a failure only as text.
// TestMissingOrNullVariableIsNamed fails if its form changes.
var (
	failurePattern   = regexp.MustCompile(`(?s)^template: (.+?:\d+):\d+: executing ".*?" at <(.*?)>: (?:error calling \w+: )?(.*)`)
	guardCallPattern = regexp.MustCompile(`\(_[a-z]+ "[^"]*" ([^()]*)\)| \| _[a-z]+ "[^"]*"`)
)

// explain words a failure for whoever sent the variables. It never quotes a
// value, since errors are logged.
func (t *Template) explain(err error, v Variables) error {
	match := failurePattern.FindStringSubmatch(err.Error())
	if match == nil {
		return fmt.Errorf("template %q: %w", t.Name, err)
	}
	place, expression, cause := match[1], guardCallPattern.ReplaceAllString(match[2], "$1"), match[3]

	if link, ok := errors.AsType[unsafeLinkError](err); ok {
		name := "a variable"
		if path, found := variableHolding(map[string]any(v), string(link)); found {
			name = fmt.Sprintf("the variable %.100q", strings.TrimPrefix(path, "."))
		}
		return fmt.Errorf("template %q: %s %w", t.Name, name, link)
	}
	if null, ok := errors.AsType[nullVariableError](err); ok {
		return t.needs(string(null), place)
	}
	if nested, ok := errors.AsType[unprintableVariableError](err); ok {
		return fmt.Errorf("template %q: %w", t.Name, nested)
	}
	switch {
	case strings.HasPrefix(cause, "map has no entry"), strings.HasPrefix(cause, "nil pointer"), strings.HasPrefix(cause, "can't evaluate field"):
		return t.needs(variableNameIn(expression), place)
	case strings.HasPrefix(cause, "range can't iterate"), strings.HasPrefix(cause, "can't use"):
		cause = "the value is not a list"
	}
	return fmt.Errorf("template %q: {{%s}} in %s: %s", t.Name, expression, place, cause)
}

func (t *Template) needs(name, place string) error {
	if top, _, _ := strings.Cut(name, "."); slices.Contains(t.uses, top) {
		return fmt.Errorf("template %q needs the variable %q", t.Name, name)
	}
	// A member of a list item, say: its name alone would mislead.
	return fmt.Errorf("template %q needs the variable %q (at %s)", t.Name, name, place)
}

// variableNameIn turns .order.id, $.order.id and $item.price into the names that a sender knows.
func variableNameIn(expression string) string {
	if strings.HasPrefix(expression, ".") || strings.HasPrefix(expression, "$") {
		if _, name, _ := strings.Cut(expression, "."); name != "" {
			return name
		}
	}
	return expression
}

// variableHolding finds the path, such as .items[2].url, at which text stands.
func variableHolding(value any, text string) (path string, found bool) {
	switch value := value.(type) {
	case string:
		return "", value == text
	case map[string]any:
		for name, member := range value {
			if path, found := variableHolding(member, text); found {
				return "." + name + path, true
			}
		}
	case []any:
		for i, item := range value {
			if path, found := variableHolding(item, text); found {
				return fmt.Sprintf("[%d]%s", i, path), true
			}
		}
	}
	return "", false
}
