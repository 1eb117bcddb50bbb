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
	} {
		if at, err := Parse(text, now); err != nil || at.Sub(now) != want {
			t.Errorf("%s: got %v, %v; want %v later", text, at, err, want)
		}
	}
	for _, text := range []string{
		"", "tomorrow", "2030-05-07", "2030-05-07T09:00:00", "in 5", "in 1 month", "in -5m", "1904281689",
		"in 400 days", "in 99999999999999999999 weeks", "2032-01-01T00:00:00Z",
	} {
		_, err := Parse(text, now)
		if refusal, ok := errors.AsType[*input.Error](err); !ok || refusal.Kind != input.Invalid || !strings.HasPrefix(refusal.Message, "scheduled_at") {
			t.Errorf("%s: got %v, want a refusal", text, err)
		}
	}
}
