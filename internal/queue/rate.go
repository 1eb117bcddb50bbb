package queue

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"time"
)

// A Rate is so many recipients in a second, minute, hour or day. The zero Rate is no limit.
type Rate struct {
	Count float64
	Per   time.Duration
}

var rateUnits = map[string]time.Duration{"s": time.Second, "m": time.Minute, "h": time.Hour, "d": 24 * time.Hour}

// ParseRate reads a rate such as 14/s. Its error continues a sentence that names the text.
func ParseRate(text string) (Rate, error) {
	amount, unit, _ := strings.Cut(text, "/")
	count, err := strconv.ParseFloat(strings.TrimSpace(amount), 64)
	per := rateUnits[strings.TrimSpace(unit)]
	if err != nil || per == 0 || math.IsNaN(count) || count < 0.001 || count > 1e9 {
		return Rate{}, errors.New("is not a rate such as 14/s, 30/m or 500/h")
	}
	return Rate{count, per}, nil
}

// String is what ParseRate reads, or empty for no limit.
func (r Rate) String() string {
	for unit, per := range rateUnits {
		if per == r.Per {
			return strconv.FormatFloat(r.Count, 'f', -1, 64) + "/" + unit
		}
	}
	return ""
}

// Spacing is the time from one recipient to the next, or zero for no limit.
func (r Rate) Spacing() time.Duration {
	if r.Count == 0 {
		return 0
	}
	return time.Duration(float64(r.Per) / r.Count)
}
