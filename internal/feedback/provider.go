package feedback

import (
	"encoding/json"
	"math"
	"strconv"
	"strings"
	"time"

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
	console       string // where in the provider's console the URL is entered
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
