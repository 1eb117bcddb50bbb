package apps

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"mailq/internal/input"
	"mailq/internal/mail"
	"mailq/internal/queue"
	"mailq/internal/store"
)

// Settings are changes to an app. A nil field leaves that setting as it is.
type Settings struct {
	Rate       *string
	DailyLimit *int
	Paused     *bool
	Mode       *Mode
	AllowTo    *[]string
}

const maxAllowTo, maxDailyLimit = 1000, 1_000_000_000

func (s Settings) applyTo(app *store.App) (err error) {
	if s.Rate != nil {
		app.Rate = strings.Join(strings.Fields(*s.Rate), "")
		if _, err := queue.ParseRate(app.Rate); err != nil && app.Rate != "" {
			return input.Invalidf("rate: %s %v", input.Excerpt(*s.Rate), err)
		}
	}
	if s.DailyLimit != nil {
		if app.DailyLimit = *s.DailyLimit; app.DailyLimit < 0 || app.DailyLimit > maxDailyLimit {
			return input.Invalidf("daily_limit: %d is not from 0, which is no limit, to %d", app.DailyLimit, maxDailyLimit)
		}
	}
	if s.Paused != nil {
		app.Paused = *s.Paused
	}
	if s.Mode != nil {
		if app.Testing = *s.Mode == Test; !app.Testing && *s.Mode != Live {
			return input.Invalidf("mode: %s is neither live nor test", input.Excerpt(string(*s.Mode)))
		}
	}
	if s.AllowTo != nil {
		app.AllowTo, err = parseAllowTo(*s.AllowTo)
	}
	return err
}

// parseAllowTo returns addresses in their envelope form and domains in punycode, all in lower case.
func parseAllowTo(entries []string) (allowed []string, err error) {
	if len(entries) > maxAllowTo {
		return nil, input.TooMany("allow_to", maxAllowTo)
	}
	for i, entry := range entries {
		entry = strings.TrimSpace(entry)
		parsed, ok := mail.ParseDomain(strings.TrimPrefix(entry, "@"))
		if address, err := mail.ParseAddress(entry); err == nil && !strings.HasPrefix(address.Spec, "*@") {
			parsed, ok = strings.ToLower(address.Spec), true
		}
		if !ok {
			return nil, input.Invalidf("allow_to[%d]: %s is neither an address nor a domain such as example.org", i, input.Excerpt(entry))
		}
		if !slices.Contains(allowed, parsed) {
			allowed = append(allowed, parsed)
		}
	}
	return allowed, nil
}

// summary names the changes for the audit trail, which holds no address.
func (s Settings) summary() string {
	var changes strings.Builder
	note := func(name, value string) { changes.WriteString(" " + name + "=" + value) }
	if s.Rate != nil {
		note("rate", cmp.Or(strings.TrimSpace(*s.Rate), "none"))
	}
	if s.DailyLimit != nil {
		note("daily_limit", strconv.Itoa(*s.DailyLimit))
	}
	if s.Paused != nil {
		note("paused", strconv.FormatBool(*s.Paused))
	}
	if s.Mode != nil {
		note("mode", string(*s.Mode))
	}
	if s.AllowTo != nil {
		note("allow_to", fmt.Sprintf("(%d)", len(*s.AllowTo)))
	}
	return changes.String()
}
