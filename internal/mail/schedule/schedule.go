// Package schedule reads when a message is to go, and for how long it is worth sending.
package schedule

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	"mailq/internal/input"
)

const (
	oneDay  = 24 * time.Hour
	oneYear = 366 * oneDay
	maxText = 100
)

// Parse reads an RFC 3339 time, a delay such as "in 10 minutes", or words such as "Friday at 3pm ET". A time that has
// passed gives now.
func Parse(text string, now time.Time) (time.Time, error) {
	at, ok := parseMoment(strings.TrimSpace(text), now)
	switch {
	case !ok:
		return time.Time{}, input.Invalidf(`scheduled_at: %s is not a time with its zone, such as "2030-01-31T09:00:00Z", `+
			`a delay, such as "in 10 minutes", or a day and hour, such as "tomorrow at 9am" or "Friday at 3pm ET"`, input.Excerpt(text))
	case at.Sub(now) > oneYear:
		return time.Time{}, input.Invalidf("scheduled_at: %s is more than a year ahead", input.Excerpt(text))
	case at.Before(now):
		return now, nil
	}
	return at, nil
}

func parseMoment(text string, now time.Time) (time.Time, bool) {
	if len(text) > maxText {
		return time.Time{}, false
	}
	if delay, ok := strings.CutPrefix(strings.ToLower(text), "in "); ok {
		span, ok := parseDelay(delay)
		return now.Add(span), ok
	}
	// Databases and date libraries also write a space for the T, and shorter zones.
	stamp := strings.ToUpper(strings.Replace(text, " ", "T", 1))
	if at, ok := parseAny(stamp, time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05Z07", "2006-01-02T15:04Z07:00"); ok {
		return at, true
	}
	return parseWords(text, now)
}

var countsInWords = strings.NewReplacer(" half an ", " 0.5 ", " half a ", " 0.5 ", " an ", " 1 ", " a ", " 1 ")

// parseDelay is parseSpan that also reads "an hour" and "half an hour".
func parseDelay(text string) (time.Duration, bool) {
	return parseSpan(countsInWords.Replace(" " + text))
}

// spanTerm is a count and its unit, with what joins it to the next.
var spanTerm = regexp.MustCompile(`^([\d.]+)\s*([a-z]+)(,?\s+and\s+|,?\s*)`)

// parseSpan reads "1h30m", "2d" or "1 hour and 30 minutes". Larger units must come first.
func parseSpan(text string) (time.Duration, bool) {
	text = strings.ToLower(strings.TrimSpace(text))
	if span, err := time.ParseDuration(text); err == nil {
		return span, span >= 0
	}
	total, previous := 0.0, oneYear
	for {
		term := spanTerm.FindStringSubmatch(text)
		if term == nil {
			return 0, false
		}
		count, err := strconv.ParseFloat(term[1], 64)
		unit := unitNamed(term[2])
		if err != nil || unit == 0 || unit >= previous {
			return 0, false
		}
		total, previous = total+count*float64(unit), unit
		if text = text[len(term[0]):]; text == "" {
			// Capped against overflow, at a length that every caller refuses.
			return time.Duration(min(total, float64(2*oneYear))), term[3] == ""
		}
	}
}

// unitNamed is 0 for an unknown name. Months and years have no one length, so they are unknown too.
func unitNamed(name string) time.Duration {
	switch name {
	case "s", "sec", "secs", "second", "seconds":
		return time.Second
	case "m", "min", "mins", "minute", "minutes":
		return time.Minute
	case "h", "hr", "hrs", "hour", "hours":
		return time.Hour
	case "d", "day", "days":
		return oneDay
	case "w", "week", "weeks":
		return 7 * oneDay
	}
	return 0
}

// ParseExpiry reads an expires_in value. No text means no expiry, which is 0.
func ParseExpiry(text string) (time.Duration, error) {
	if text == "" {
		return 0, nil
	}
	span, ok := parseSpan(text)
	if !ok || span <= 0 || span > oneYear {
		return 0, input.Invalidf(`expires_in: %s is not a duration such as "10m", above zero and up to a year`, input.Excerpt(text))
	}
	return span, nil
}
