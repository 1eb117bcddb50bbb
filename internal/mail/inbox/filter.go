package inbox

import (
	"slices"
	"strings"
	"time"

	"mailq/internal/idn"
)

// Filter selects mail. An empty field matches everything.
type Filter struct {
	To         string    // a whole envelope address, in any case
	Subject    string    // a part of the subject, in any case
	Text       string    // a part of the subject or of an address, likewise
	MessageID  string    // with or without angle brackets
	ReceivedBy time.Time // to the microsecond
}

func (f Filter) matches(m *Mail) bool {
	return (f.To == "" || slices.ContainsFunc(m.To, func(to string) bool { return strings.EqualFold(to, f.To) })) &&
		(f.Subject == "" || strings.Contains(strings.ToLower(m.Subject), strings.ToLower(f.Subject))) &&
		(f.Text == "" || strings.Contains(strings.ToLower(m.Subject+"\n"+idn.BothSpellings(strings.Join(m.To, "\n"))), strings.ToLower(f.Text))) &&
		(f.ReceivedBy.IsZero() || m.ReceivedAt.UnixMicro() <= f.ReceivedBy.UnixMicro()) &&
		(f.MessageID == "" || strings.Trim(m.MessageID, "<>") == strings.Trim(f.MessageID, "<>"))
}
