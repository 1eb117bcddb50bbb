package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"mailq/internal/apps"
	"mailq/internal/budget"
	"mailq/internal/bulk"
	api "mailq/internal/http"
	"mailq/internal/http/backend"
	"mailq/internal/http/gate"
	"mailq/internal/intake"
	"mailq/internal/library"
	"mailq/internal/mail/inbox"
	"mailq/internal/notify"
	"mailq/internal/outbox"
	"mailq/internal/queue"
	"mailq/internal/store"
	"mailq/internal/suppress"
)

// listen returns a service that answers only /health/live until open.
func listen(ctx context.Context, c *config) (s *service, err error) {
	s = &service{config: c, running: c.newRelays(), hangups: make(chan os.Signal, 1), served: make(chan error, 1)}
	signal.Notify(s.hangups, syscall.SIGHUP)
	if s.listener, err = net.Listen("tcp", string(c.Listen)); err != nil {
		return nil, fmt.Errorf("MAILQ_LISTEN: %w", err)
	}
	s.gate = gate.Gate{Brake: apps.NewBrake(c.log), Proxies: apps.Proxies(c.TrustedProxies), Buffers: budget.NewBuffers()}
	s.server = api.NewServer(ctx, c.log)
	s.secure = s.httpsCertificate.serve(c.https)
	go func() {
		if err := s.server.Serve(s.listener, s.secure); !errors.Is(err, http.ErrServerClosed) {
			s.served <- err
		}
		close(s.served)
	}()
	return s, nil
}

// openService returns a service that takes mail, but sends none before run. Only `mailq dev` has a testInbox.
func openService(ctx context.Context, c *config, testInbox *inbox.Inbox) (*service, error) {
	s, err := listen(ctx, c)
	if err != nil {
		return nil, err
	}
	if s.store, err = s.waitForStore(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("MAILQ_DATABASE: %w", err), s.server.Close())
	}
	if err := s.open(ctx, testInbox); err != nil {
		return nil, errors.Join(err, s.server.Close(), s.store.Close())
	}
	return s, nil
}

// open wires up all that stands on the store.
func (s *service) open(ctx context.Context, testInbox *inbox.Inbox) (err error) {
	c := s.config
	if s.store.SharesDiskWith(os.TempDir()) {
		budget.GuardTempFiles(s.store.RoomForTempFile)
	}
	if s.apps, err = apps.Open(ctx, s.store, c.environment(), c.log); err != nil {
		return fmt.Errorf("MAILQ_DATABASE: %w", err)
	}
	if err := s.openFeedback(ctx, testInbox); err != nil {
		return err
	}
	if s.library, err = library.Open(ctx, s.store, s.apps, c.composer); err != nil {
		return fmt.Errorf("MAILQ_DATABASE: %w", err)
	}
	publicURL, err := s.openToPublic(ctx)
	if err := cmp.Or(err, s.listenForSubmission()); err != nil {
		return err
	}
	queueConfig := c.queueConfig()
	queueConfig.Outlets = s.relayOutlets()
	c.notify.addChats(&queueConfig)
	s.webhooks = notify.NewWebhooks(c.notify.webhook, s.store, &queueConfig, c.log)
	s.queue = queue.New(s.store, queueConfig, c.log)
	s.webhooks.Follow(s.apps, s.queue)
	s.apps.Follow(func(now *apps.Snapshot) {
		c.composer.SetSigners(now.Signers())
		s.queue.SetPolicies(now.Policies())
	})
	s.intake = intake.New(s.queue, c.composer, s.apps)
	s.bulk = bulk.New(s.store, s.queue, s.intake, c.composer, c.log)
	sent := outbox.New(s.queue, c.composer)
	services := backend.Services{
		Queue: s.queue, Intake: s.intake, Outbox: sent, Bulk: s.bulk, Composer: c.composer, Library: s.library,
		Apps: s.apps, DNS: c.dnsChecker(), Sessions: apps.Sessions{Keys: s.apps.Keys, Store: s.store, Now: s.queue.Now}, Log: c.log,
		Inbox: outbox.NewInbox(sent, s.store, s.apps, testInbox), Dev: c.dev, Webhooks: s.webhooks, ReloadFailure: s.reloadFailure,
		Gate: s.gate, Chats: c.notify.chats, Feedback: s.feedback, PublicURL: publicURL,
		Suppressions: suppress.New(s.store, s.queue, s.apps, s.bulk), Links: &apps.Links{Store: s.store, Now: s.queue.Now},
	}
	if c.dev && c.Templates != "" {
		services.BeforeRequest = s.editReloader()
	}
	s.server.Open(services)
	return nil
}

// waitForStore outlasts an outage, but not a wrong setting.
func (s *service) waitForStore(ctx context.Context) (*store.Store, error) {
	for try := 0; ; try++ {
		opened, err := store.Open(ctx, s.storeOptions())
		if err == nil || ctx.Err() != nil || !store.IsOutage(s.database, err) {
			return opened, err
		}
		if try%10 == 0 {
			s.log.Error("waiting for the database", "address", s.listener.Addr().String(), "error", err)
		}
		select {
		case <-time.After(time.Second):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}
