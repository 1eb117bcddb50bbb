package e2e

import (
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"

	"mailq/internal/testenv"
	"mailq/internal/testenv/smtptest"
	"mailq/internal/testenv/storetest"
)

const nodeConnections = 4

// startNodes gives each node a relay of its own, so that a test can tell who sent what.
func startNodes(t *testing.T, n int, database string, all ...settings) (nodes []*mailq, relays []*smtptest.Server) {
	for range n {
		relay := smtptest.Start(t, smtptest.Options{})
		own := []settings{via(relay), {"DATABASE": database, "WORKERS": fmt.Sprint(nodeConnections)}}
		nodes, relays = append(nodes, newMailq(t, append(own, all...)...).released().start()), append(relays, relay)
	}
	return nodes, relays
}

func TestThreeNodesDeliverEachMessageExactlyOnce(t *testing.T) {
	t.Parallel()
	const total, batch = 3000, 100
	nodes, relays := startNodes(t, 3, storetest.Postgres(t), settings{"WORKERS": "16"})
	for i := range total / batch {
		nodes[i%3].sendNumbered(i*batch, batch)
	}
	nodes[0].drain()
	gotOnceEach(t, total, relays...)
	for i, relay := range relays {
		if len(relay.Messages()) == 0 {
			t.Errorf("node %d sent nothing", i)
		}
	}
}

func TestOneKeySentToTwoNodesAtOnceMakesOneEmail(t *testing.T) {
	t.Parallel()
	const keys = 50
	nodes, relays := startNodes(t, 2, storetest.Postgres(t))
	for key := range keys {
		var answers [2]response
		var callers sync.WaitGroup
		for i, node := range nodes {
			callers.Go(func() {
				answers[i] = node.call(appKey, "POST /emails", plain(fmt.Sprintf("u%d@example.org", key)), "Idempotency-Key", fmt.Sprint(key))
			})
		}
		callers.Wait()
		if a, b := answers[0].expect(http.StatusAccepted), answers[1].expect(http.StatusAccepted); a.body != b.body {
			t.Fatalf("the nodes answered %s and %s", a.body, b.body)
		}
	}
	nodes[0].drain()
	gotOnceEach(t, keys, relays...)
}

func TestPauseCancelAndTheLimitHoldAcrossNodes(t *testing.T) {
	t.Parallel()
	nodes, relays := startNodes(t, 2, storetest.Postgres(t), settings{"QUEUE_LIMIT": "10"})
	a, b := nodes[0], nodes[1]
	a.admin("POST /queue/pause", "")
	canceled := b.send(plain("canceled@example.org"))
	b.sendNumbered(0, 8)
	// By the time that this expires, the others would have gone.
	b.waitFor(b.send(plain("expired@example.org", fields{"expires_in": "1s"})), "failed")
	gotOnceEach(t, 0, relays...)

	b.sendNumbered(8, 1)
	a.call(appKey, "POST /emails", plain("u9@example.org")).refused(http.StatusServiceUnavailable, "queue_full", "full")
	a.admin("POST /emails/"+canceled+"/cancel", "")
	b.sendNumbered(9, 1)

	// The node that remains has to find out by itself that there is work.
	b.admin("POST /queue/resume", "")
	b.stop()
	a.drain()
	gotOnceEach(t, 10, relays...)
	a.waitFor(canceled, "canceled")
}

func TestARelaysRateIsForAllNodesTogether(t *testing.T) {
	t.Parallel()
	const total, perSecond = 60, 20
	nodes, relays := startNodes(t, 3, storetest.Postgres(t), settings{"SMTP_RATE": fmt.Sprintf("%d/s", perSecond)})
	began := time.Now()
	for i, node := range nodes {
		node.sendNumbered(i*total/3, total/3)
	}
	// A slow machine can only send less, so this cannot fail by chance.
	testenv.Eventually(t, "all to arrive", func() bool {
		sent := len(copiesByAddress(relays...))
		if elapsed := time.Since(began); float64(sent) > 2+perSecond*elapsed.Seconds() {
			t.Fatalf("%d emails went in %v", sent, elapsed)
		}
		return sent == total
	})
}
