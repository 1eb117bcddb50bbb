package queue_test

import (
	"testing"
	"testing/synctest"

	"mailq/internal/queue"
	"mailq/internal/testenv/smtptest"
)

func TestMailGoesAfterAPauseDuringWhichTheQueueEmptied(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, plan{relays: []relayPlan{{Options: smtptest.Options{InMemory: true}}}})
		check(r.Pause())
		check(r.run().Cancel(t.Context(), r.send("Canceled", ana)))
		synctest.Wait()
		check(r.Resume())
		synctest.Wait()
		id := r.send("Later", ana)
		synctest.Wait()
		equal(t, "the status", r.record(id).Status, queue.Sent)
	})
}
