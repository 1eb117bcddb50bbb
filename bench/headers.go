//go:build linux

package main

import (
	"bufio"
	"fmt"
	"net/textproto"
	"sync"
	"sync/atomic"
)

const stampHeader = "X-Mailq-Stamp"

// A headerLog keeps the headers of the mail that reaches the sink. That costs CPU, so it is off while mail is timed.
type headerLog struct {
	on atomic.Bool

	mu      sync.Mutex
	headers []textproto.MIMEHeader
}

// read takes a message's header from in. While the log is off, it takes nothing and returns nil.
func (l *headerLog) read(in *bufio.Reader) (textproto.MIMEHeader, error) {
	if !l.on.Load() {
		return nil, nil
	}
	return textproto.NewReader(in).ReadMIMEHeader()
}

func (l *headerLog) add(header textproto.MIMEHeader) {
	if header != nil {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.headers = append(l.headers, header)
	}
}

// take returns the headers since the last call.
func (l *headerLog) take() (headers []textproto.MIMEHeader) {
	l.mu.Lock()
	defer l.mu.Unlock()
	headers, l.headers = l.headers, nil
	return headers
}

// checkFeatures makes sure that mail is signed, stamped and given a link just as the plan says.
func (p plan) checkFeatures(headers []textproto.MIMEHeader) error {
	for name, want := range map[string]bool{"DKIM-Signature": p.dkim, stampHeader: p.feedback, "List-Unsubscribe": p.payload.topic != ""} {
		for _, header := range headers {
			if got := header.Get(name) != ""; got != want {
				return fmt.Errorf("mail from %s has a %s header: %t, but the case says %t", header.Get("From"), name, got, want)
			}
		}
	}
	return nil
}
