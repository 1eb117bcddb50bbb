package relay

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/wneessen/go-mail/smtp"
)

// TLSMode is how a connection is secured. Certificates are always verified.
type TLSMode string

const (
	UseStartTLS TLSMode = "starttls"
	UseTLS      TLSMode = "tls"
	NoTLS       TLSMode = "none"
)

const (
	connectTimeout = 10 * time.Second
	openTimeout    = 30 * time.Second // from the greeting to the end of AUTH
)

var (
	errNoStartTLS  = errors.New("the relay does not offer STARTTLS")
	errNoAuth      = errors.New("the relay offers no way to sign in")
	errWantsOAuth  = errors.New("the relay offers neither PLAIN nor LOGIN")
	errUnencrypted = errors.New("credentials are never sent unencrypted over a network")
)

// IsLoopback reports whether a host name or address can only mean this machine.
func IsLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && address.IsLoopback()
}

// Check opens a session and closes it again, apart from all others.
func (r *Relay) Check(ctx context.Context) *Failure {
	session, failure := r.dial(ctx)
	if failure == nil {
		session.quit()
	}
	return failure
}

func (r *Relay) dial(ctx context.Context) (*Session, *Failure) {
	conn, err := r.DialContext(ctx, "tcp", net.JoinHostPort(r.Host, strconv.Itoa(r.Port)))
	if err != nil {
		return nil, newFailure(Connect, err)
	}
	// go-mail heeds no context, so the raw connection is how we time out and abort.
	s := &Session{relay: r, conn: conn, unwatch: context.AfterFunc(ctx, func() { _ = conn.Close() })}
	s.setTimeout(openTimeout)
	client, failure := r.greet(ctx, conn)
	if failure == nil && r.Username != "" {
		failure = r.signIn(ctx, client, conn)
	}
	if failure != nil {
		s.Abort()
		return nil, failure
	}
	s.text, s.out = client.Text, bufio.NewWriterSize(client.Text.W, 64<<10)
	s.offers = readOffers(client)
	s.offers.Pipelining = s.offers.Pipelining && r.Pipelining
	return s, nil
}

func (r *Relay) greet(ctx context.Context, conn net.Conn) (*smtp.Client, *Failure) {
	tlsConfig := &tls.Config{ServerName: r.Host, RootCAs: r.RootCAs}
	if r.TLS == UseTLS {
		secure := tls.Client(conn, tlsConfig)
		if err := secure.HandshakeContext(ctx); err != nil {
			return nil, newFailure(Connect, err).as(noTLS)
		}
		conn = secure
	}
	client, err := smtp.NewClient(conn, r.Host)
	if err != nil {
		return nil, newFailure(Greeting, err)
	}
	if err := client.Hello(r.helloName(conn)); err != nil {
		return nil, newFailure(Hello, err)
	}
	if r.TLS == UseStartTLS {
		if offered, _ := client.Extension("STARTTLS"); !offered {
			return nil, newFailure(StartTLS, errNoStartTLS)
		}
		if err := client.StartTLS(tlsConfig); err != nil {
			return nil, newFailure(StartTLS, err)
		}
	}
	return client, nil
}

// helloName falls back on an address literal (RFC 5321, 4.1.4), since relays refuse "localhost".
func (r *Relay) helloName(conn net.Conn) string {
	if r.Helo != "" {
		return r.Helo
	}
	local := addressOf(conn.LocalAddr())
	if local.Is6() {
		return "[IPv6:" + local.WithZone("").String() + "]"
	}
	return "[" + local.String() + "]"
}

func addressOf(address net.Addr) netip.Addr { return address.(*net.TCPAddr).AddrPort().Addr().Unmap() }

// offers are the extensions that a relay has announced.
type offers struct {
	Pipelining, EightBit, UTF8 bool
	MaxSize                    int  // 0 if it states none
	bare                       bool // it announced none of the common extensions
}

func readOffers(client *smtp.Client) offers {
	has := func(extension string) bool {
		offered, _ := client.Extension(extension)
		return offered
	}
	_, size := client.Extension("SIZE")
	maxSize, _ := strconv.Atoi(size)
	return offers{
		Pipelining: has("PIPELINING"), EightBit: has("8BITMIME"), UTF8: has("SMTPUTF8"), MaxSize: maxSize,
		bare: !slices.ContainsFunc([]string{"PIPELINING", "8BITMIME", "SIZE", "AUTH", "STARTTLS", "ENHANCEDSTATUSCODES"}, has),
	}
}
