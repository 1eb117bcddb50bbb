package store

import (
	"maps"
	"slices"
	"strconv"
	"time"
)

// A Rate is a limit that all nodes share. The zero Rate is no limit.
type Rate struct {
	Name          string
	PerRecipient  time.Duration
	Recipients    func(*JobRow) int // how many a job's next send is to
	MaxRecipients int               // what that is at most
}

// rateSlack lets a late claim catch up, so that timers need not be exact to reach the full rate.
const rateSlack = 10 * time.Millisecond

// appRegister starts the names of the registers that are an app's. Each is a time, and is swept once that has passed.
const appRegister = "app "

// An allowance is when a rate next lets a job go. The zero one always does.
type allowance struct {
	spacing       time.Duration
	maxRecipients int
	next          time.Time
	used          bool
}

// allowances are by the names of their registers.
type allowances map[string]*allowance

// of returns the allowances of a demand's outlet and app. The name of an app's register includes its rate, so that a
// changed rate starts afresh.
func (all allowances) of(d Demand) (outlet, app *allowance) {
	named := func(spacing time.Duration, name func() string) *allowance {
		if spacing == 0 {
			return &allowance{}
		}
		if all[name()] == nil {
			all[name()] = &allowance{spacing: spacing, maxRecipients: max(d.Rate.MaxRecipients, d.AppMaxRecipients)}
		}
		return all[name()]
	}
	return named(d.Rate.PerRecipient, func() string { return "rate of " + d.Rate.Name }),
		named(d.AppSpacing, func() string { return appRegister + d.Owner + " every " + strconv.FormatInt(int64(d.AppSpacing), 10) })
}

// lockAllowances locks and reads the demands' rates. Every node locks in the same order, so that two cannot deadlock.
func (tx *txn) lockAllowances(demands []Demand) (allowances, error) {
	all := allowances{}
	for _, d := range demands {
		all.of(d)
	}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		a := all[name]
		next, err := tx.lockRegister(name)
		if err != nil {
			return nil, err
		}
		if next.Sub(tx.now)/a.spacing > time.Duration(a.maxRecipients) {
			next, a.used = tx.now, true // no job books that far ahead, so the clock has gone back
		}
		a.next = later(next, tx.now.Add(-rateSlack))
	}
	return all, nil
}

func (tx *txn) lockRegister(name string) (value time.Time, err error) {
	err = tx.query(`INSERT INTO registers (name, value) VALUES (?, 0)
		ON CONFLICT (name) DO UPDATE SET value = registers.value RETURNING value`, name).one(asTime(&value))
	return value, err
}

func (tx *txn) saveAllowances(all allowances) error {
	for name, a := range all {
		if a.used {
			if _, err := tx.exec(`UPDATE registers SET value = ? WHERE name = ?`, micros(a.next), name); err != nil {
				return err
			}
		}
	}
	return nil
}

func (a *allowance) wait(now time.Time) time.Duration { return max(a.next.Sub(now), 0) }

// ration returns the first jobs that every allowance lets go now, and charges each allowance for them.
func (tx *txn) ration(jobs []*JobRow, recipients func(*JobRow) int, limits ...*allowance) []*JobRow {
	for i, job := range jobs {
		if slices.ContainsFunc(limits, func(a *allowance) bool { return a.wait(tx.now) > 0 }) {
			return jobs[:i]
		}
		for _, a := range limits {
			if a.spacing > 0 {
				a.next, a.used = a.next.Add(time.Duration(recipients(job))*a.spacing), true
			}
		}
	}
	return jobs
}
