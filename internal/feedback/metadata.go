package feedback

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"mailq/internal/mail"
)

type jsonObject map[string]json.RawMessage

// jsonMetadata is for a header that holds a JSON object. The stamp goes in it, or in its member named inner.
// What the caller has put there stays; if that is no JSON, the header is left as it is.
func jsonMetadata(name, inner string) func(*mail.Message, string) (mail.Header, bool) {
	return func(m *mail.Message, stamp string) (mail.Header, bool) {
		theirs := valuesOf(m, name)
		if len(theirs) == 0 {
			value := `{"` + stampKey + `":"` + stamp + `"}`
			if inner != "" {
				value = `{"` + inner + `":` + value + `}`
			}
			return mail.Header{Name: name, Value: value}, true
		}
		value, err := mergeStamp(theirs, inner, stamp)
		return mail.Header{Name: name, Value: foldable(value)}, err == nil
	}
}

func valuesOf(m *mail.Message, name string) (values []string) {
	for _, header := range m.HeadersWith(name) {
		if len(header.Name) == len(name) {
			values = append(values, header.Value)
		}
	}
	return values
}

func mergeStamp(objects []string, inner, stamp string) (merged json.RawMessage, err error) {
	var all jsonObject
	for _, object := range objects {
		if object != "" && object != "[]" { // which is how PHP writes an empty object
			err = errors.Join(err, json.Unmarshal([]byte(object), &all))
		}
	}
	if all == nil {
		all = jsonObject{}
	}
	if err != nil {
		return nil, err
	} else if inner == "" {
		all[stampKey] = json.RawMessage(`"` + stamp + `"`)
	} else if all[inner], err = mergeStamp([]string{string(all[inner])}, "", stamp); err != nil {
		return nil, err
	}
	return json.Marshal(all)
}

// foldable writes JSON in ASCII, with a space after each element, where a long header can be folded.
func foldable(value json.RawMessage) string {
	var lines bytes.Buffer
	_ = json.Indent(&lines, value, "", "")
	var out strings.Builder
	for _, r := range strings.ReplaceAll(lines.String(), "\n", " ") {
		if r < utf8.RuneSelf {
			out.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	return out.String()
}
