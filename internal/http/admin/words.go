package admin

import (
	"cmp"
	"fmt"
	"html/template"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"mailq/internal/idn"
	"mailq/internal/queue"
)

// functions are what the pages may call.
func (s *site) functions() template.FuncMap {
	return template.FuncMap{
		"asset":     s.assets.url,
		"link":      link,
		"join":      strings.Join,
		"number":    number,
		"capped":    capped,
		"short":     short,
		"counted":   counted,
		"size":      func(bytes int) string { return humanize.Bytes(uint64(bytes)) },
		"span":      span,
		"ago":       func(t time.Time) string { return relative(t, s.Queue.Now()) },
		"due":       func(t time.Time) string { return due(t.Sub(s.Queue.Now())) },
		"iso":       iso,
		"status":    statusName,
		"reason":    explain,
		"lane":      laneName,
		"holds":     queue.Describe,
		"timestamp": timestamp,
		"readable":  idn.Readable,
		"addresses": addresses,
		"app":       appName,
		"appValue":  appValue,
	}
}

func number(n int) string { return humanize.Comma(int64(n)) }

// short keeps a count to four characters, for the navigation.
func short(n int) string {
	value, prefix := humanize.ComputeSI(float64(n))
	return fmt.Sprintf("%d%s", int(value), prefix)
}

// counted is for nouns whose plural adds an s.
func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return number(n) + " " + noun
}

func iso(t time.Time) string { return t.UTC().Format(time.RFC3339) }

// span gives a duration in the one unit that suits it.
func span(d time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case d < time.Minute:
		return fmt.Sprintf("%d s", d/time.Second)
	case d < 2*time.Hour:
		return fmt.Sprintf("%d min", d/time.Minute)
	case d < 2*day:
		return fmt.Sprintf("%d h", d/time.Hour)
	default:
		return fmt.Sprintf("%d days", d/day)
	}
}

func relative(t, now time.Time) string {
	switch d := now.Sub(t); {
	case d <= -time.Second:
		return "in " + span(-d)
	case d < time.Second:
		return "just now"
	default:
		return span(d) + " ago"
	}
}

func due(in time.Duration) string {
	if in < time.Second {
		return "any moment"
	}
	return "in " + span(in)
}

func capitalized(text string) string {
	_, size := utf8.DecodeRuneInString(text)
	return strings.ToUpper(text[:size]) + text[size:]
}

func statusName(status queue.Status) string {
	return capitalized(strings.TrimPrefix(string(status), "delivery_"))
}

// addresses names the first recipient, and counts the others.
func addresses(all fates) string {
	switch len(all) {
	case 0:
		return ""
	case 1:
		return idn.Readable(all[0].Address)
	default:
		return fmt.Sprintf("%s +%d", idn.Readable(all[0].Address), len(all)-1)
	}
}

func allAddresses(all fates) string {
	each := make([]string, len(all))
	for i, f := range all {
		each[i] = idn.Readable(f.Address)
	}
	return strings.Join(each, ", ")
}

// headline names a message in one line.
func headline(to, subject string) string {
	return strings.TrimPrefix(to+" · "+cmp.Or(subject, "(no subject)"), " · ")
}

func laneName(lane queue.Lane) string { return capitalized(string(lane)) }

// An explanation is a dead letter's reason in plain words, and what a retry would do.
type explanation struct{ Name, Advice string }

func explain(reason queue.Reason) explanation {
	switch reason {
	case queue.Rejected:
		return explanation{"Refused", "It was refused for good. A retry helps only once the cause is fixed."}
	case queue.Exhausted:
		return explanation{"Out of attempts", "It was put off again and again until its attempts ran out. A retry starts them afresh."}
	case queue.Expired:
		return explanation{"Expired", "It waited past its time limit. Retry it if it is still worth receiving."}
	case queue.Dropped:
		return explanation{"Dropped", "The queue was at its limit. Retry it once there is room."}
	case queue.Render:
		return explanation{"Cannot be built", "It is damaged on disk, or its template has broken since the first release accepted it. If so, mend that, reload mailq, then retry."}
	case queue.Crashed:
		return explanation{"Crashed mailq", "mailq crashed each time that it tried to send it. It may have arrived, and a retry may crash mailq again."}
	case queue.ReasonBounced:
		return explanation{"Bounced", "The relay accepted it, and it came back later. A retry lifts any suppression that the bounce caused."}
	case queue.Unconfirmed:
		return explanation{"May have arrived", "The connection broke before the relay confirmed it, twice. A retry may send another copy."}
	default:
		return explanation{Name: string(reason)}
	}
}
