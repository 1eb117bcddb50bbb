// Package schedule reads when a message is to go, and for how long it is worth sending.
package schedule

import (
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

// parseDelay is parseSpan that also reads "an hour" and "half an hour".
func parseDelay(text string) (time.Duration, bool) {
	for words, count := range map[string]string{"a ": "1", "an ": "1", "half a ": "0.5", "half an ": "0.5"} {
		if unit, ok := strings.CutPrefix(text, words); ok && !strings.ContainsAny(unit, "0123456789") {
			return parseSpan(count + unit)
		}
	}
	return parseSpan(text)
}

// parseSpan reads "1h30m", "2d" or "10 minutes". Months and years have no one length, so they are not read.
func parseSpan(text string) (time.Duration, bool) {
	text = strings.ToLower(strings.TrimSpace(text))
	if span, err := time.ParseDuration(text); err == nil {
		return span, span >= 0
	}
	unitName := strings.TrimLeft(text, "0123456789.")
	count, err := strconv.ParseFloat(strings.TrimSuffix(text, unitName), 64)
	var unit time.Duration
	switch strings.TrimSpace(unitName) {
	case "s", "sec", "secs", "second", "seconds":
		unit = time.Second
	case "m", "min", "mins", "minute", "minutes":
		unit = time.Minute
	case "h", "hr", "hrs", "hour", "hours":
		unit = time.Hour
	case "d", "day", "days":
		unit = oneDay
	case "w", "week", "weeks":
		unit = 7 * oneDay
	}
	// Capped against overflow, at a length that every caller refuses.
	return time.Duration(min(count*float64(unit), float64(2*oneYear))), err == nil && unit != 0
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
