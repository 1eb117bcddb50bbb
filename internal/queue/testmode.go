package queue

import (
	"context"

	"mailq/internal/store"
)

// InTestMode returns a mail that goes only to the recipients that are allowed. The others are marked in its history,
// which is stored with it, so that no later change or retry can send it to them.
func InTestMode(d Draft, allows func(address string) bool) Draft {
	h := readHistory(nil, Queued, d.Recipients)
	h.Test, d.Test = true, store.TestForNobody
	for i := range h.Recipients {
		r := &h.Recipients[i]
		if r.Withheld = !allows(r.Address); !r.Withheld {
			d.Test = store.TestForSome
		}
	}
	d.History = h.encoded()
	return d
}

// testModeOutlet ends the test mail that goes to nobody. No relay sees it, so it takes none of a relay's rate, waits for
// none, and says nothing of one's health.
func testModeOutlet() Outlet {
	const senders = 16 // each only waits for a commit, which they share
	return Outlet{Lane: Mail, Name: "test mode", Senders: senders, Send: func(_ context.Context, feed *Feed) {
		for job := feed.Next(); job != nil; job = feed.Next() {
			if feed.screen(job) {
				feed.Report(job, Outcome{})
			}
		}
	}}
}
