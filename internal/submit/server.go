// Package submit takes mail over SMTP, from clients that sign in with an API key, and puts it in the queue.
package submit

import (
	"context"
	"crypto/tls"
	"log/slog"
	"net"
	"time"

	"github.com/emersion/go-smtp"
	"golang.org/x/time/rate"

	"mailq/internal/apps"
	"mailq/internal/budget"
	"mailq/internal/intake"
	"mailq/internal/mail"
)

const (
	serverName = "mailq"

	maxIdleConnections = 512
	maxMessagesOfAnApp = 256
	maxRecipients      = 1000
	maxFailedSignIns   = 3

	signInTimeout  = time.Minute
	idleTimeout    = 5 * time.Minute // RFC 5321, 4.5.3.2.7
	messageTimeout = 10 * time.Minute
	writeTimeout   = time.Minute
)

// Config is what a Server works with.
type Config struct {
	Intake  *intake.Intake
	Keys    *apps.Keys
	Brake   *apps.Brake
	Buffers *budget.Buffers
	// TLS, if set, is offered by STARTTLS, or spoken from the first byte with ImplicitTLS.
	TLS         *tls.Config
	ImplicitTLS bool
	// Grace is how long messages under way get to finish when Serve is told to stop.
	Grace time.Duration
	Log   *slog.Logger
}

// A server is what the connections of one listener share.
type server struct {
	Config
	stopping    context.Context
	cutOff      context.Context // ends when the grace is over
	connections *budget.Connections
	outageLog   rate.Sometimes
}

// Serve answers until ctx ends, and returns when the messages under way have their answers or their grace is over.
// Only a listener on loopback takes passwords without TLS.
func Serve(ctx context.Context, l net.Listener, config Config) error {
	stopping, stop := context.WithCancel(ctx)
	cutOff, cut := context.WithCancel(context.WithoutCancel(ctx))
	defer cut()
	s := &server{Config: config, stopping: stopping, cutOff: cutOff, outageLog: rate.Sometimes{Interval: 10 * time.Second}}
	s.connections = budget.NewConnections(maxIdleConnections, maxMessagesOfAnApp)

	protocol := smtp.NewServer(smtp.BackendFunc(s.newSession))
	protocol.Domain = serverName
	protocol.TLSConfig = s.TLS
	protocol.AllowInsecureAuth = l.Addr().(*net.TCPAddr).IP.IsLoopback()
	protocol.EnableSMTPUTF8 = true
	protocol.MaxMessageBytes = mail.MaxSize
	protocol.MaxRecipients = maxRecipients
	// go-smtp's limit looks at every byte, and hangs up in mid-message without saying why. See maxUnused for ours.
	protocol.MaxLineLength = 0
	protocol.ErrorLog = slog.NewLogLogger(s.Log.Handler(), slog.LevelDebug)

	var incoming net.Listener = &listener{Listener: l, server: s}
	if s.ImplicitTLS {
		incoming = tls.NewListener(incoming, s.TLS)
	}
	context.AfterFunc(stopping, func() { _ = l.Close() })
	err := protocol.Serve(incoming)

	stop()
	defer time.AfterFunc(s.Grace, cut).Stop()
	_ = protocol.Shutdown(context.WithoutCancel(ctx))
	if ctx.Err() != nil {
		return nil
	}
	return err
}

// A listener lays a conn over each socket.
type listener struct {
	net.Listener
	server *server
}

func (l *listener) Accept() (net.Conn, error) {
	socket, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return newConn(l.server, socket), nil
}
