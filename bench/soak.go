//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	soakRate      = 500 // messages a second
	soakApps      = 7
	soakFaultOdds = 2000 // a message takes four steps, so this is about a fault a second
	soakBounces   = 200  // one in so many; no multiple of soakApps, so that every app has some
	soakHistory   = 30 * time.Second

	standbySenders = 2 // which mailq has beyond MAILQ_WORKERS
)

// A soak keeps mailq under steady load while its relay misbehaves and it is killed.
type soak struct {
	*trial
	length   time.Duration
	provider *provider
	vitals   vitals

	kills, outages, refusals int
}

// soak fails if mail is lost, is repeated without cause or goes to a bounced address, or if mailq grows.
func (b *bench) soak(ctx context.Context) error {
	c := contender{"mailq", startMailqOnSQLite}
	if b.only == "mailq-pg" {
		c.start = startMailqOnPostgres
	}
	t := &trial{bench: b, figures: figures{}, profile: b.profilePath("soak"), plan: plan{
		payload: payload{size: 10 * kb}, apps: soakApps, domains: true, feedback: true,
		settings: []string{"MAILQ_RETRY_MIN=50ms", "MAILQ_RETRY_MAX=500ms", "MAILQ_KEEP_BODIES=10s", "MAILQ_KEEP_HISTORY=" + soakHistory.String()},
	}}
	s := &soak{trial: t, length: b.soakFor, provider: newProvider(soakBounces)}
	if err := t.run(ctx, c, func(_ *trial, ctx context.Context) error { return s.play(ctx) }, s.length+trialLimit); err != nil {
		return err
	}
	return s.judge()
}

func (s *soak) play(ctx context.Context) error {
	s.sink.headers.on.Store(true)
	group, running := errgroup.WithContext(ctx)
	var drained atomic.Bool
	group.Go(func() error {
		defer drained.Store(true)
		if err := s.endure(running); err != nil {
			return err
		}
		return s.drain(running)
	})
	group.Go(func() error {
		return poll(running, time.Second, func() (bool, error) {
			last := drained.Load()
			return last, s.reportEvents(running)
		})
	})
	if err := group.Wait(); err != nil {
		return err
	}
	return s.mailTheBounced(ctx)
}

func (s *soak) endure(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	// Only the waits end with the soak's time. A restart that is under way then is finished.
	timed, cancel := context.WithTimeout(ctx, s.length)
	defer cancel()
	nowAndThen := func(mean time.Duration, act func() error) {
		group.Go(func() (err error) {
			for err == nil && sleep(timed, mean/2+rand.N(mean)) {
				err = act()
			}
			return err
		})
	}

	faults := &s.sink.faults
	faults.oneIn.Store(soakFaultOdds)
	defer faults.oneIn.Store(0)
	nowAndThen(min(30*time.Second, s.length/3), func() error {
		s.outages++
		faults.outage.Store(true)
		sleep(timed, time.Second+rand.N(2*time.Second))
		faults.outage.Store(false)
		return nil
	})
	first := rand.IntN(len(accountRefusals)) // so that short soaks do not all meet the same few
	nowAndThen(min(30*time.Second, s.length/4), func() error {
		refusal := &accountRefusals[(first+s.refusals)%len(accountRefusals)]
		progress("The relay refuses all mail: %s", refusal.reply)
		faults.refusal.Store(refusal)
		s.refusals++
		sleep(timed, 2*time.Second+rand.N(6*time.Second)) // mostly longer than mailq takes to give up on one bad message
		faults.refusal.Store(nil)
		return nil
	})
	if s.bench.kills {
		nowAndThen(min(15*time.Second, s.length/4), func() error {
			s.kills++
			_, err := s.servers[0].killAndStart(ctx)
			return err
		})
	} else {
		nowAndThen(s.length/100, func() error { return s.vitals.sample(ctx, s.trial) })
	}

	perSecond := float64(s.bench.scaled(soakRate))
	group.Go(func() error {
		messages := int(perSecond * s.length.Seconds())
		_, err := s.offer(ctx, load{payload: s.payload, messages: messages, perSecond: perSecond, until: timed.Done(), persist: true})
		return err
	})
	err := group.Wait()
	fmt.Printf("Soak of %s at %.0f messages/s from %d apps, with random relay faults, %d outages, %d refusals of the account and %d kills.\n\n",
		s.length, perSecond, s.apps, s.outages, s.refusals, s.kills)
	return err
}

// reportEvents posts an event for each mail that has arrived since the last call. Like a provider, it tries again
// while mailq is down.
func (s *soak) reportEvents(ctx context.Context) error {
	for _, body := range s.provider.posts(s.sink.headers.take()) {
		began := time.Now()
		for err := s.api.postEvents(ctx, body); err != nil; err = s.api.postEvents(ctx, body) {
			if time.Since(began) > stallLimit || !sleep(ctx, 100*time.Millisecond) {
				return err
			}
		}
	}
	return nil
}

// drain lets the queue run dry, and reports its dead letters.
func (s *soak) drain(ctx context.Context) error {
	if _, err := s.api.awaitQueue(ctx, queueHealth.empty); err != nil {
		return err
	}
	fmt.Print("Dead letters:")
	for _, reason := range []string{"rejected", "exhausted", "expired", "dropped", "render", "crashed", "unconfirmed"} {
		count, err := s.api.countDeadLetters(ctx, reason)
		if err != nil {
			return err
		}
		fmt.Printf(" %s %d.", reason, count)
	}
	// After two hang-ups past the dot, mailq leaves the choice to a person. No other dead letter gets this second chance.
	fmt.Printf("\nNot at the sink before the unconfirmed ones were retried: %d.\n", s.sink.tally.read().missing)
	if _, err := s.api.post(ctx, "/dead-letters/retry", `{"all":true,"reason":"unconfirmed"}`); err != nil {
		return err
	}
	_, err := s.api.awaitQueue(ctx, queueHealth.empty)
	return err
}

// mailTheBounced writes once more to each address that has bounced. None of that mail may reach the sink.
func (s *soak) mailTheBounced(ctx context.Context) error {
	for serial := range s.provider.bounced {
		app := appName(s.appOf(serial))
		body := fmt.Sprintf(`{"from":"orders@%s","to":%q,"subject":"Again","text":"Hello"}`, app+domainSuffix, address(serial))
		if _, err := s.api.postAs(ctx, app, "/emails", body); err != nil {
			return err
		}
	}
	if _, err := s.api.awaitQueue(ctx, queueHealth.empty); err != nil {
		return err
	}
	bounced, through := len(s.provider.bounced), len(s.sink.headers.take())
	fmt.Printf("Bounced %d. Of a second mail to each, %d got through.\n", bounced, through)
	if bounced == 0 || through > 0 {
		return errors.New("the soak needs bounces, and each must suppress its address")
	}
	return nil
}

func (s *soak) judge() (err error) {
	totals := s.sink.tally.read()
	// A message is sent again when the reply to its dot is lost, and a kill can repeat one for each connection.
	mostCopies := totals.unanswered + s.kills*(s.senders+standbySenders)
	fmt.Printf("Accepted %d, lost %d, duplicated %d. The sink took %d and hung up in place of its reply.\n\n",
		totals.accepted, totals.missing, totals.duplicated, totals.unanswered)
	if totals.missing > 0 {
		err = errors.New("mail was lost")
	}
	if totals.duplicated > mostCopies {
		err = errors.Join(err, fmt.Errorf("lost replies and kills account for only %d duplicates", mostCopies))
	}
	growth := s.vitals.print()
	if growth != nil && s.length/4 < 2*soakHistory {
		fmt.Printf("Growth fails only a soak of %s or more, since the history is still filling in a shorter one.\n", 8*soakHistory)
		return err
	}
	return errors.Join(err, growth)
}
