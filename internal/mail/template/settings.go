package template

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"mailq/internal/mail/schedule"
)

// settings is a template.json.
type settings struct {
	Priority  string    `json:"priority"`
	ExpiresIn string    `json:"expires_in"`
	From      string    `json:"from"`
	ReplyTo   []string  `json:"reply_to"`
	Defaults  Variables `json:"defaults"`
	Example   Variables `json:"example"`
}

func parseSettings(path, source string) (s settings, err error) {
	// It is read twice: only Unmarshal gives the place of an error, and only a Decoder refuses unknown fields.
	if err = json.Unmarshal([]byte(source), &s); err == nil {
		decoder := json.NewDecoder(strings.NewReader(source))
		decoder.DisallowUnknownFields()
		err = decoder.Decode(&s)
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return s, fmt.Errorf("%s:%d: %w", path, lineAt(source, int(syntax.Offset)), err)
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mismatch.Field != "" {
		want := "text in quotes"
		if mismatch.Field == "reply_to" {
			want = "a list of addresses"
		}
		return s, fmt.Errorf("%s:%d: %s must be %s", path, lineAt(source, int(mismatch.Offset)), mismatch.Field, want)
	}
	if err != nil {
		return s, fmt.Errorf("%s: %w (the file is an object of priority, expires_in, from, reply_to, defaults and example)", path, err)
	}
	if !slices.Contains([]string{"", "high", "normal", "low"}, s.Priority) {
		return s, fmt.Errorf("%s: priority is %q, but must be high, normal or low", path, s.Priority)
	}
	if _, err := schedule.ParseExpiry(s.ExpiresIn); err != nil {
		return s, fmt.Errorf("%s: %w", path, err)
	}
	return s, nil
}

// over lays s over the settings that it overrides.
func (s settings) over(base settings) settings {
	if s.ReplyTo == nil {
		s.ReplyTo = base.ReplyTo
	}
	return settings{
		From:      cmp.Or(s.From, base.From),
		ReplyTo:   s.ReplyTo,
		Priority:  cmp.Or(s.Priority, base.Priority),
		ExpiresIn: cmp.Or(s.ExpiresIn, base.ExpiresIn),
		Defaults:  s.Defaults.WithDefaults(base.Defaults),
		Example:   s.Example.WithDefaults(base.Example),
	}
}
