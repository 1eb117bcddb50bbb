package e2e

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"mailq/internal/testenv"
	"mailq/internal/testenv/smtptest"
)

// traffic is callers that send one email after another, each to a new address, and note the answers.
type traffic struct {
	t      *testing.T
	domain string
	stop   func()

	mu       sync.Mutex
	answers  map[int]int       // by status; 0 is no answer
	accepted map[string]string // ids by address
}

func startTraffic(t *testing.T, callersEach int, with fields, nodes ...*mailq) *traffic {
	const mostPerCaller = 20_000
	load := &traffic{t: t, domain: strings.ToLower(rand.Text()) + ".example", answers: map[int]int{}, accepted: map[string]string{}}
	ctx, cancel := context.WithCancel(t.Context())
	var callers sync.WaitGroup
	load.stop = func() { cancel(); callers.Wait() }
	for caller := range callersEach * len(nodes) {
		callers.Go(func() {
			for i := 0; i < mostPerCaller && ctx.Err() == nil; i++ {
				to := fmt.Sprintf("u%d.%d@%s", caller, i, load.domain)
				answer := nodes[caller%len(nodes)].call(appKey, "POST /emails", plain(to, with))
				if load.note(to, answer); answer.status != http.StatusAccepted {
					time.Sleep(20 * time.Millisecond)
				}
			}
		})
	}
	return load
}

func (l *traffic) note(to string, answer response) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.answers[answer.status]++
	if answer.status == http.StatusAccepted {
		l.accepted[to] = strings.Trim(strings.TrimPrefix(answer.body, `{"id":`), "\"}\n")
	}
}

// soFar returns the ids of what has been accepted, by address.
func (l *traffic) soFar() map[string]string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return maps.Clone(l.accepted)
}

func (l *traffic) count(status int) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.answers[status]
}

// waitFor returns after n more answers of a status.
func (l *traffic) waitFor(status, n int) {
	l.t.Helper()
	want := l.count(status) + n
	testenv.Eventually(l.t, fmt.Sprintf("%d answers of %d", n, status), func() bool { return l.count(status) >= want })
}

// answeredOnly is for traffic that has stopped.
func (l *traffic) answeredOnly(statuses ...int) {
	l.t.Helper()
	others := maps.Clone(l.answers)
	for _, status := range statuses {
		delete(others, status)
	}
	if len(others) > 0 {
		l.t.Errorf("answers by status: %v, want only %v", l.answers, statuses)
	}
}

// arrived checks that the relays have all that was accepted, with few repeats, each under its first Message-ID.
func (l *traffic) arrived(mostRepeats int, relays ...*smtptest.Server) {
	l.t.Helper()
	first, repeats := map[string]smtptest.Data{}, 0
	for _, relay := range relays {
		for _, message := range relay.Messages() {
			to := message.To[0]
			if earlier, seen := first[to]; !seen {
				first[to] = message.Data
			} else if strings.HasSuffix(to, l.domain) {
				repeats++
				if a, b := earlier.Header("Message-ID"), message.Header("Message-ID"); a != b {
					l.t.Errorf("%s got copies with the Message-IDs %s and %s", to, a, b)
				}
			}
		}
	}
	lost := l.soFar()
	maps.DeleteFunc(lost, func(to, _ string) bool { return first[to] != nil })
	if len(lost) > 0 || repeats > mostRepeats {
		l.t.Errorf("of %d accepted, %d were lost and %d repeated; at most %d may be repeated", len(l.soFar()), len(lost), repeats, mostRepeats)
	}
}
