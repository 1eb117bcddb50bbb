package relay

import (
	"bufio"
	"bytes"
	"fmt"
	"log/slog"
	"net"
	"net/textproto"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"mailq/internal/breaker"
	"mailq/internal/mail"
	"mailq/internal/testenv/smtptest"
)

func newRelay(t *testing.T, server *smtptest.Server, change func(*Config)) *Relay {
	config := Config{
		Name: "test", Settings: "MAILQ_SMTP", Host: server.Host(), Port: server.Port(), TLS: NoTLS,
		Pipelining: true, Connections: 1,
	}
	if change != nil {
		change(&config)
	}
	r := New(config, slog.New(slog.DiscardHandler))
	t.Cleanup(r.Close)
	return r
}

func open(t *testing.T, r *Relay) *Session {
	t.Helper()
	s, err := r.Session(t.Context(), false)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func prepare(s *Session, name string, to ...string) *Transaction {
	return s.Prepare(name+"@example.com", to, []byte("Subject: "+name+"\r\n\r\n.\r\n"), mail.Needs{})
}

// transact sends transactions back to back, as a sender does.
func transact(s *Session, all ...*Transaction) {
	for i, t := range all {
		if !s.Begin(t) {
			continue
		}
		var next *Transaction
		if i+1 < len(all) && s.CanOverlap() {
			next = all[i+1]
		}
		s.Send(t, next)
		s.Finish(t)
	}
}

func TestSessionStaysInStepAfterARefusalAtEveryPosition(t *testing.T) {
	t.Parallel()
	both := []string{"ana@example.org", "bo@example.org"}
	positions := []struct {
		stage   smtptest.Stage
		refused []string
	}{{smtptest.MAIL, both}, {smtptest.RCPT, both[:1]}, {smtptest.RCPT, both[1:]}, {smtptest.RCPT, both}, {smtptest.DATA, both}, {smtptest.Dot, both}}
	for _, options := range []smtptest.Options{{}, {DataAnyway: true}, {Extensions: []string{"8BITMIME"}}, {NoExtensions: true}} {
		server := smtptest.Start(t, options)
		session := open(t, newRelay(t, server, nil))
		for _, position := range positions {
			for _, victim := range []string{"m0", "m1", "m2"} {
				server.SetScript(func(s smtptest.Step) (reply smtptest.Reply) {
					if s.Stage == position.stage && s.From == victim+"@example.com" && (s.Stage != smtptest.RCPT || slices.Contains(position.refused, s.Recipient)) {
						reply.Line = "550 No"
					} else if s.Stage == smtptest.Dot {
						reply.Line = "250 " + s.Data.Subject()
					}
					return reply
				})
				before := len(server.Messages())
				all := []*Transaction{prepare(session, "m0", both...), prepare(session, "m1", both...), prepare(session, "m2", both...)}
				transact(session, all...)

				var want, reported, arrived []string
				for i, tr := range all {
					name := fmt.Sprint("m", i)
					for j, to := range both {
						if name != victim || !slices.Contains(position.refused, to) {
							want = append(want, "250 "+name+" "+to)
						}
						if f := tr.Failures[j]; f == nil {
							reported = append(reported, tr.Reply+" "+to)
						} else if f.Error() != "550 No" || string(f.Stage) != string(position.stage) {
							t.Errorf("%+v: %s failed at %s with %v", position, name, f.Stage, f)
						}
					}
				}
				for _, m := range server.Messages()[before:] {
					for _, to := range m.To {
						arrived = append(arrived, "250 "+m.Subject()+" "+to)
					}
				}
				if !slices.Equal(reported, want) || !slices.Equal(arrived, want) {
					t.Fatalf("%+v, refusing %s at %+v:\nwant     %q\nreported %q\narrived  %q", options, victim, position, want, reported, arrived)
				}
			}
		}
	}
}

func TestReleasingAfter354SendsNothing(t *testing.T) {
	t.Parallel()
	server := smtptest.Start(t, smtptest.Options{})
	r := newRelay(t, server, nil)
	s := open(t, r)
	s.Begin(prepare(s, "abandoned", "ana@example.org"))
	s.Release()
	s = open(t, r)
	transact(s, prepare(s, "wanted", "ana@example.org"))
	if got := server.Messages(); len(got) != 1 || got[0].Subject() != "wanted" || got[0].Connection != 2 {
		t.Errorf("the relay has %v", got)
	}
}

// pipedSession is an open session to a peer in memory, which works under a fake clock. The peer waits for
// roundTrip before it answers each write, and for thinking before it answers a dot.
func pipedSession(t *testing.T, roundTrip, thinking time.Duration) (s *Session, lines <-chan string) {
	ours, theirs := net.Pipe()
	r := New(Config{Connections: 1}, slog.New(slog.DiscardHandler))
	r.open = 1
	text := textproto.NewConn(ours)
	s = &Session{relay: r, conn: ours, text: text, out: bufio.NewWriter(text.W), unwatch: func() bool { return true }, offers: offers{Pipelining: true}}
	seen := make(chan string, 1000)
	go func() {
		peer := textproto.NewConn(theirs)
		for inData := false; ; {
			line, err := peer.ReadLine()
			if err != nil {
				return
			}
			switch seen <- line; {
			case line == "DATA":
				inData = true
				_, _ = peer.W.WriteString("354 Go on\r\n")
			case line == ".":
				inData = false
				time.Sleep(thinking)
				fallthrough
			case !inData:
				_, _ = peer.W.WriteString("250 Ok\r\n")
			}
			if peer.R.Buffered() == 0 {
				time.Sleep(roundTrip)
				peer.W.Flush()
			}
		}
	}()
	t.Cleanup(func() {
		s.Abort()
		time.Sleep(roundTrip + thinking)
	})
	return s, seen
}

func TestPipeliningCostsOneRoundTripAMessage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, _ := pipedSession(t, time.Second, 0)
		var all []*Transaction
		for range 10 {
			all = append(all, prepare(s, "m", "ana@example.org", "bo@example.org"))
		}
		start := time.Now()
		transact(s, all...)
		if trips := time.Since(start) / time.Second; trips != 11 || all[9].Reply != "250 Ok" {
			t.Errorf("10 messages took %d round trips, and the last got %q", trips, all[9].Reply)
		}
	})
}

func TestTheReplyToTheDotIsAwaitedForTenMinutes(t *testing.T) {
	for thinking, confirmed := range map[time.Duration]bool{90 * time.Second: true, 599 * time.Second: true, 601 * time.Second: false} {
		synctest.Test(t, func(t *testing.T) {
			s, _ := pipedSession(t, 0, thinking)
			tr := prepare(s, "m", "ana@example.org")
			transact(s, tr)
			if f := tr.Failures[0]; (f == nil) != confirmed || f != nil && f.Blame != breaker.Lost {
				t.Errorf("a reply after %v gave %+v", thinking, f)
			}
		})
	}
}

func TestIdleConnectionGetsQuit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, lines := pipedSession(t, 0, 0)
		s.Release()
		start := time.Now()
		if line := <-lines; line != "QUIT" || time.Since(start) != 20*time.Second {
			t.Errorf("said %q after %v", line, time.Since(start))
		}
		synctest.Wait()
		if s.relay.open != 0 {
			t.Error("it still counts against the limit")
		}
	})
}

func FuzzDotStuffing(f *testing.F) {
	for _, seed := range []string{"", ".", "..\n.\n", "a\n.\nQUIT", "a.\n\n.b", strings.Repeat(".a\n", 20)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		text = strings.ReplaceAll(text, "\r", "") + "\n"
		var wire bytes.Buffer
		out := bufio.NewWriterSize(&wire, 16)
		if err := writeStuffed(out, []byte(strings.ReplaceAll(text, "\n", "\r\n"))); err != nil {
			t.Fatal(err)
		}
		_, _ = out.WriteString(".\r\n")
		out.Flush()
		in := bufio.NewReader(&wire)
		got, err := textproto.NewReader(in).ReadDotBytes()
		if err != nil || string(got) != text || in.Buffered()+wire.Len() > 0 {
			t.Errorf("%q arrived as %q, %v", text, got, err)
		}
	})
}
