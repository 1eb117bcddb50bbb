//go:build linux

package main

import (
	"bytes"
	"context"
	"fmt"
	"mime/multipart"
	"net/http"
	"time"
)

const importRate metric = "suppressions imported/s"

func suppressionCases() (cases []benchCase) {
	for _, none := range []entrant{mailq(40_000), mailqPG(20_000)} {
		million := none.with("1,000,000 suppressions", func(p *plan) { p.suppressions = 1_000_000 })
		cases = append(cases, benchCase{
			name: "suppressions-" + none.name, about: "sending with a million suppressions beside none, 2 KB",
			plan: plan{payload: payload{size: 2 * kb}}, scenario: (*trial).floodPastSuppressions,
			entrants: []entrant{none, million},
			targets: []target{
				outruns(million.label(), 0.95, none.name),
				{entrant: million.label(), metric: cpuCost, below: true, factor: 1.05, otherName: none.name},
			},
		})
	}
	return cases
}

// floodPastSuppressions imports addresses that are none of the recipients', and then floods.
func (t *trial) floodPastSuppressions(ctx context.Context) error {
	const perFile = 100_000
	began, total := time.Now(), t.suppressions
	for first := 0; first < total; first += perFile {
		var upload bytes.Buffer
		form := multipart.NewWriter(&upload)
		file, _ := form.CreateFormFile("file", "suppressions.csv") // writes to memory cannot fail
		_, _ = fmt.Fprintln(file, "email")
		for n := first; n < min(first+perFile, total); n++ {
			_, _ = fmt.Fprintf(file, "gone%d@example.net\n", n)
		}
		_ = form.Close()
		if _, err := t.api.call(ctx, http.MethodPost, "/suppressions/import", form.FormDataContentType(), &upload); err != nil {
			return err
		}
	}
	if total > 0 {
		t.figures.add(importRate, float64(total)/time.Since(began).Seconds())
	}
	// A node reads new suppressions into its filter at its next claim. That is done once, so it is not timed.
	if err := t.deliver(ctx, figures{}, load{payload: t.payload, messages: max(t.count/4, 1)}); err != nil {
		return err
	}
	return t.flood(ctx)
}
