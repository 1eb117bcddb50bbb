package e2e

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"mailq/internal/testenv"
	"mailq/internal/testenv/smtptest"
)

func TestKillingMailqUnderLoadLosesNothing(t *testing.T) {
	t.Parallel()
	const connections = 4
	relay := smtptest.Start(t, smtptest.Options{})
	m := newMailq(t, via(relay), settings{"WORKERS": fmt.Sprint(connections)}).released().start()
	for range 3 {
		load := startTraffic(t, 16, nil, m)
		load.waitFor(http.StatusAccepted, 300)
		m.kill()
		load.stop()
		m.start().drain()
		load.arrived(connections, relay)
	}
}

func TestMessageThatKillsMailqEachTimeEndsAloneAsADeadLetter(t *testing.T) {
	t.Parallel()
	const poison = "poison@example.org"
	seen, killed := make(chan struct{}), make(chan struct{})
	relay := smtptest.Start(t, smtptest.Options{Script: func(step smtptest.Step) smtptest.Reply {
		if step.Recipient == poison {
			seen <- struct{}{}
			<-killed
		}
		return smtptest.Reply{}
	}})
	m := serve(t, relay, settings{"WORKERS": "2"})
	m.admin("POST /queue/pause", "")
	id := m.send(plain(poison))
	m.sendNumbered(0, 20)
	m.admin("POST /queue/resume", "")
	for range 6 {
		select {
		case <-seen:
		case <-time.After(testenv.Patience):
			t.Fatal("the message was not tried again")
		}
		m.kill()
		killed <- struct{}{}
		m.start()
	}
	if health := m.drain(); health.Dead != 1 || len(copiesByAddress(relay)) != 20 {
		t.Errorf("%+v, and the relay has %v", health, copiesByAddress(relay))
	}
	if body := m.admin("GET /emails/"+id, "").body; !strings.Contains(body, `"reason":"crashed"`) {
		t.Error(body)
	}
}

func TestKillingMailqWhileItTakesLargeMailLosesNoneAndLeavesNoFile(t *testing.T) {
	t.Parallel()
	const connections = 2
	relay := smtptest.Start(t, smtptest.Options{})
	m := newMailq(t, via(relay), settings{"WORKERS": fmt.Sprint(connections), "KEEP_BODIES": "1s"}).released().start()
	text := incompressible(1_100_000)
	load := startTraffic(t, 4, fields{"text": text}, m)
	load.waitFor(http.StatusAccepted, 12)
	m.kill()
	load.stop()
	m.start().drain()
	load.arrived(connections, relay)
	expectBodies(t, readMIME(t, relay.Messages()[len(relay.Messages())-1].Data), text, "")
	testenv.Eventually(t, "the files to go", func() bool {
		files, err := os.ReadDir(m.settings["DATABASE"] + "-files")
		must(t, err)
		return len(files) == 0
	})
}
