package queue_test

import (
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"mailq/internal/testenv/smtptest"
)

// answer is a script that gives one reply at a stage, and hangs up there if line is empty.
func answer(stage smtptest.Stage, line string) smtptest.Script {
	return when(func(s smtptest.Step) bool { return s.Stage == stage }, line)
}

func when(matches func(smtptest.Step) bool, line string) smtptest.Script {
	return func(s smtptest.Step) smtptest.Reply {
		if matches(s) {
			return smtptest.Reply{Line: line, HangUp: line == ""}
		}
		return smtptest.Reply{}
	}
}

// stall is a script that holds every reply at a stage until release. reached closes at the first.
func stall(t *testing.T, stage smtptest.Stage) (script smtptest.Script, reached <-chan struct{}, release func()) {
	arrived, released := make(chan struct{}), make(chan struct{})
	arrive := sync.OnceFunc(func() { close(arrived) })
	return func(s smtptest.Step) smtptest.Reply {
		if s.Stage == stage {
			arrive()
			select {
			case <-released:
			case <-t.Context().Done():
			}
		}
		return smtptest.Reply{}
	}, arrived, func() { close(released) }
}

// refusing is a script that refuses, at a stage, the mail that has some text in its envelope.
func refusing(stage smtptest.Stage, text, line string) smtptest.Script {
	return when(func(s smtptest.Step) bool {
		return s.Stage == stage && (strings.Contains(s.Recipient, text) || stage != smtptest.RCPT && strings.Contains(strings.Join(s.Recipients, " "), text) ||
			strings.Contains(s.From, text))
	}, line)
}

// madeUp is a reply in words that no table knows.
func madeUp(random *rand.Rand, code string) string {
	words := []string{code}
	for range 2 + random.IntN(5) {
		word := make([]byte, 3+random.IntN(6))
		for i := range word {
			word[i] = "bcdfghjkqvwxz"[random.IntN(13)]
		}
		words = append(words, string(word))
	}
	return strings.Join(words, " ")
}

// hanging never answers the dot of mail to a stuck address.
func hanging(t *testing.T) smtptest.Script {
	return func(s smtptest.Step) smtptest.Reply {
		if s.Stage == smtptest.Dot && strings.HasPrefix(s.Recipients[0], "stuck") {
			<-t.Context().Done()
		}
		return smtptest.Reply{}
	}
}
