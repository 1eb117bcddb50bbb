//go:build linux

package main

import (
	"cmp"
	"fmt"
	"math"
)

// A target bounds the ratio of one entrant's median to another median, or to a fixed value.
type target struct {
	entrant string
	metric  metric
	below   bool // the ratio must be under factor; otherwise at least factor
	factor  float64

	// What the figure is compared with: a fixed value, or else another entrant's or another metric's figure.
	value       float64
	otherName   string
	otherMetric metric
}

// outruns asks for factor times the other entrant's rate.
func outruns(entrant string, factor float64, other string) target {
	return target{entrant: entrant, metric: rate, factor: factor, otherName: other}
}

// nearsLimit asks mailq for a share of the rate that the round trip allows to so many senders.
func nearsLimit(share float64, senders, roundTrips int) target {
	limit := float64(senders) / (float64(roundTrips) * distantRelay.Seconds())
	return target{entrant: "mailq", metric: rate, factor: share, value: limit}
}

// under asks that a figure of mailq stays below value.
func under(m metric, value float64) target {
	return target{entrant: "mailq", metric: m, below: true, factor: 1, value: value}
}

func (t target) String() string {
	relation, base := "≥", number(t.value)
	if t.below {
		relation = "<"
	}
	if t.value == 0 {
		base = cmp.Or(t.otherName, string(t.otherMetric))
	}
	if t.factor != 1 {
		base = fmt.Sprintf("%g × %s", t.factor, base)
	}
	return fmt.Sprintf("%s: %s %s %s", t.entrant, t.metric, relation, base)
}

// judge returns the figure, its ratio and the verdict. An entrant that lost mail misses every target.
func (t target) judge(results map[string]figures) (figure, ratio float64, verdict string) {
	figure, base := results[t.entrant][t.metric].median(), t.value
	if base == 0 {
		base = results[cmp.Or(t.otherName, t.entrant)][cmp.Or(t.otherMetric, t.metric)].median()
	}
	switch ratio = figure / base; {
	case math.IsNaN(ratio):
		return figure, ratio, "not measured"
	case results[t.entrant][lost].sum() > 0:
		return figure, ratio, "**missed**: mail was lost"
	case (ratio < t.factor) == t.below:
		return figure, ratio, "met"
	default:
		return figure, ratio, "**missed**"
	}
}
