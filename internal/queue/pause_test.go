package queue_test

import (
	"testing"
	"testing/synctest"

	"mailq/internal/queue"
	"mailq/internal/testenv/smtptest"
	"mailq/internal/testenv/storetest"
)

func TestMailExpiresDuringAPause(t *testing.T) {
	t.Parallel()
	r := newRig(t, plan{}).run()
	check(r.Pause())
	lasting := r.send("lasting")
	r.awaitDead(r.sendExpiring(brief), queue.Expired)
	inOrder(t, subjects(r.server))
	check(r.Resume())
	r.awaitSent(lasting)
	inOrder(t, subjects(r.server), "lasting")
}

func TestPauseStartsNoNewMailAndOutlivesARestart(t *testing.T) {
	t.Parallel()
	storetest.Databases(t, func(t *testing.T, database string) {
		script, reached, release := stall(t, smtptest.DATA)
		r := newRig(t, plan{database: database, relays: []relayPlan{scripted(script)}}).run()
		ids := r.sendMany(4)
		<-reached
		check(r.Pause())
		release()
		r.awaitSent(ids[0])
		r.awaitDead(r.sendExpiring(brief), queue.Expired) // gives the others time to slip through
		r.close()
		inOrder(t, subjects(r.server), "m0")

		r = newRig(t, plan{database: database}).run()
		r.awaitDead(r.sendExpiring(brief), queue.Expired)
		inOrder(t, subjects(r.server))
		check(r.Resume())
		r.awaitSent(ids...)
		inOrder(t, subjects(r.server), "m1", "m2", "m3")
	})
}

func TestMailGoesAfterAPauseDuringWhichTheQueueEmptied(t *testing.T) {
	onFakeClock(t, plan{}, func(t *testing.T, r *rig) {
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
