package schedule

import (
	"math"
	"strconv"
	"strings"
	"time"
)

// RateExamples is for messages about a rate that ParseRate refused.
const RateExamples = "a rate such as 14/s, 30/m or 500/h"

// ParseRate reads a rate such as "14/s", and returns the time from one event to the next.
func ParseRate(text string) (spacing time.Duration, ok bool) {
	amount, unit, _ := strings.Cut(text, "/")
	n, err := strconv.ParseFloat(strings.TrimSpace(amount), 64)
	per := map[string]time.Duration{"s": time.Second, "m": time.Minute, "h": time.Hour, "d": oneDay}[strings.TrimSpace(unit)]
	if err != nil || per == 0 || math.IsNaN(n) || n < 0.001 || n > 1e9 {
		return 0, false
	}
	return time.Duration(float64(per) / n), true
}
