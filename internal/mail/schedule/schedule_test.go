package schedule

import (
	"errors"
	"strings"
	"testing"
	"time"

	"mailq/internal/input"
)

var now = time.Date(2030, 5, 6, 7, 8, 9, 0, time.UTC)

func TestScheduleTakesTimesAndDelays(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"in 1 min": time.Minute, "In 10 Minutes": 10 * time.Minute, "in 1.5 hours": 90 * time.Minute,
		"in 1h30m": 90 * time.Minute, "in 2d": 48 * time.Hour, "2030-05-06T10:08:09+02:00": time.Hour,
		"2030-05-06T07:08:10.000Z": time.Second, "2030-05-06 08:08:09+00": time.Hour, "2020-01-01T00:00:00Z": 0,
		"in an hour": time.Hour, "in a week": 7 * oneDay, "in half an hour": 30 * time.Minute,
		"in 1 hour 30 minutes": 90 * time.Minute, "in an hour and 5 mins": 65 * time.Minute, "in 2d12h": 60 * time.Hour,
		"in 1 day, 2 hours, and a minute": 26*time.Hour + time.Minute,
	} {
		if at, err := Parse(text, now); err != nil || at.Sub(now) != want {
			t.Errorf("%s: got %v, %v; want %v later", text, at, err, want)
		}
	}
	for _, text := range []string{
		"", "tomorrow", "2030-05-07", "2030-05-07T09:00:00", "in 5", "in 1 month", "in -5m", "1904281689",
		"in 400 days", "in 99999999999999999999 weeks", "2032-01-01T00:00:00Z",
		"in 1 hour 30", "in 1 hour and", "in 1 hour,", "in 1 hour 2 hours", "in an hour and a half", "in 1,5 hours", "in 1 year 1 day", "in 50 weeks 20 days",
		"in a 5 min", "in a while", "tomorrow at 9", "tomorrow at 13pm", "today at 24:00", "Friday at 9:60am", "today at 9am tomorrow",
		"Friday at 3pm IST", "Friday at 3pm Local", "Friday at 3pm Mars/Olympus", "Friday at 3pm ET please", "yesterday at 9am", "ſun at 9am",
	} {
		_, err := Parse(text, now)
		if refusal, ok := errors.AsType[*input.Error](err); !ok || refusal.Kind != input.Invalid || !strings.HasPrefix(refusal.Message, "scheduled_at") {
			t.Errorf("%s: got %v, want a refusal", text, err)
		}
	}
}

func TestScheduleTakesADayAndHour(t *testing.T) {
	const monday, beforeTheClocksChange = "2030-05-06T07:08:09Z", "2030-03-09T20:00:00Z"
	for _, test := range []struct{ now, text, want string }{
		{monday, "tomorrow at 9am", "2030-05-07T09:00:00Z"},
		{monday, "9:30 PM  tomorrow", "2030-05-07T21:30:00Z"},
		{monday, "tomorrow at 12am", "2030-05-07T00:00:00Z"},
		{monday, "today at noon", "2030-05-06T12:00:00Z"},
		{monday, "today at 6am", monday},
		{monday, "at 6am", "2030-05-07T06:00:00Z"},
		{monday, "Friday at 3pm ET", "2030-05-10T19:00:00Z"},
		{monday, "fri, 3pm est", "2030-05-10T20:00:00Z"},
		{monday, "Monday at 8am", "2030-05-06T08:00:00Z"},
		{monday, "Monday at 7am", "2030-05-13T07:00:00Z"},
		{monday, "next Friday at 15:30 Europe/Berlin", "2030-05-17T13:30:00Z"},
		{monday, "on Sunday at 9am +05:30", "2030-05-12T03:30:00Z"},
		{monday, "tomorrow at 9am Pacific/Honolulu", "2030-05-06T19:00:00Z"}, // where it is still Sunday
		{beforeTheClocksChange, "tomorrow at 9am PT", "2030-03-10T16:00:00Z"},
		{beforeTheClocksChange, "tomorrow at 2:30am ET", "2030-03-10T07:30:00Z"},
		{beforeTheClocksChange, "tomorrow at 12am America/Havana", "2030-03-10T05:00:00Z"},
		{"2030-03-30T12:00:00Z", "tomorrow at 2:30am CET", "2030-03-31T01:30:00Z"},
		{beforeTheClocksChange, "next Tuesday at 9am UTC-03", "2030-03-12T12:00:00Z"},
		{beforeTheClocksChange, "Thursday at 9am CET", "2030-03-14T08:00:00Z"},
	} {
		now, _ := time.Parse(time.RFC3339, test.now)
		if at, err := Parse(test.text, now); err != nil || at.UTC().Format(time.RFC3339) != test.want {
			t.Errorf("%s: got %v, %v; want %s", test.text, at.UTC(), err, test.want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"next Friday at 3:15 pm America/Lima", "noon sat UTC+02", "in half a day", "2030-05-06 08:08:09+00"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if at, err := Parse(text, now); err == nil && (at.Before(now) || at.Sub(now) > oneYear) {
			t.Fatalf("%q is read as %v", text, at)
		}
	})
}
