//go:build linux

package main

import (
	"bytes"
	"slices"
	"testing"
	"time"
)

func TestSinkCountsLostAndDuplicatedMail(t *testing.T) {
	s, c := dialSink(t)
	// The message is larger than the sink's buffer, so its end has to be found across reads.
	message := smtpStencil(t, payload{size: 300 * kb})
	send := func(serials ...int) {
		t.Helper()
		for _, serial := range serials {
			message.fill(serial, 0, false)
			if err := c.submit(message); err != nil {
				t.Fatal(err)
			}
		}
	}

	s.tally.reserve(6)
	send(0) // overtakes its acceptance
	s.tally.accept(0, 5)
	send(1, 2, 2, 2)
	send(5)  // its acceptance never reached the client
	send(99) // never handed out

	// 3 is refused and 4 is cut off before its dot, so both are lost.
	message.fill(3, 0, true)
	if err := c.submit(message); err == nil {
		t.Error("the sink took mail for a rejected address")
	}
	cut, err := dialSMTP(t.Context(), s.addr, "")
	if err != nil {
		t.Fatal(err)
	}
	message.fill(4, 0, false)
	if err := cut.write(message.head); err != nil {
		t.Fatal(err)
	}
	expectCodes(t, cut, "250", "250", "354")
	cut.hangUp()

	got := s.tally.read()
	got.last = time.Time{}
	if want := (totals{accepted: 5, arrived: 4, missing: 2, duplicated: 2, strays: 1}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestSinkFindsTheDotBeforeTheLongestEnvelope(t *testing.T) {
	s, c := dialSink(t)
	const recipients = 50
	message := smtpStencil(t, payload{size: 10 * kb, recipients: recipients})
	message.fill(s.tally.reserve(recipients), 0, false)
	envelope, data, _ := bytes.Cut(slices.Concat(message.head, message.tail), []byte(dataCommand))

	if err := c.write(envelope, []byte(dataCommand), data, envelope, []byte(dataCommand)); err != nil {
		t.Fatal(err)
	}
	toEnvelope := append(slices.Repeat([]string{"250"}, 1+recipients), "354")
	expectCodes(t, c, slices.Concat(toEnvelope, []string{"250"}, toEnvelope)...)
	if got := s.tally.read().arrived; got != recipients {
		t.Errorf("%d of %d recipients were counted", got, recipients)
	}
}

func dialSink(t *testing.T) (*sink, smtpClient) {
	t.Helper()
	s, err := startSink(t.Context(), relay{})
	if err != nil {
		t.Fatal(err)
	}
	c, err := dialSMTP(t.Context(), s.addr, "")
	if err != nil {
		t.Fatal(err)
	}
	return s, c
}

func smtpStencil(t *testing.T, p payload) stencil {
	t.Helper()
	request, err := p.smtpRequest()
	if err != nil {
		t.Fatal(err)
	}
	return newStencil(request)
}

func expectCodes(t *testing.T, c smtpClient, codes ...string) {
	t.Helper()
	for _, code := range codes {
		if err := c.expect(code); err != nil {
			t.Fatal(err)
		}
	}
}
