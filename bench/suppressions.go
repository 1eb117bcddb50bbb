//go:build linux

package main

import (
	"context"
	"fmt"
	"time"
)

const importRate metric = "suppressions imported/s"

func suppressionCases() (cases []benchCase) {
	for _, none := range []entrant{mailq(40_000), mailqPG(20_000)} {
		million := none.with("1,000,000 suppressions", func(p *plan) { p.suppressions = 1_000_000 })
		cases = append(cases, benchCase{
			name: "suppressions-" + none.name, about: "sending with a million suppressions beside none, 2 KB",
			plan: plan{payload: payload{size: 2 * kb}}, scenario: (*trial).warmFlood,
			entrants: []entrant{none, million},
			targets: []target{
				outruns(million.label(), 0.95, none.name),
				{entrant: million.label(), metric: cpuCost, below: true, factor: 1.05, otherName: none.name},
			},
		})
	}
	return cases
}

// importSuppressions adds addresses that are none of the recipients'.
func (t *trial) importSuppressions(ctx context.Context) error {
	const perFile = 100_000
	if t.suppressions == 0 {
		return nil
	}
	began, total := time.Now(), t.bench.scaled(t.suppressions)
	for first := 0; first < total; first += perFile {
		list := []byte("email\n")
		for n := first; n < min(first+perFile, total); n++ {
			list = fmt.Appendf(list, "gone%d@example.net\n", n)
		}
		if _, err := t.api.upload(ctx, "/suppressions/import", newUpload("suppressions.csv", list, nil)); err != nil {
			return err
		}
	}
	t.figures.add(importRate, float64(total)/time.Since(began).Seconds())
	return nil
}
