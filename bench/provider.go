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
)

const (
	feedbackSecret = "bench-feedback-secret-0123456789"
	eventsInAPost  = 1000
)

// A provider reports what became of mail, as SendGrid does.
type provider struct {
	bounceOneIn int
	bounced     map[int]bool // by serial
}

func newProvider(bounceOneIn int) *provider { return &provider{bounceOneIn, map[int]bool{}} }

// posts returns the bodies of requests that hold an event for each mail.
func (p *provider) posts(mail []textproto.MIMEHeader) (bodies [][]byte) {
	for batch := range slices.Chunk(mail, eventsInAPost) {
		events := make([][]byte, len(batch))
		for i, header := range batch {
			events[i] = p.event(strings.Trim(header.Get("To"), "<>"), header.Get(stampHeader))
		}
		bodies = append(bodies, fmt.Appendf(nil, "[%s]", bytes.Join(events, []byte(","))))
	}
	return bodies
}

func (p *provider) event(to, stamp string) []byte {
	what := `"event":"delivered","response":"250 2.0.0 OK 1700000000 d9443c01a7336 - gsmtp"`
	if serial := serialIn([]byte(to)); serial%p.bounceOneIn == 0 {
		what = `"event":"bounce","type":"bounce","status":"5.1.1","reason":"550 5.1.1 No such user"`
		p.bounced[serial] = true
	}
	return fmt.Appendf(nil, `{%s,"email":%q,"mailq":%[3]q,"timestamp":%d,"sg_event_id":"event-%[3]s","sg_message_id":"%[3]s.recvd-1.0","ip":"192.0.2.1","tls":1}`,
		what, to, stamp, time.Now().Unix())
}

func (a api) postEvents(ctx context.Context, body []byte) error {
	_, err := a.call(ctx, http.MethodPost, "/feedback/smtp?secret="+feedbackSecret, bytes.NewReader(body), nil)
	return err
}
