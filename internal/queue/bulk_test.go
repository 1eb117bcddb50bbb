package queue_test

import (
	"testing"
	"time"

	"mailq/internal/mail"
	"mailq/internal/queue"
)

func TestBulkMailBehindALowRateDoesNotExpireButInAnOutageItDoes(t *testing.T) {
	const maxAge = 2 * time.Hour
	onFakeClock(t, plan{Config: queue.Config{MaxAge: maxAge, RetryMin: time.Hour}}, func(t *testing.T, r *rig) {
		r.SetPolicies(map[string]queue.Policy{"slow": {Rate: queue.Rate{Count: 4, Per: time.Hour}}})
		enqueue := func(n int) (ids []queue.ID) {
			for range n {
				draft := r.draft(mail.Email{Subject: "news"})
				draft.Owner, draft.Bulk = "slow", 1
				ids = append(ids, r.enqueue(draft)...)
			}
			return ids
		}
		r.run()
		ids := enqueue(16)
		time.Sleep(3 * maxAge)
		r.awaitSent(ids...)

		r.server.Down()
		ids = enqueue(1)
		time.Sleep(2 * maxAge)
		r.awaitDead(ids[0], queue.Expired)
	})
}
