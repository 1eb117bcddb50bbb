package queue

import (
	"cmp"
	"context"
)

// Erase deletes all mail to an address, with its history and the jobs that came of it, and returns how much mail that was.
// It blanks the address wherever else it is stored.
func (q *EmailQueue) Erase(ctx context.Context, address string) (int, error) {
	ctx = context.WithoutCancel(ctx) // on a large database it outlasts many a caller's patience
	// Renewing the leases tells the senders which of their jobs are gone. That comes before the long search, and
	// after a failure too.
	erased, err := q.store.DeleteMailTo(ctx, address)
	if err = cmp.Or(err, q.leases.Renew()); err == nil {
		var more int
		more, err = q.store.Erase(ctx, address)
		erased, err = erased+more, cmp.Or(err, q.leases.Renew())
	}
	for _, o := range q.everyOutlet() {
		o.breaker.Forget(address)
		o.breakerChanged()
	}
	return erased, err
}

// UnsentNaming returns the mail to others that still names an erased address.
func (q *EmailQueue) UnsentNaming(ctx context.Context, address string) ([]ID, error) {
	return q.store.UnsentNaming(ctx, address)
}
