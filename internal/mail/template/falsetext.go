package template

import "strings"

// A false text is an object with this one member, so that it is stored as JSON like any other variable.
const falseTextKey = "_false"

// FalseText returns a variable that is false as a condition, and is its text for all else. It is for a spreadsheet's
// FALSE or 0, since a cell has no type.
func FalseText(text string) any { return map[string]any{falseTextKey: text} }

func asFalseText(value any) (text string, ok bool) {
	object, _ := value.(map[string]any)
	text, ok = object[falseTextKey].(string)
	return text, ok && len(object) == 1
}

// asText opens a false text, and leaves any other value as it is.
func asText(value any) any {
	if text, ok := asFalseText(value); ok {
		return text
	}
	return value
}

// asCondition turns a false text into 0 or false, and leaves any other value as it is.
func asCondition(value any) any {
	switch text, ok := asFalseText(value); {
	case !ok:
		return value
	case strings.Contains(text, "0"):
		return 0
	}
	return false
}
