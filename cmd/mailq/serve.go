package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"runtime"
	"runtime/pprof"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"mailq/internal/apps"
	"mailq/internal/budget"
	"mailq/internal/bulk"
	"mailq/internal/feedback"
	api "mailq/internal/http"
	"mailq/internal/http/gate"
	"mailq/internal/intake"
	"mailq/internal/library"
	"mailq/internal/mail/relay"
	"mailq/internal/notify"
	"mailq/internal/queue"
	"mailq/internal/store"
)

const (
	// shutdownGrace is how long sends in flight get after SIGTERM.
	shutdownGrace = 25 * time.Second
	// shutdownLimit leaves time to record those that were cut off, and ends before a supervisor's usual 30 seconds.
	shutdownLimit = shutdownGrace + 4*time.Second
)

type serveCommand struct{}

func (serveCommand) Run(ctx context.Context) error {
	c, err := loadConfig(false)
	if err != nil {
		return err
	}
	if os.Getenv("GOGC") == "" {
		budget.LimitGarbage()
	}
	s, err := openService(ctx, c, nil)
	if err != nil && ctx.Err() != nil {
		c.log.Info("stopped before the database was open")
		return nil
	} else if err != nil {
		return err
	}
	return s.run(ctx)
}

// A service is all of mailq, wired together.
type service struct {
	*config
	store    *store.Store
	queue    *queue.EmailQueue
	intake   *intake.Intake
	bulk     *bulk.Jobs
	webhooks *notify.Webhooks
	feedback *feedback.Service
	running  []*relay.Relay // in the order of config.relays
	apps     *apps.Directory
	library  *library.Library
	gate     gate.Gate
	server   *api.Server
	listener net.Listener
	served   chan error // why the server has ended
	hangups  chan os.Signal

	secure         *tls.Config  // nil for plain HTTP
	publicListener net.Listener // nil if there is none

	submission       submission
	httpsCertificate renewable
	lastReload       atomic.Pointer[environment]
}

// run returns after ctx has ended and everything in flight has finished.
func (s *service) run(ctx context.Context) error {
	if s.CPUProfile != "" {
		profile, err := os.Create(s.CPUProfile)
		if err != nil {
			return fmt.Errorf("MAILQ_CPU_PROFILE: %w", err)
		}
		defer profile.Close()
		_ = pprof.StartCPUProfile(profile)
		defer pprof.StopCPUProfile()
	}
	// The live heap is a few megabytes, so under load the collector would run every few milliseconds. This ballast
	// counts as live, which spaces its runs out, and is never touched, so it takes no memory itself. GOGC=400 saves
	// as much CPU, but doubles the peak memory of large attachments.
	defer runtime.KeepAlive(make([]byte, 32<<20))
	s.log.Info("listening", "address", s.listener.Addr().String(), "tls", s.https != nil, "version", version())

	parts, ctx := errgroup.WithContext(ctx)
	start := func(part func(context.Context)) { parts.Go(func() error { part(ctx); return nil }) }
	start(s.queue.Run)
	start(s.apps.Run)
	start(s.library.Run)
	start(s.bulk.Run)
	start(s.webhooks.Run)
	start(s.feedback.Run)
	start(notify.NewWatcher(s.queue, s.notify.chats, s.log).Run)
	start(s.reloadOnHangup)
	start(s.stopAccepting)
	parts.Go(func() error { return s.serveSubmission(ctx) })
	parts.Go(func() error { return s.servePublic(ctx) })
	parts.Go(func() error { return <-s.served })
	defer s.log.Info("stopped")
	stopped := make(chan error, 1)
	go func() { stopped <- errors.Join(parts.Wait(), s.store.Close()) }()
	<-ctx.Done()
	select {
	case err := <-stopped:
		return err
	case <-time.After(shutdownLimit):
		return errors.New("gave up waiting for the database to answer: accepted mail is safe, and what was in flight may be sent again")
	}
}

func (s *service) stopAccepting(ctx context.Context) {
	<-ctx.Done()
	s.log.Info("stopping: letting sends in flight finish")
	shutDown(ctx, s.server)
}

func shutDown(ctx context.Context, server *api.Server) {
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
	defer cancel()
	if server.Shutdown(grace) != nil {
		_ = server.Close()
	}
}
