package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"mailq/internal/testenv"
	"mailq/internal/testenv/smtptest"
)

const (
	notTakingMail = "450 4.2.1 Mailbox busy"
	fullForNow    = "452 4.2.2 Mailbox full"
)

// repliesByPrefix refuses gone… and full… for good, and puts busy… and tight… off.
var repliesByPrefix = map[string]string{"gone": noSuchUser, "full": mailboxFull, "busy": notTakingMail, "tight": fullForNow}

// withSecondTries starts a mailq whose delayed mail waits until the queue is flushed, and fails if it is put off again.
func withSecondTries(t *testing.T, more ...settings) (*mailq, *smtptest.Server) {
	relay := smtptest.Start(t, smtptest.Options{Script: refusingByPrefix(repliesByPrefix)})
	return serve(t, relay, append(more, settings{"RETRY_MIN": "1h", "RETRY_MAX": "1h", "MAX_ATTEMPTS": "2"})...), relay
}

// mailTo returns the id of a mail to some names at example.org, once it has reached an event.
func (m *mailq) mailTo(event string, names ...string) string {
	m.t.Helper()
	id := m.send(plain("", fields{"to": strings.Join(names, "@example.org,") + "@example.org"}))
	m.waitFor(id, event)
	return id
}

func (m *mailq) flushUntilFailed(ids ...string) {
	m.t.Helper()
	m.admin("POST /queue/flush", "")
	for _, id := range ids {
		m.waitFor(id, "failed")
	}
}

// story runs a part of a test on a mailq that the parts share, and leaves no dead letter behind.
func (m *mailq) story(name string, run func(m *mailq)) {
	m.t.Run(name, func(t *testing.T) {
		own := m.sharedWith(t)
		defer own.admin("POST /dead-letters/delete", `{"all":true}`)
		run(own)
	})
}

func (m *mailq) expectAttempts(want int, ids ...string) {
	m.t.Helper()
	for _, id := range ids {
		if got := m.waitFor(id, "failed"); len(got.Attempts) != want {
			m.t.Errorf("the mail to %s has had %d attempts, want %d", got.To, len(got.Attempts), want)
		}
	}
}

func TestAdminActionsTouchExactlyWhatWasCounted(t *testing.T) {
	t.Parallel()
	m, _ := withSecondTries(t)

	m.story("older mail that fails while a question is open is not deleted, and is listed first", func(m *mailq) {
		older := []string{m.mailTo("delivery_delayed", "busy1"), m.mailTo("delivery_delayed", "busy2")}
		chosen := m.mailTo("failed", "gone")
		question := m.visit("/admin/failed").press("Delete…").says("Delete 1 failed message?")
		m.flushUntilFailed(older...)
		if _, order := m.visit("/admin/failed").rows(); len(order) != 3 || order[2] != chosen {
			m.t.Errorf("the list is %v, but %s failed first", order, chosen)
		}
		question.press("Delete for good").says("Deleted 1 message.").lists(older...)
	})

	m.story("nor is it retried", func(m *mailq) {
		older := m.mailTo("delivery_delayed", "busy3")
		chosen := m.mailTo("failed", "gone")
		list := m.visit("/admin/failed")
		m.flushUntilFailed(older)
		list.press("Retry it").says("Queued 1 message again.")
		m.expectAttempts(2, chosen, older)
	})

	m.story("a form that is posted twice acts once, and both answers have its count", func(m *mailq) {
		ids := []string{m.mailTo("failed", "gone1"), m.mailTo("failed", "gone2"), m.mailTo("failed", "gone3")}
		row := m.visit("/admin/failed").one("tr", "gone1@")
		for range 2 {
			row.press("Retry").says("Queued 1 message again.")
			m.expectAttempts(2, ids[0]) // it is a dead letter again when the second click comes
		}
		question := m.visit("/admin/failed").press("Delete all").says("Delete 3 failed messages?")
		for range 2 {
			question.press("Delete for good").says("Deleted 3 messages.")
		}
	})

	m.story("a cause's retry keeps to the search, and asks before it sends several", func(m *mailq) {
		ana, others := m.mailTo("failed", "gone-ana"), []string{m.mailTo("failed", "gone-bo"), m.mailTo("failed", "gone-cy")}
		cause := m.visit("/admin/failed").follow("The address does not exist")
		m.visit(cause.url.RequestURI()+"&q=ana").one(".groups", "").press("Retry").says("Queued 1 message again.")
		m.expectAttempts(2, ana)
		m.expectAttempts(1, others...)
		question := m.visit("/admin/failed").press("Retry selected", others...).says("Retry 2 failed messages?", "gone-bo@").saysNot("gone-ana@")
		m.expectAttempts(1, others...)
		question.press("Retry 2").says("Queued 2 messages again.")
		m.expectAttempts(2, append(others, ana)...)
	})

	m.story("a retry asks before it goes to somebody whom the row does not show", func(m *mailq) {
		id := m.mailTo("failed", "ok", "gone", "full")
		found := m.visit("/admin/failed?q=ok@example.org").says("failed for other recipients")
		question := found.press("Retry it").says("Retry 1 failed message?", "To: gone@example.org, full@example.org")
		m.expectAttempts(1, id)
		question.press("Retry 1").says("Queued 1 message again.")
		m.expectAttempts(2, id)
		m.visit("/admin/mail/" + id).press("Retry").says("Queued 1 message again.") // this page shows them all
		m.expectAttempts(3, id)
	})

	m.story("a long search is counted, by page and by question", func(m *mailq) {
		m.mailTo("failed", "gone-unmatched")
		batch := slices.Repeat([]string{plain("gone@example.org", fields{"subject": "Needle"})}, 30)
		batch = append(batch, slices.Repeat([]string{plain("full@example.org", fields{"subject": "Needle"})}, 23)...)
		m.call(appKey, "POST /emails/batch", batchOf(batch...)).expect(http.StatusAccepted)
		m.drain()
		m.visit("/admin/mail?q=needle").says("53 messages")
		m.visit("/admin/failed?q=needle").says("Retry all 53").press("Delete all").says("Delete 53 failed messages?").
			press("Delete for good").says("Deleted 53 messages.", "gone-unmatched@")
	})

	m.story("a repeat of a deletion by address reaches no longer address", func(m *mailq) {
		m.mailTo("failed", "gone.x")
		longer := m.mailTo("failed", "gone.gone.x")
		for _, want := range []int{1, 0} {
			m.admin("POST /dead-letters/delete", `{"all":true,"q":"gone.x@example.org"}`).showing(fmt.Sprintf(`"count":%d`, want))
		}
		m.adminForm("/admin/failed/delete?q=gone.x@example.org", "all=1").showing("1 message that failed or bounced")
		m.expectAttempts(1, longer)
	})

	m.story("partly sent mail is canceled for those that wait, on the page alone", func(m *mailq) {
		id := m.mailTo("delivery_delayed", "ok", "busy4")
		m.call(appKey, "POST /emails/"+id+"/cancel", "").expect(http.StatusConflict)
		m.visit("/admin/mail/" + id).press("Cancel for 1 waiting recipient").says("Canceled for 1 of 2").saysNot("Nobody got it")
		if got := m.email(id); got.LastEvent != "sent" || got.Recipients[1].Status != "canceled" || m.health().Pending != 0 {
			m.t.Errorf("afterwards it is %+v", got)
		}
	})
}

func TestRetryOfABounceSaysThatItLiftsTheSuppression(t *testing.T) {
	t.Parallel()
	m := dev(t)
	first, second := m.mailTo("bounced", "bounce1"), m.mailTo("bounced", "bounce2")
	m.visit("/admin/failed").one(".without-selection", "").press("Retry all").says("Retry 2 failed", "lifts the suppressions")
	m.mailTo("failed", "reject")
	m.visit("/admin/failed").one(".without-selection", "").press("Retry all").says("Retry 1 failed", "leaves 2 more that bounced")
	m.visit("/admin/failed").one(".groups", "").press("Retry all").says("Retry 2 failed", "lifts the suppressions")
	m.visit("/admin/mail/"+first).says("A retry lifts the suppression of bounce1@example.org").press("Retry and lift").says("Queued 1 message again", "is lifted")
	testenv.Eventually(t, "a second bounce", func() bool { e := m.email(first); return len(e.Attempts) == 2 && e.LastEvent == "bounced" })
	m.waitFor(second, "bounced")

	mixed := m.mailTo("failed", "reject3", "bounce3")
	m.visit("/admin/mail/" + mixed).comesToSay("bounced for 1")
	found := m.visit("/admin/failed?q=reject3@example.org")
	for _, part := range []shown{found.one(".groups", "").one("li", "Bounced"), found.one("tr", "reject3@")} {
		part.press("Retry").says("To: reject3@example.org, bounce3@example.org", "lifts the suppressions")
	}
	m.expectAttempts(1, mixed)
}
