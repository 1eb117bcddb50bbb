package queue_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"mailq/internal/queue"
	"mailq/internal/testenv/smtptest"
	"mailq/internal/testenv/storetest"
)

// behindAHang runs a test while one claim's first message hangs at the relay, and its other two wait in the channel.
func behindAHang(t *testing.T, test func(t *testing.T, r *rig, ids []queue.ID, release func())) {
	t.Parallel()
	storetest.Databases(t, func(t *testing.T, database string) {
		script, reached, release := stall(t, smtptest.DATA)
		r := newRig(t, plan{database: database, relays: []relayPlan{scripted(script)}})
		ids := []queue.ID{r.send("first", ana), r.send("second", ana), r.send("third", bo)}
		r.run()
		<-reached
		test(t, r, ids, release)
	})
}

func TestErasedMailDoesNotGoThoughItWasClaimed(t *testing.T) {
	behindAHang(t, func(t *testing.T, r *rig, ids []queue.ID, release func()) {
		equal(t, "erased", must(r.Erase(t.Context(), ana)), 2)
		release()
		r.awaitSent(ids[2])
		inOrder(t, subjects(r.server), "third")
	})
}

func TestMailThatWaitsForASenderCanBeCanceledOrMoved(t *testing.T) {
	behindAHang(t, func(t *testing.T, r *rig, ids []queue.ID, release func()) {
		equal(t, "canceling", r.Cancel(t.Context(), ids[1]), nil)
		equal(t, "moving", r.Reschedule(t.Context(), ids[2], r.Now().Add(time.Hour)), nil)
		last := r.send("last")
		equal(t, "too late for the one at the relay", errors.Is(r.Cancel(t.Context(), ids[0]), queue.ErrTooLate), true)
		release()
		r.awaitSent(last)
		inOrder(t, subjects(r.server), "first", "last")
		equal(t, "the one that was moved", r.record(ids[2]).Status, queue.Scheduled)
	})
}

func TestCancelRacingWithASendGivesNoMailOrAnError(t *testing.T) {
	t.Parallel()
	storetest.Databases(t, func(t *testing.T, database string) {
		r := newRig(t, plan{database: database, relays: []relayPlan{{connections: 2}}}).run()
		var racers sync.WaitGroup
		ids, errs := make([]queue.ID, 80), make([]error, 80)
		for i := range ids {
			racers.Go(func() {
				ids[i] = r.send(fmt.Sprint(i))
				time.Sleep(rand.N(brief))
				errs[i] = r.Cancel(t.Context(), ids[i])
			})
		}
		racers.Wait()
		var want []string
		for i, id := range ids {
			if errs[i] == nil {
				r.await(id, queue.Canceled)
				continue
			}
			equal(t, errs[i].Error()+" is ErrTooLate", errors.Is(errs[i], queue.ErrTooLate), true)
			r.awaitSent(id)
			want = append(want, fmt.Sprint(i))
		}
		r.stop()
		inOrder(t, slices.Sorted(slices.Values(subjects(r.server))), slices.Sorted(slices.Values(want))...)
	})
}

func TestCancelIsRefusedOnceAnyoneMayHaveTheMessage(t *testing.T) {
	t.Parallel()
	greylist := when(func(s smtptest.Step) bool { return s.Recipient == bo }, "450 4.2.0 Greylisted")
	r := newRig(t, plan{Config: queue.Config{RetryMin: never}, relays: []relayPlan{scripted(greylist)}}).run()
	partly, unsent := r.send("partly", ana, bo), r.send("unsent", bo)
	r.await(partly, queue.Delayed)
	r.await(unsent, queue.Delayed)
	equal(t, "too late for the one that went in part", errors.Is(r.Cancel(t.Context(), partly), queue.ErrTooLate), true)
	equal(t, "canceling the other", r.Cancel(t.Context(), unsent), nil)
}
