//go:build linux

package main

import (
	"testing"
	"time"
)

func TestSinkCountsLostAndDuplicatedMail(t *testing.T) {
	s, err := startSink(t.Context(), relay{})
	if err != nil {
		t.Fatal(err)
	}
	c, err := dialSMTP(t.Context(), s.addr, "")
	if err != nil {
		t.Fatal(err)
	}
	// The message is larger than the sink's buffer, so its end has to be found across reads.
	request, err := payload{size: 300 * kb}.smtpRequest()
	if err != nil {
		t.Fatal(err)
	}
	message := newStencil(request)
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
	for _, code := range []string{"250", "250", "354"} {
		if err := cut.expect(code); err != nil {
			t.Fatal(err)
		}
	}
	cut.hangUp()

	got := s.tally.read()
	got.last = time.Time{}
	if want := (totals{accepted: 5, arrived: 4, missing: 2, duplicated: 2, strays: 1}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
