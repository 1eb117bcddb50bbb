package mail

import (
	"cmp"
	"strings"

	"mailq/internal/input"
	"mailq/internal/mail/schedule"
)

// Priority orders messages that are due: the lower value goes first.
type Priority int

// The priorities.
const (
	High Priority = iota
	Normal
	Low
)

func (p Priority) String() string {
	switch p {
	case High:
		return "high"
	case Low:
		return "low"
	default:
		return "normal"
	}
}

// ParsePriority reads high, normal or low. No text means Normal.
func ParsePriority(text string) (Priority, error) {
	for p := High; p <= Low; p++ {
		if strings.EqualFold(cmp.Or(strings.TrimSpace(text), "normal"), p.String()) {
			return p, nil
		}
	}
	return Normal, input.Invalidf("priority: %s is not high, normal or low", input.Excerpt(text))
}

// optionPrefix starts the headers that are options for mailq. They are never relayed.
const optionPrefix = "x-mailq-"

// options are the settings that a field, a header or a template may give.
type options struct {
	priority, expiresIn, locale, topic string
}

// set takes a header, and reports whether it names an option.
func (o *options) set(lowerName, value string) bool {
	switch strings.TrimPrefix(lowerName, optionPrefix) {
	case "priority":
		o.priority = value
	case "expires-in":
		o.expiresIn = value
	case "locale":
		o.locale = value
	case "topic":
		o.topic = value
	default:
		return false
	}
	return true
}

// or fills what is unset from fallback.
func (o options) or(fallback options) options {
	return options{priority: cmp.Or(o.priority, fallback.priority), expiresIn: cmp.Or(o.expiresIn, fallback.expiresIn), locale: cmp.Or(o.locale, fallback.locale)}
}

func (o options) applyTo(m *Message) (err error) {
	if m.Priority, err = ParsePriority(o.priority); err != nil {
		return err
	}
	m.ExpiresIn, err = schedule.ParseExpiry(o.expiresIn)
	return err
}
