//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
)

// compare runs the cases and prints the report. A failure ends only that entrant's part in that case.
func (b *bench) compare(ctx context.Context, cases []benchCase) error {
	roundTrip, err := measureRoundTrip(ctx, distantRelay)
	if err != nil {
		return err
	}
	fmt.Printf("Rounds: %d. Scale: %g. %d senders and %d clients. The sink's %s round trip measures %.2f ms.\n\n",
		b.rounds, b.scale, defaultSenders, defaultClients, distantRelay, roundTrip)
	var r report
	var problems []error
	for _, c := range cases {
		if ctx.Err() != nil {
			break
		}
		results, err := b.runCase(ctx, c)
		r.add(c, results)
		problems = append(problems, err)
	}
	r.print()
	return errors.Join(append(problems, context.Cause(ctx))...)
}

// runCase interleaves the entrants, so that a slow spell of the machine falls on them alike.
func (b *bench) runCase(ctx context.Context, c benchCase) (results map[string]figures, problems error) {
	results = map[string]figures{}
	out := map[string]bool{}
	for round := range b.rounds {
		for _, e := range c.entrants {
			label, began := e.label(), time.Now()
			if out[label] || e.single && round > 0 || !b.admits(e) {
				continue
			}
			f, err := b.runEntrant(ctx, c, e)
			if ctx.Err() != nil {
				return results, problems
			}
			if err != nil {
				out[label] = true
				delete(results, label)
				problems = errors.Join(problems, announceFailure(c.name+", "+label, err))
				continue
			}
			progress("%s, %s, round %d: %s messages/s, %.1f s in all", c.name, label, round+1, f[rate], time.Since(began).Seconds())
			if missing := f[lost].sum(); missing > 0 {
				problems = errors.Join(problems, fmt.Errorf("%s, %s: %.0f lost", c.name, label, missing))
			}
			if results[label] == nil {
				results[label] = figures{}
			}
			for m, values := range f {
				results[label].add(m, values...)
			}
		}
	}
	return results, problems
}

// announceFailure prints why a trial gave no figures, and returns a line for the summary unless it was a skip.
func announceFailure(trial string, err error) error {
	if reason, ok := errors.AsType[skipped](err); ok {
		fmt.Printf("Skipped %s: %s.\n\n", trial, reason)
		return nil
	}
	progress("%s failed: %v\n", trial, err)
	summary, _, _ := strings.Cut(err.Error(), "\n")
	return fmt.Errorf("%s failed: %s", trial, summary)
}

func (b *bench) runEntrant(ctx context.Context, c benchCase, e entrant) (figures, error) {
	t := &trial{plan: c.plan, bench: b, count: b.scaled(e.count), repeats: 1, figures: figures{}}
	if e.vary != nil {
		e.vary(&t.plan)
	}
	if e.single {
		t.repeats = b.rounds
	}
	// A profile is named CASE for the plain mailq, and CASE-pg or CASE-VARIANT for the others.
	t.profile = b.profilePath(c.name + strings.ReplaceAll(strings.TrimPrefix(e.label(), "mailq"), " ", "-"))
	play := (*trial).flood
	if e.scenario != nil {
		play = e.scenario
	} else if c.scenario != nil {
		play = c.scenario
	}
	return t.figures, t.run(ctx, e.contender, play, trialLimit)
}
