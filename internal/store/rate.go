package store

import "time"

// A Rate is a limit that all nodes share. The zero Rate is no limit.
type Rate struct {
	Name          string
	PerRecipient  time.Duration
	Recipients    func(*JobRow) int // how many a job's next send is to
	MaxRecipients int               // what that is at most
}

// rateSlack lets a late claim catch up, so that timers need not be exact to reach the full rate.
const rateSlack = 10 * time.Millisecond

// ration returns the first jobs that the rate allows now, and takes their share of it.
func (tx *txn) ration(jobs []*JobRow, rate Rate) (allowed []*JobRow, wait time.Duration, err error) {
	if rate.PerRecipient == 0 || len(jobs) == 0 {
		return jobs, 0, nil
	}
	var next time.Time
	name := "rate of " + rate.Name
	err = tx.query(`INSERT INTO registers (name, value) VALUES (?, 0)
		ON CONFLICT (name) DO UPDATE SET value = registers.value RETURNING value`, name).one(asTime(&next))
	if err != nil {
		return nil, 0, err
	}
	if next.Sub(tx.now)/rate.PerRecipient > time.Duration(rate.MaxRecipients) {
		next = tx.now // no job books that far ahead, so the clock has gone back
	}
	next = later(next, tx.now.Add(-rateSlack))
	for _, job := range jobs {
		if next.After(tx.now) {
			break
		}
		allowed, next = append(allowed, job), next.Add(time.Duration(rate.Recipients(job))*rate.PerRecipient)
	}
	_, err = tx.exec(`UPDATE registers SET value = ? WHERE name = ?`, micros(next), name)
	return allowed, next.Sub(tx.now), err
}
