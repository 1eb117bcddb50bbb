package relay

import (
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"mailq/internal/breaker"
	"mailq/internal/testenv/smtptest"
)

func TestWaitingSenderGetsAConnectionBeforeTheOneThatReleasedIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, _ := pipedSession(t, 0, 0)
		var order []string
		go func() {
			if s, err := s.relay.Session(t.Context(), false); err == nil {
				order = append(order, "waiter")
				s.Release()
			}
		}()
		synctest.Wait()
		if s.CanOverlap() {
			t.Error("the session would go on to another message while one waits")
		}
		s.Release()
		open(t, s.relay)
		if order = append(order, "releaser"); order[0] != "waiter" {
			t.Errorf("served in the order %v", order)
		}
	})
}

func TestFreshSessionReplacesAnIdleOneAtTheLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := smtptest.Start(t, smtptest.Options{InMemory: true})
		r := newRelay(t, server, func(c *Config) { c.DialContext = server.Dial })
		open(t, r).Release()
		if _, err := r.Session(t.Context(), true); err != nil {
			t.Fatal(err)
		}
		if got, want := server.Connections(), (smtptest.Connections{Total: 2, Open: 1, Peak: 1, Quits: 1}); got != want {
			t.Errorf("connections %+v, want %+v", got, want)
		}
	})
}

func TestOneConnectionTooManyStaysClosedForAMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := New(Config{Connections: 4}, slog.New(slog.DiscardHandler))
		f := said(Dot, "432 4.3.2 Concurrent connections limit exceeded")
		r.limitConnections(f, 3)
		time.Sleep(59 * time.Second)
		during := r.crowded.or(r.Connections)
		time.Sleep(time.Second)
		if after := r.crowded.or(r.Connections); during != 3 || after != 4 || f.Blame != breaker.Nobody {
			t.Errorf("the limit was %d, then %d, and the failure is %+v", during, after, f)
		}
	})
}

func TestProviderIsKnownByNameOrElseByHost(t *testing.T) {
	for given, want := range map[[2]string]string{
		{"", "email-smtp.eu-west-1.amazonaws.com"}:      "ses",
		{"", "SMTP.Office365.com."}:                     "microsoft",
		{"", "example-com.mail.protection.outlook.com"}: "other",
		{"", "smtp-broadcasts.postmarkapp.com"}:         "postmark",
		{"", "smtp.eu.mailgun.org"}:                     "mailgun",
		{"", "smtp.gmail.com.example.net"}:              "other",
		{"", "ec2-192-0-2-1.compute-1.amazonaws.com"}:   "other",
		{"ses", "127.0.0.1"}:                            "ses",
		{"other", "email-smtp.us-east-1.amazonaws.com"}: "other",
	} {
		if got := FindProvider(given[0], given[1]).Name; got != want {
			t.Errorf("%q: got %s, want %s", given, got, want)
		}
	}
}
