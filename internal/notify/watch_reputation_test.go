package notify

import (
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"mailq/internal/queue"
	"mailq/internal/testenv"
)

func TestAlertsWhenAnAppNearsTheRatesAtWhichProvidersSuspend(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		w := startWatched(t, 10_000)
		w.startNode()
		w.startNode()
		send := func(app string, n int) []queue.ID {
			d := mailThat("goes")
			d.Owner = app
			receipt, err := w.queue.Enqueue(t.Context(), queue.Request{Drafts: slices.Repeat([]queue.Draft{d}, n)})
			testenv.Check(t, err)
			synctest.Wait()
			return receipt.IDs
		}
		report := func(kind queue.Status, ids []queue.ID) {
			var events []queue.Feedback
			for _, id := range ids {
				events = append(events, queue.Feedback{Kind: kind, Message: id, At: time.Now()})
			}
			testenv.Check(t, w.queue.RecordFeedback(t.Context(), events))
		}
		small, shop := send("small", 20), send("shop", 200)
		report(queue.Bounced, small[:10])
		report(queue.Bounced, shop[:7])
		report(queue.Complained, shop[100:102])
		w.expect(time.Minute, "17 emails could not be sent")

		report(queue.Bounced, shop[7:8])
		report(queue.Complained, shop[102:103])
		alerts := w.expect(time.Minute, "4% of the mail of shop bounced", "1.5% of the mail of shop was reported as spam")
		if want := "it sent 200 emails, and had 8 bounces. Providers may suspend an account from 5%."; !strings.Contains(alerts[0].Message, want) {
			t.Errorf("got %q, want %q", alerts[0].Message, want)
		}
		w.expect(time.Hour, "1 email could not be sent")
		send("shop", 100)
		w.expect(time.Hour, "The bounce rate of shop is low again")
		w.expect(24*time.Hour, "The complaint rate of shop is low again")
	})
}
