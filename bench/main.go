//go:build linux

// Bench times mailq from the outside, beside Postfix and a memory-only baseline, and prints Markdown tables.
//
//	go run ./bench -list
//	go run ./bench -run headline
//	go run ./bench -soak 10m
//
// The exit status is 1 when a trial fails or mail is lost; a missed target only shows in the tables.
//
// A case (cases.go) names the servers to compare, and the conditions, which are its plan. Each round gives each of
// these entrants one trial (trial.go): a fresh server, and a scenario (scenarios.go) that sends it a load (load.go) over
// loopback. The server relays to an SMTP sink (sink.go), whose tally (tally.go) finds lost and repeated mail by the
// serial number in each address. The medians of the rounds are held against the case's targets (target.go).
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"sync"
	"syscall"
)

// A bench holds what trials share. The database server is started when first needed.
type bench struct {
	options
	dir      string
	binary   string
	postgres func() (*postgresServer, error)
	cleanups cleanups
}

func main() {
	var err error
	if len(os.Args) > 1 && os.Args[1] == baselineCommand {
		err = serveBaseline(os.Args[2:])
	} else {
		err = run()
	}
	if err != nil {
		progress("\n%v", err)
		os.Exit(1)
	}
}

func run() error {
	o, err := parseFlags()
	if err != nil {
		return err
	}
	cases, err := o.selectCases()
	if err != nil {
		return err
	}
	if o.list {
		for _, c := range cases {
			fmt.Printf("%-34s %s\n", c.name, c.about)
		}
		return nil
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // a closed output must not skip the cleaning up
	b := &bench{options: o}
	if b.dir, err = publicTempDir(os.TempDir()); err != nil {
		return err
	}
	b.cleanups = cleanups{func() { _ = os.RemoveAll(b.dir) }}
	defer b.cleanups.run()
	if o.only == "" || strings.HasPrefix(o.only, "mailq") || o.soakFor > 0 {
		if b.binary, err = b.buildMailq(ctx); err != nil {
			return err
		}
	}
	b.postgres = sync.OnceValues(func() (*postgresServer, error) { return b.startPostgres(ctx) })

	fmt.Printf("Hardware: %s.\n\n", hardware(b.dir))
	if o.soakFor > 0 {
		return b.soak(ctx)
	}
	return b.compare(ctx, cases)
}

type cleanups []func()

// run undoes the latest step first.
func (c *cleanups) run() {
	for _, cleanup := range slices.Backward(*c) {
		cleanup()
	}
}
