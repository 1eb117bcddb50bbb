package queue_test

import (
	"testing"

	"mailq/internal/mail"
	"mailq/internal/queue"
	"mailq/internal/testenv/smtptest"
)

// onlyAna is test mail that may reach her alone.
func (r *rig) onlyAna(e mail.Email) queue.ID {
	e.Subject = "Test"
	return r.enqueue(queue.InTestMode(r.draft(e), func(address string) bool { return address == ana }))[0]
}

func TestTestMailForNobodyNeitherWaitsForARelayNorVouchesForIt(t *testing.T) {
	r := withLongWaits(t, scripted(answer(smtptest.Greeting, "421 Down"))).run()
	r.awaitStopped()
	r.awaitSent(r.onlyAna(mail.Email{To: []string{bo, cy}}))
	if relays := r.Relays(); len(relays) != 1 || relays[0].Up() || relays[0].Proven {
		t.Errorf("the relays are %+v", relays)
	}
}

func TestTestMailForNobodyTakesNoneOfARelaysRateEvenAsARetry(t *testing.T) {
	onFakeClock(t, plan{relays: []relayPlan{{perRecipient: never}}}, func(t *testing.T, r *rig) {
		check(r.Pause())
		expired := r.onlyAna(mail.Email{To: []string{bo}, ExpiresIn: "10s"})
		r.run().awaitDead(expired, queue.Expired)
		check(r.Resume())
		r.awaitSent(r.onlyAna(mail.Email{To: []string{bo}}))
		r.awaitSent(r.send("Uses up the rate", ana))
		equal(t, "the retry", r.retry(queue.Filter{IDs: []queue.ID{expired}}), "1 retried, 0 skipped")
		r.awaitSent(expired)
		inOrder(t, envelopes(r.server), ana)
	})
}
