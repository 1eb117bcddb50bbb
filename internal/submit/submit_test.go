package submit

import (
	"context"
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/textproto"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"mailq/internal/apps"
	"mailq/internal/budget"
	"mailq/internal/testenv"
)

// These tests are about limits and time, on a fake clock and pipes. Those in which mail is queued are in e2e.

const key, otherKey = "the-key", "the-other-key"

// pipes is a listener that claims an address.
type pipes struct {
	ip     net.IP
	dialed chan net.Conn
	closed <-chan struct{}
	close  func()
}

func (p *pipes) Addr() net.Addr { return &net.TCPAddr{IP: p.ip} }
func (p *pipes) Close() error   { p.close(); return nil }

func (p *pipes) Accept() (net.Conn, error) {
	select {
	case c := <-p.dialed:
		return c, nil
	case <-p.closed:
		return nil, net.ErrClosed
	}
}

type fixture struct {
	t        *testing.T
	incoming *pipes
	stop     func() // returns when Serve has
}

func start(t *testing.T, ip string, config Config) *fixture {
	open, closeListener := context.WithCancel(context.Background())
	incoming := &pipes{net.ParseIP(ip), make(chan net.Conn), open.Done(), closeListener}
	config.Keys = new(apps.Keys)
	config.Keys.Set(apps.Secrets{Sending: []apps.SendingKey{{App: "app", Secret: key}, {App: "other", Secret: otherKey}}})
	config.Grace, config.Log = 25*time.Second, slog.New(slog.DiscardHandler)
	config.Brake, config.Buffers = apps.NewBrake(config.Log), budget.NewBuffers()
	ctx, cancel := context.WithCancel(context.Background())
	var serving sync.WaitGroup
	serving.Go(func() {
		if err := Serve(ctx, incoming, config); err != nil {
			t.Error(err)
		}
	})
	f := &fixture{t, incoming, func() { cancel(); serving.Wait() }}
	t.Cleanup(f.stop)
	return f
}

func onLoopback(t *testing.T, test func(*testing.T, *fixture)) {
	synctest.Test(t, func(t *testing.T) { test(t, start(t, "127.0.0.1", Config{})) })
}

type client struct {
	t *testing.T
	net.Conn
	replies *textproto.Conn
}

func (f *fixture) dial() *client {
	ours, theirs := net.Pipe()
	f.t.Cleanup(func() { ours.Close() })
	f.incoming.dialed <- theirs
	return &client{f.t, ours, textproto.NewConn(ours)}
}

func (c *client) secured() *client {
	secure := tls.Client(c.Conn, &tls.Config{InsecureSkipVerify: true}) //nolint:gosec // e2e verifies the certificate
	return &client{c.t, secure, textproto.NewConn(secure)}
}

func (c *client) expect(code int) string {
	c.t.Helper()
	_, text, err := c.replies.ReadResponse(code)
	if err != nil {
		c.t.Fatalf("want %d, got %v", code, err)
	}
	return text
}

func (c *client) say(line string, code int) string {
	c.t.Helper()
	fmt.Fprint(c, line+"\r\n")
	return c.expect(code)
}

func (c *client) expectHangUp() {
	c.t.Helper()
	if line, err := c.replies.ReadLine(); err == nil {
		c.t.Fatalf("want the connection closed, got %q", line)
	}
}

func (c *client) greeted() *client {
	c.expect(220)
	c.say("EHLO app", 250)
	return c
}

func (c *client) signedIn() *client {
	c.greeted().say(plainAuth(key), 235)
	return c
}

func (c *client) addressed() *client {
	c.say("MAIL FROM:<app@example.com>", 250)
	c.say("RCPT TO:<ana@example.org>", 250)
	return c
}

func encode(text string) string        { return base64.StdEncoding.EncodeToString([]byte(text)) }
func plainAuth(password string) string { return "AUTH PLAIN " + encode("\x00app\x00"+password) }

func withCertificate(t *testing.T) Config {
	_, certificate := testenv.Certificate(t)
	return Config{TLS: &tls.Config{Certificates: []tls.Certificate{certificate}}}
}

func TestLoginWorksWithAndWithoutTheNameInTheCommand(t *testing.T) {
	onLoopback(t, func(_ *testing.T, f *fixture) {
		c := f.dial().greeted()
		c.say("AUTH LOGIN", 334)
		c.say(encode("app"), 334)
		c.say(encode("wrong"), 535)
		c.say("MAIL FROM:<app@example.com>", 530)
		c.say("AUTH LOGIN "+encode("app"), 334)
		c.say(encode(key), 235)
		c.addressed()
	})
}

func TestOffLoopbackPasswordsAreTakenOnlyAfterSTARTTLS(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := start(t, "192.0.2.1", withCertificate(t)).dial()
		c.expect(220)
		if offers := c.say("EHLO app", 250); strings.Contains(offers, "AUTH") {
			t.Errorf("offered in the clear: %s", offers)
		}
		c.say(plainAuth(key), 523)
		c.say("MAIL FROM:<app@example.com>", 530)
		c.say("STARTTLS\r\n"+plainAuth(key), 220) // what comes before the handshake must not count after it
		c = c.secured()
		c.say("EHLO app", 250)
		c.say("MAIL FROM:<app@example.com>", 530)
		c.say(plainAuth(key), 235)
		c.addressed()
	})
}

func TestImplicitTLSStartsWithTheHandshake(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		config := withCertificate(t)
		config.ImplicitTLS = true
		start(t, "192.0.2.1", config).dial().secured().signedIn().addressed()
	})
}

func TestThreeWrongPasswordsEndTheConnectionWhateverIsPipelinedBehindThem(t *testing.T) {
	onLoopback(t, func(_ *testing.T, f *fixture) {
		c := f.dial().greeted()
		c.say(strings.Repeat(plainAuth("wrong")+"\r\n", 3)+plainAuth(key), 535)
		c.expect(535)
		c.expect(535)
		c.expect(421)
		c.expectHangUp()
	})
}

func TestTimeLimits(t *testing.T) {
	for name, test := range map[string]struct {
		reach   func(*client)
		trickle string // sent every 7 seconds
		limit   time.Duration
	}{
		"to sign in":      {func(c *client) { c.greeted().say("RSET", 250) }, "x", signInTimeout},
		"between mails":   {func(c *client) { c.signedIn() }, "", idleTimeout},
		"for one message": {func(c *client) { c.signedIn().addressed().say("DATA", 354) }, "x\r\n", messageTimeout},
	} {
		t.Run(name, func(t *testing.T) {
			onLoopback(t, func(t *testing.T, f *fixture) {
				c, began := f.dial(), time.Now()
				test.reach(c)
				var trickling sync.WaitGroup
				defer trickling.Wait()
				trickling.Go(func() {
					for err := error(nil); err == nil && test.trickle != ""; time.Sleep(7 * time.Second) {
						_, err = io.WriteString(c, test.trickle)
					}
				})
				said, _ := io.ReadAll(c)
				if took := time.Since(began); took != test.limit || !strings.Contains(string(said), "421 ") {
					t.Errorf("closed after %v with %q, want 421 after %v", took, said, test.limit)
				}
			})
		})
	}
}

func TestIdleConnectionsMakeWayButMessagesUnderWayDoNot(t *testing.T) {
	onLoopback(t, func(_ *testing.T, f *fixture) {
		sending, pooled, stranger := f.dial().signedIn().addressed(), f.dial().signedIn(), f.dial().greeted()
		for range maxIdleConnections {
			f.dial().expect(220)
		}
		for _, idle := range []*client{pooled, stranger} {
			idle.expect(421)
			idle.expectHangUp()
		}
		f.dial().signedIn().addressed()
		sending.say("DATA", 354)
		time.Sleep(evictionGrace)
	})
}

func TestAnAppWithTooManyMessagesUnderWayHoldsUpNoOther(t *testing.T) {
	onLoopback(t, func(_ *testing.T, f *fixture) {
		first := f.dial().signedIn().addressed()
		for range maxMessagesOfAnApp - 1 {
			f.dial().signedIn().addressed()
		}
		surplus := f.dial().signedIn()
		surplus.say("MAIL FROM:<app@example.com>", 451)
		other := f.dial().greeted()
		other.say(plainAuth(otherKey), 235)
		other.addressed().say("RSET", 250)
		first.say("RSET", 250)
		surplus.addressed()
	})
}

func TestWrongPasswordsAreBrakedAcrossConnections(t *testing.T) {
	onLoopback(t, func(t *testing.T, f *fixture) {
		began := time.Now()
		for range 15 {
			f.dial().greeted().say(plainAuth("wrong"), 535)
		}
		if f.dial().signedIn(); time.Since(began) != 6*time.Second {
			t.Errorf("15 wrong passwords and the right one took %v", time.Since(began))
		}
	})
}

func TestAnEndlessCommandLineIsCutOff(t *testing.T) {
	onLoopback(t, func(t *testing.T, f *fixture) {
		for limit, c := range map[int]*client{maxUnusedBeforeAuth: f.dial().greeted(), maxUnused: f.dial().signedIn()} {
			go func() { _, _ = io.Copy(io.Discard, c) }()
			if n, err := io.WriteString(c, strings.Repeat("x", 4*limit)); err == nil || n < limit/2 || n > 2*limit {
				t.Errorf("%d bytes of one line were read", n)
			}
		}
	})
}

func TestBadAndSurplusRecipientsAreRefusedOneByOne(t *testing.T) {
	onLoopback(t, func(_ *testing.T, f *fixture) {
		c := f.dial().signedIn()
		c.say("MAIL FROM:<app@example..com>", 553)
		c.say("MAIL FROM:<app@example.com> SIZE=40000000", 552)
		c.say("MAIL FROM:<>", 250)
		c.say("RCPT TO:<ana@example..org>", 553)
		for i := range maxRecipients {
			c.say(fmt.Sprintf("RCPT TO:<ana%d@example.org>", i), 250)
		}
		c.say("RCPT TO:<bo@example.org>", 452)
	})
}

func TestShutdownEndsIdleConnectionsAtOnceAndStalledMessagesAfterTheGrace(t *testing.T) {
	onLoopback(t, func(t *testing.T, f *fixture) {
		idle, stalled, began := f.dial().signedIn(), f.dial().signedIn().addressed(), time.Now()
		stalled.say("DATA", 354)
		go f.stop()
		if idle.expect(421); time.Since(began) != 0 {
			t.Errorf("the idle connection lasted %v", time.Since(began))
		}
		if stalled.expectHangUp(); time.Since(began) != 25*time.Second {
			t.Errorf("the stalled message had %v", time.Since(began))
		}
	})
}
