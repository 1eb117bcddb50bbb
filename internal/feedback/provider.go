package feedback

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"
	"unicode/utf8"

	"mailq/internal/mail"
)

// A provider is how one hosted relay reports.
type provider struct {
	// read passes on the events in one JSON object.
	read func(object []byte, found func(event))
	// metadata returns the header that makes the provider's events carry the stamp. Nil if they show all headers.
	metadata func(m *mail.Message, stamp string) (header mail.Header, fits bool)
	// repliesWithID is set if the 250 ends in an id by which an event without the stamp can be matched.
	repliesWithID bool
	console       string
}

var providers = map[string]provider{"ses": ses, "postmark": postmark, "sendgrid": sendgrid, "mailgun": mailgun, "brevo": brevo, "resend": resend}

// decode skips a field of an unforeseen type, so that one odd event does not hold up those that come with it.
func decode[T any](object []byte) (value T) {
	_ = json.Unmarshal(object, &value)
	return value
}

// A scalar is a JSON string or number, as text. Providers give some fields now as one and now as the other.
type scalar string

func (s *scalar) UnmarshalJSON(value []byte) error {
	switch first := value[0]; {
	case first == '"':
		return json.Unmarshal(value, (*string)(s))
	case first >= '0' && first <= '9':
		*s = scalar(value)
	}
	return nil
}

// time reads RFC 3339, or a count of units since 1970. It is zero for anything else.
func (s scalar) time(unit time.Duration) time.Time {
	if count, err := strconv.ParseFloat(string(s), 64); err == nil && count > 0 && count*float64(unit) < math.MaxInt64 {
		return time.UnixMicro(int64(count * float64(unit/time.Microsecond)))
	}
	at, _ := time.Parse(time.RFC3339, string(s))
	return at
}

// headerList is how SES and Resend show a message's headers.
type headerList []struct{ Name, Value string }

func (l headerList) stamp() string {
	for _, header := range l {
		if strings.EqualFold(header.Name, stampHeader) {
			return header.Value
		}
	}
	return ""
}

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
