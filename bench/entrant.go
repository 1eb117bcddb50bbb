//go:build linux

package main

import (
	"context"
	"strings"
)

// A contender is a server under test.
type contender struct {
	name  string
	start func(context.Context, *trial) error
}

// An entrant is a contender's part in a case.
type entrant struct {
	contender
	count    int // messages in a trial, sized to the contender's speed
	variant  string
	vary     func(*plan)
	scenario scenario // in place of the case's
	single   bool     // see once
}

func mailq(count int) entrant      { return enter("mailq", startMailqOnSQLite, count) }
func mailqPG(count int) entrant    { return enter("mailq-pg", startMailqOnPostgres, count) }
func postfix(count int) entrant    { return enter("postfix", startPostfix, count) }
func memoryOnly(count int) entrant { return enter("baseline", startBaseline, count) }

func enter(name string, start func(context.Context, *trial) error, count int) entrant {
	return entrant{contender: contender{name, start}, count: count}
}

func (e entrant) label() string { return strings.TrimSpace(e.name + " " + e.variant) }

// with returns a variant of the entrant, under changed conditions if vary is not nil.
func (e entrant) with(variant string, vary func(*plan)) entrant {
	e.variant, e.vary = variant, vary
	return e
}

// playing gives the entrant a scenario of its own.
func (e entrant) playing(s scenario) entrant {
	e.scenario = s
	return e
}

// once is for an entrant that is too slow to set up for each round. It gets one trial, whose scenario may repeat its timings.
func (e entrant) once() entrant {
	e.single = true
	return e
}
