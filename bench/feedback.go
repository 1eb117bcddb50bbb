//go:build linux

package main

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"net/textproto"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	eventRate metric = "events/s"
	eventCPU  metric = "CPU µs/event"

	feedbackSecret = "bench-feedback-secret-0123456789"
	eventsInAPost  = 1000
	postsAtOnce    = 4
	bounceOneIn    = 20
)

func feedbackCases() []benchCase {
	return []benchCase{{
		name: "feedback-events", about: "SendGrid's events in batches of 1,000, one in 20 a bounce that suppresses",
		plan:     plan{payload: payload{size: 2 * kb}, feedback: true},
		scenario: (*trial).events,
		entrants: []entrant{mailq(30_000), mailqPG(15_000)},
		targets:  []target{{entrant: "mailq", metric: eventRate, factor: 1, value: 10_000}},
	}}
}

// events sends mail, and then times an event for each from the first post to the last answer.
func (t *trial) events(ctx context.Context) error {
	mail, err := t.deliverUntimed(ctx, t.count)
	if err != nil {
		return err
	}
	if _, err := t.api.awaitQueue(ctx, queueHealth.empty); err != nil {
		return err
	}
	posts, bounces := eventPosts(mail)
	began, cpuBefore := time.Now(), t.cpu()
	var provider errgroup.Group
	provider.SetLimit(postsAtOnce)
	for _, post := range posts {
		provider.Go(func() error {
			_, err := t.api.call(ctx, http.MethodPost, "/feedback/smtp?secret="+feedbackSecret, bytes.NewReader(post), nil)
			return err
		})
	}
	if err := provider.Wait(); err != nil {
		return err
	}
	t.figures.add(eventRate, float64(len(mail))/time.Since(began).Seconds())
	t.figures.add(eventCPU, float64((t.cpu()-cpuBefore).Microseconds())/float64(len(mail)))
	health, err := decode[queueHealth](t.api.get(ctx, "/health/queue"))
	if err == nil && health.Dead != bounces {
		err = fmt.Errorf("%d of %d bounces were recorded", health.Dead, bounces)
	}
	return err
}

func eventPosts(mail []textproto.MIMEHeader) (posts [][]byte, bounces int) {
	for batch := range slices.Chunk(mail, eventsInAPost) {
		var events [][]byte
		for i, m := range batch {
			what := `"event":"delivered","response":"250 2.0.0 OK 1700000000 d9443c01a7336 - gsmtp"`
			if i%bounceOneIn == 0 {
				what, bounces = `"event":"bounce","type":"bounce","status":"5.1.1","reason":"550 5.1.1 No such user"`, bounces+1
			}
			events = append(events, fmt.Appendf(nil, `{%s,"email":%q,"mailq":%[3]q,"timestamp":%d,"sg_event_id":"event-%[3]s","sg_message_id":"%[3]s.recvd-1.0","ip":"192.0.2.1","tls":1}`,
				what, strings.Trim(m.Get("To"), "<>"), m.Get(stampHeader), time.Now().Unix()))
		}
		posts = append(posts, fmt.Appendf(nil, "[%s]", bytes.Join(events, []byte(","))))
	}
	return posts, bounces
}
