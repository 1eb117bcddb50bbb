package store

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"
)

var (
	// ErrFull means that the queue has no room under its limit.
	ErrFull = errors.New("the queue is full")
	// ErrDailyLimit is what every DailyLimitError is.
	ErrDailyLimit = errors.New("the app has reached its daily limit")
)

// A DailyLimitError refuses mail that would take its app past its daily limit.
type DailyLimitError struct {
	Limit, Left int
	ResetsIn    time.Duration
}

func (e *DailyLimitError) Error() string {
	left := "none is"
	if e.Left > 0 {
		left = fmt.Sprintf("only %d more can be", e.Left)
	}
	return fmt.Sprintf("this app's daily limit is %d, so %s accepted before 00:00 UTC", e.Limit, left)
}

func (e *DailyLimitError) Unwrap() error { return ErrDailyLimit }

// Limits say when an Acceptance is refused. Zero fields are no limit.
type Limits struct {
	Limit int // the most unsent jobs that the lane may then hold
	// Shares is divided equally among the apps that have unsent mail. One that holds less than its part may pass Limit.
	Shares     int
	DailyLimit int // the most mail that the app may then have had accepted since midnight, UTC
}

// A holding is an app's unsent mail.
type holding struct{ unsent, unsentBytes int }

// A limiter judges the accepts of one commit. It reads what is committed once, and adds what the commit has counted.
type limiter struct {
	tx       *txn
	unsent   map[Lane]int
	today    map[string]int
	holdings map[string]holding // nil until an accept finds no room
}

func (tx *txn) newLimiter(accepts []*accepting) (*limiter, error) {
	l := &limiter{tx: tx, unsent: map[Lane]int{}, today: map[string]int{}}
	for _, a := range accepts {
		if a.DailyLimit > 0 && len(a.Drafts) > 0 {
			l.today[a.Drafts[0].Owner] = 0
		}
	}
	// Nodes take turns at an app's count, and lock in one order.
	for _, app := range slices.Sorted(maps.Keys(l.today)) {
		if tx.store.Shared() {
			if _, err := tx.lockRegister(appRegister + app); err != nil {
				return nil, err
			}
		}
		var count int
		midnight := tx.now.Truncate(day)
		err := tx.query(`SELECT coalesce(sum(accepted), 0) FROM tallies WHERE `+ofOneApp, app, minuteOf(midnight), minuteOf(midnight.Add(day))).one(&count)
		if l.today[app] = count; err != nil {
			return nil, err
		}
	}
	return l, nil
}

func (l *limiter) check(a *accepting) (refusal, err error) {
	if len(a.Drafts) == 0 {
		return nil, nil
	}
	tx, lane, app := l.tx, a.Drafts[0].Lane, a.Drafts[0].Owner
	left := a.DailyLimit - l.today[app] - tx.tallies[tx.thisHour(app)].accepted
	if a.DailyLimit > 0 && len(a.Drafts) > left {
		return &DailyLimitError{a.DailyLimit, max(left, 0), tx.now.Truncate(day).Add(day).Sub(tx.now)}, nil
	}
	if a.Limit == 0 {
		return nil, nil
	}
	if _, known := l.unsent[lane]; !known {
		totals, err := readTotals(tx.query(totalsQuery, string(lane)))
		if l.unsent[lane] = totals.Unsent; err != nil {
			return nil, err
		}
	}
	if l.unsent[lane]+tx.tallies[tallyKey{scope: string(lane)}].Unsent+len(a.Drafts) <= a.Limit {
		return nil, nil
	}
	own, _, apps, err := l.shareOf(app)
	if apps > 1 && own.unsent*apps < a.Shares && own.unsent+len(a.Drafts) <= a.Limit {
		return nil, err
	}
	return ErrFull, err
}

// checkSpace lets ordinary mail use half of the space that is kept for high mail, if its app then holds less than half
// of an equal share of the unsent bytes. So the app that filled the disk is refused first.
func (l *limiter) checkSpace(a *accepting, space *gauge) (refusal, err error) {
	n := a.need()
	if space.fits(n) {
		return nil, nil
	}
	if n.rung != OrdinaryMail || len(a.Drafts) == 0 || a.Drafts[0].Lane != Mail {
		return ErrDiskFull, nil
	}
	for _, s := range space.spaces() {
		halfway := n
		halfway.rung, halfway.files = HighMail, n.files+OrdinaryMail.margin(s.Size)/2
		if !s.fits(halfway, recordSize+space.outcomeSize) {
			return ErrDiskFull, nil
		}
	}
	own, bytes, apps, err := l.shareOf(a.Drafts[0].Owner)
	if 2*apps*(own.unsentBytes+int(n.bytes+n.files)) < bytes {
		return nil, err
	}
	return ErrDiskFull, err
}

// shareOf returns what an app holds, the bytes that all hold, and how many apps hold any, always counting this one.
func (l *limiter) shareOf(app string) (own holding, bytes, apps int, err error) {
	if l.holdings == nil {
		if l.holdings, err = readHoldings(l.tx.query); err != nil {
			return own, 0, 0, err
		}
	}
	all := maps.Clone(l.holdings)
	for key, counted := range l.tx.tallies {
		if key == (tallyKey{owner: key.owner}) {
			all[key.owner] = holding{all[key.owner].unsent + counted.Unsent, all[key.owner].unsentBytes + counted.unsentBytes}
		}
	}
	apps = 1
	for other, held := range all {
		if bytes += held.unsentBytes; held.unsent > 0 && other != app {
			apps++
		}
	}
	return all[app], bytes, apps, nil
}

// readHoldings returns the unsent mail of each app that has any.
func readHoldings(query queryFunc) (map[string]holding, error) {
	holdings := map[string]holding{}
	found := query(`SELECT owner, sum(unsent), sum(unsent_bytes) FROM tallies WHERE scope = '' AND minute = 0 GROUP BY owner HAVING sum(unsent) > 0`)
	return holdings, found.each(func(scan scanner) error {
		var app string
		var t holding
		err := scan(&app, &t.unsent, &t.unsentBytes)
		holdings[app] = t
		return err
	})
}
