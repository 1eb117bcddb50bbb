package queue_test

import (
	"errors"
	"testing"
	"time"

	"mailq/internal/queue"
	"mailq/internal/testenv/smtptest"
)

func TestShutdownFinishesTheSendInFlightAndStartsNoOther(t *testing.T) {
	inFakeTime(t, func(t *testing.T) {
		hold, reached, release := stall(t, smtptest.DATA)
		w := newWorld(t, relayPlan{Options: smtptest.Options{Script: hold}, connections: 1})
		ids := w.sendMany(4)
		<-reached
		time.AfterFunc(time.Second, release)
		w.stop()
		equal(t, "the one in flight", w.record(ids[0]).Status, queue.Sent)
		equal(t, "MAIL commands", w.relay.offers(), 1)
		equal(t, "QUITs", w.server.Connections().Quits, 1)
		for _, id := range ids[1:] {
			equal(t, "canceling one that was given back", w.Cancel(t.Context(), id), nil)
		}
	})
}

func TestShutdownGivesUpOnARelayThatNeverAnswers(t *testing.T) {
	t.Parallel()
	script, reached, _ := stall(t, smtptest.Dot)
	r := newRig(t, plan{Config: queue.Config{Grace: brief}, relays: []relayPlan{scripted(script)}}).run()
	id := r.send("in doubt")
	<-reached
	r.stop()
	equal(t, "the status", r.record(id).Status, queue.Queued)
	equal(t, "too late to cancel", errors.Is(r.Cancel(t.Context(), id), queue.ErrTooLate), true)
}
