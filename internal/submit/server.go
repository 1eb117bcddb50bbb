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
	maxConnections   = 256
	maxRecipients    = 1000
	maxFailedSignIns = 3

	signInTimeout  = time.Minute
	idleTimeout    = 5 * time.Minute // RFC 5321, 4.5.3.2.7
	messageTimeout = 10 * time.Minute
	writeTimeout   = time.Minute
)

var memoryLimits = budget.Limits{Total: 2 * mail.MaxSize, Share: mail.MaxSize, Patience: time.Minute}

// Config is what a Server works with.
type Config struct {
	Intake *intake.Intake
	Keys   *apps.Keys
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
	stopping  context.Context
	cutOff    context.Context // ends when the grace is over
	memory    *budget.Uploads
	outageLog rate.Sometimes
}

// Serve answers until ctx ends, and returns when the messages under way have their answers or their grace is over.
// Only a listener on loopback takes passwords without TLS.
func Serve(ctx context.Context, l net.Listener, config Config) error {
	stopping, stop := context.WithCancel(ctx)
	cutOff, cut := context.WithCancel(context.WithoutCancel(ctx))
	defer cut()
	s := &server{Config: config, stopping: stopping, cutOff: cutOff, memory: budget.NewUploads(memoryLimits), outageLog: rate.Sometimes{Interval: 10 * time.Second}}

	protocol := smtp.NewServer(smtp.BackendFunc(s.newSession))
	protocol.Domain = "mailq"
	protocol.TLSConfig = s.TLS
	protocol.AllowInsecureAuth = l.Addr().(*net.TCPAddr).IP.IsLoopback()
	protocol.EnableSMTPUTF8 = true
	protocol.MaxMessageBytes = mail.MaxSize
	protocol.MaxRecipients = maxRecipients
	// go-smtp's limit looks at every byte, and hangs up in mid-message without saying why. See maxUnused for ours.
	protocol.MaxLineLength = 0
	protocol.ErrorLog = slog.NewLogLogger(s.Log.Handler(), slog.LevelDebug)

	var door net.Listener = &listener{Listener: l, server: s, places: make(chan struct{}, maxConnections)}
	if s.ImplicitTLS {
		door = tls.NewListener(door, s.TLS)
	}
	context.AfterFunc(stopping, func() { _ = l.Close() })
	err := protocol.Serve(door)

	stop()
	defer time.AfterFunc(s.Grace, cut).Stop()
	_ = protocol.Shutdown(context.WithoutCancel(ctx))
	if ctx.Err() != nil {
		return nil
	}
	return err
}

// A listener turns away the connections past its limit.
type listener struct {
	net.Listener
	server *server
	places chan struct{}
}

func (l *listener) Accept() (net.Conn, error) {
	for {
		socket, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		select {
		case l.places <- struct{}{}:
			return newConn(l.server, socket, func() { <-l.places }), nil
		default:
		}
		l.server.outageLog.Do(func() { l.server.Log.Warn("refusing SMTP connections", "limit", maxConnections) })
		if !l.server.ImplicitTLS {
			_, _ = socket.Write([]byte("421 4.3.2 Too many connections: try again later\r\n"))
		}
		_ = socket.Close()
	}
}
