package e2e

import (
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"mailq/internal/testenv"
	"mailq/internal/testenv/smtptest"
)

// refusingByPrefix answers RCPT by how the address begins.
func refusingByPrefix(replies map[string]string) smtptest.Script {
	return func(step smtptest.Step) smtptest.Reply {
		for prefix, line := range replies {
			if step.Stage == smtptest.RCPT && strings.HasPrefix(step.Recipient, prefix) {
				return smtptest.Reply{Line: line}
			}
		}
		return smtptest.Reply{}
	}
}

func replyingAt(stage smtptest.Stage, reply smtptest.Reply) smtptest.Script {
	return func(step smtptest.Step) smtptest.Reply {
		if step.Stage == stage {
			return reply
		}
		return smtptest.Reply{}
	}
}

// A standstill holds a relay's connections at one stage until it ends.
type standstill struct {
	t       *testing.T
	waiting atomic.Int64
	end     func()
}

// standStill gives those that it held the reply. Later ones get the normal answer.
func standStill(t *testing.T, relay *smtptest.Server, stage smtptest.Stage, reply smtptest.Reply) *standstill {
	ended := make(chan struct{})
	s := &standstill{t: t, end: sync.OnceFunc(func() { relay.SetScript(nil); close(ended) })}
	t.Cleanup(s.end)
	relay.SetScript(func(step smtptest.Step) smtptest.Reply {
		if step.Stage != stage {
			return smtptest.Reply{}
		}
		s.waiting.Add(1)
		<-ended
		return reply
	})
	return s
}

func (s *standstill) waitFor(connections int64) {
	s.t.Helper()
	testenv.Eventually(s.t, "connections to stall", func() bool { return s.waiting.Load() >= connections })
}

// mailTo is what a relay has been sent for one address.
func mailTo(relay *smtptest.Server, address string) []smtptest.Message {
	return slices.DeleteFunc(slices.Clone(relay.Messages()), func(m smtptest.Message) bool { return !slices.Contains(m.To, address) })
}

// expectCopies checks, once the queue is empty, how often each address has been sent to.
func (m *mailq) expectCopies(relay *smtptest.Server, want map[string]int) {
	m.t.Helper()
	m.drain()
	for address, copies := range want {
		if got := len(mailTo(relay, address)); got != copies {
			m.t.Errorf("%s got %d copies, want %d", address, got, copies)
		}
	}
}

func expectDelivered(t *testing.T, relay *smtptest.Server, want ...string) {
	t.Helper()
	var got []string
	for _, message := range relay.Messages() {
		got = append(got, message.To...)
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		t.Errorf("the relay got mail for %v, want %v", got, want)
	}
}

// copiesByAddress counts what the relays have together.
func copiesByAddress(relays ...*smtptest.Server) map[string]int {
	copies := map[string]int{}
	for _, relay := range relays {
		for _, message := range relay.Messages() {
			copies[message.To[0]]++
		}
	}
	return copies
}

// gotOnceEach checks that n addresses got mail, and none of them twice.
func gotOnceEach(t *testing.T, n int, relays ...*smtptest.Server) {
	t.Helper()
	copies, total := copiesByAddress(relays...), 0
	for _, count := range copies {
		total += count
	}
	if len(copies) != n || total != n {
		t.Errorf("%d addresses got %d emails, want %d of both", len(copies), total, n)
	}
}
