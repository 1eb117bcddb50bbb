package e2e

import (
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"

	"mailq/internal/testenv"
	"mailq/internal/testenv/smtptest"
	"mailq/internal/testenv/storetest"
)

// nodeLease is how long a claim holds without renewal. These tests have to wait it out.
const nodeLease = 15 * time.Second

func TestOthersFinishTheWorkOfAKilledAndAFrozenNode(t *testing.T) {
	t.Parallel()
	nodes, relays := startNodes(t, 3, storetest.Postgres(t))
	survivor, killed, frozen := nodes[0], nodes[1], nodes[2]
	load := startTraffic(t, 4, nil, nodes...)
	load.waitFor(http.StatusAccepted, 500)

	// The frozen node will wake to refusals of mail that has since been sent.
	refusals := standStill(t, relays[2], smtptest.Dot, smtptest.Reply{Line: "554 5.6.0 Message refused"})
	refusals.waitFor(nodeConnections)
	killed.kill()
	frozen.freeze()
	refusals.end()
	load.waitFor(http.StatusAccepted, 100)
	go load.stop() // some callers wait for the frozen node

	survivor.drain()
	frozen.signal(syscall.SIGCONT)
	testenv.Eventually(t, "the stale outcomes to be turned away", func() bool {
		return strings.Count(frozen.log(), "outcome not recorded") >= nodeConnections
	})
	load.stop()
	frozen.stop()
	if health := survivor.drain(); health.Dead > 0 {
		t.Errorf("%d dead letters", health.Dead)
	}
	load.arrived(nodeConnections, relays...)
}

func TestNodesRideOutARestartOfPostgres(t *testing.T) {
	t.Parallel()
	postgres := testenv.StartPostgres(t)
	nodes, relays := startNodes(t, 2, postgres.URL)
	load := startTraffic(t, 4, nil, nodes...)
	load.waitFor(http.StatusAccepted, 300)

	postgres.Stop()
	load.waitFor(http.StatusServiceUnavailable, 50)
	for _, node := range nodes {
		node.call(appKey, "POST /emails", plain("ana@example.org")).refused(http.StatusServiceUnavailable, "storage_unavailable", "database")
		node.call("", "GET /health", "").expect(http.StatusServiceUnavailable)
	}
	postgres.Start()
	load.waitFor(http.StatusAccepted, 100)
	load.stop()

	for i, node := range nodes {
		before := len(relays[i].Messages())
		testenv.Eventually(t, "each node to send again", func() bool {
			return node.call(appKey, "POST /emails", plain("ana@example.org")).status == http.StatusAccepted && len(relays[i].Messages()) > before
		})
	}
	testenv.Eventually(t, "reads to work again", func() bool { return nodes[0].call("", "GET /health", "").status == http.StatusOK })
	nodes[0].drain()
	load.answeredOnly(http.StatusAccepted, http.StatusServiceUnavailable)
	load.arrived(0, relays...)
}

func TestASlowSendKeepsItsLease(t *testing.T) {
	t.Parallel()
	nodes, relays := startNodes(t, 2, storetest.Postgres(t))
	stalls := []*standstill{standStill(t, relays[0], smtptest.DATA, smtptest.Reply{}), standStill(t, relays[1], smtptest.DATA, smtptest.Reply{})}
	id := nodes[0].send(plain("ana@example.org"))
	time.Sleep(nodeLease + 3*time.Second)
	if sends := stalls[0].waiting.Load() + stalls[1].waiting.Load(); sends != 1 {
		t.Errorf("%d sends began", sends)
	}
	stalls[0].end()
	stalls[1].end()
	nodes[1].waitFor(id, "sent")
	gotOnceEach(t, 1, relays...)
	if connections := relays[0].Connections().Total + relays[1].Connections().Total; connections != len(nodes) { // each node dials at its start
		t.Errorf("it took %d connections, so the first send was given up", connections)
	}
}

func TestANodeThatCannotRenewWritesNoDot(t *testing.T) {
	t.Parallel()
	postgres := testenv.StartPostgres(t)
	nodes, relays := startNodes(t, 1, postgres.URL)
	node, relay := nodes[0], relays[0]
	stall := standStill(t, relay, smtptest.DATA, smtptest.Reply{})
	node.send(plain("ana@example.org"))
	stall.waitFor(1)

	postgres.Stop()
	time.Sleep(nodeLease)
	stall.end()
	relay.WaitForConnections("mailq to hang up", func(c smtptest.Connections) bool { return c.Open == 0 })
	gotOnceEach(t, 0, relay)

	postgres.Start()
	relay.Wait(1)
	node.drain()
	gotOnceEach(t, 1, relay)
}
