//go:build linux

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"time"

	"mailq/internal/testenv/dnstest"
)

const (
	defaultSenders = 16
	defaultClients = 32
	trialLimit     = 30 * time.Minute
)

// A plan is the conditions of a trial.
type plan struct {
	payload  payload
	relay    relay
	senders  int // 0 means defaultSenders
	overSMTP bool

	// Only mailq has these.
	nodes        int  // 0 means one
	apps         int  // likewise
	domains      bool // each app is given its sender domain
	dkim         bool
	feedback     bool // the relay counts as SendGrid, and mail gets stamps for its events
	suppressions int  // before -scale
	webhooks     endpoint
	fsyncDelay   time.Duration
	settings     []string
}

// A trial is one run of one contender: a fresh folder, a fresh sink and a fresh server.
type trial struct {
	plan
	bench   *bench
	count   int // messages, already scaled
	repeats int // of a scenario's timings, for an entrant that gets only one trial
	profile string
	figures figures

	dir          string
	sink         *sink
	dns          *dnstest.Server
	servers      []*process
	database     *process // a PostgreSQL of our own
	entrances    []string // the address at which each server takes mail
	smtpPassword string
	api          api
	webhookCalls atomic.Int64
	cleanups     cleanups
}

// skipped says why a contender cannot run on this machine.
type skipped string

func (s skipped) Error() string { return string(s) }

// run starts the contender, plays the scenario, and leaves nothing behind but t.figures.
func (t *trial) run(ctx context.Context, c contender, play scenario, limit time.Duration) error {
	defer t.cleanups.run()
	// The sink outlives the servers, so that a copy sent at the last moment still counts.
	sinkCtx, stopSink := context.WithCancel(context.WithoutCancel(ctx))
	defer stopSink()
	if err := t.prepare(sinkCtx); err != nil {
		return err
	}

	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("still not done after %s", limit))
	err := c.start(ctx, t)
	if err == nil {
		syscall.Sync() // or this trial would pay for writing out the one before
		err = play(t, ctx)
	}
	cancel()

	var peak float64
	for _, server := range t.servers {
		// If a server crashed, that explains any other error.
		err = cmp.Or(server.crash(), err)
		server.stop(syscall.SIGTERM)
		peak += server.usage().peakMB
	}
	totals := t.sink.tally.read()
	if totals.strays > 0 {
		err = errors.Join(err, fmt.Errorf("the sink got mail for %d addresses that were never sent to", totals.strays))
	}
	if err != nil {
		for _, server := range t.servers {
			err = server.explain(err)
		}
		return err
	}
	t.figures.add(memory, peak)
	t.figures.add(lost, float64(totals.missing))
	t.figures.add(duplicated, float64(totals.duplicated))
	return nil
}

func (t *trial) prepare(ctx context.Context) (err error) {
	t.senders, t.nodes, t.apps = cmp.Or(t.senders, defaultSenders), max(t.nodes, 1), max(t.apps, 1)
	if t.dir, err = publicTempDir(t.bench.dir); err != nil {
		return err
	}
	t.cleanups = append(t.cleanups, func() { _ = os.RemoveAll(t.dir) })
	if t.sink, err = startSink(ctx, t.relay); err != nil {
		return err
	}
	// Only generated content is a template: a user's file may hold another template language's braces.
	template := t.payload
	template.file = ""
	return errors.Join(template.writeTemplates(t.templatesPath()), os.WriteFile(t.caPath(), t.sink.caPEM, 0o600))
}

func (t *trial) templatesPath() string { return filepath.Join(t.dir, "templates") }
func (t *trial) caPath() string        { return filepath.Join(t.dir, "ca.pem") }

// launch starts a server that takes load at entrance.
func (t *trial) launch(ctx context.Context, entrance string, server *process) error {
	t.servers, t.entrances = append(t.servers, server), append(t.entrances, entrance)
	return server.start(ctx)
}

// cpu is the processor time that the servers and their database have used.
func (t *trial) cpu() (total time.Duration) {
	for _, server := range t.servers {
		total += server.usage().cpu
	}
	if t.database != nil {
		total += t.database.usage().cpu
	}
	return total
}
