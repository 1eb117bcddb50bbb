//go:build linux

package main

import (
	"bytes"
	"context"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
)

const retryP99 metric = "accept p99 while all dead letters are retried, ms"

// In a path, ID and ADDRESS stand for those of the oldest delivered message, and SERIAL for the number in that address.
// The searches range from those that find nothing, through e37 in one address of 700, to those that find all.

func adminPages() []string {
	return []string{"/admin", "/admin/mail", "/admin/mail/ID", "/admin/templates",
		"/admin/mail?q=ADDRESS", "/admin/mail?q=SERIAL", "/admin/mail?q=e37", "/admin/mail?q=amelia", "/admin/mail?q=parcel+4711",
		"/admin/mail?status=sent", "/admin/mail?app=:admin",
		"/admin/failed", "/admin/failed?q=e37", "/admin/failed?q=no-such-text", "/admin/failed?reason=rejected"}
}

func apiReads() []string {
	return []string{"/emails", "/emails?after=ID", "/emails/ID", "/dead-letters", "/health/queue", "/metrics",
		"/emails?q=ADDRESS", "/emails?q=SERIAL", "/emails?q=parcel+4711", "/emails?q=Grace+Hopper", "/emails?q=no-such-text",
		"/emails?q=rare@example.com", "/emails?q=0100018c4e1f77aa", "/emails?from=parcels@example.com", "/emails?from=example.com",
		"/emails?tag=parcel:4711", "/emails?app=", "/emails?until=2026-01-02",
		"/emails?status=failed", "/emails?status=complained", "/emails?status=canceled&q=example", "/dead-letters?reason=expired"}
}

// rareEmail is the oldest message. It is never sent, and has a subject, name, sender, Message-ID and tag of its own.
const rareEmail = `{"from":"parcels@example.com","to":"Grace Hopper <grace@example.org>","subject":"Your parcel 4711 is late","text":"Sorry.",
	"headers":{"Message-ID":"<rare@example.com>"},"tags":[{"name":"parcel","value":"4711"}],"scheduled_at":"in 1 day"}`

var (
	findsRare   = regexp.MustCompile(`parcel|Grace|rare@|app=|canceled`)
	findsOldest = regexp.MustCompile(`ADDRESS|SERIAL`)
)

// indexTime is left to the search index after a large fill, since it gives way to a busy queue.
const indexTime = time.Minute

func readTime(path string) metric { return metric("GET " + path + ", ms") }

// history stores t.count messages, a tenth of them dead letters. It then times what an operator reads, and accepts
// while all the dead letters are retried.
func (t *trial) history(ctx context.Context) error {
	rare, err := decode[identified](t.api.post(ctx, "/emails", rareEmail))
	if err == nil {
		_, err = t.api.post(ctx, "/emails/"+rare.ID+"/cancel", "")
	}
	if err != nil {
		return err
	}
	l := t.filling()
	l.rejectEvery = min(10, l.requests()+1)
	if err := t.deliver(ctx, figures{}, l); err != nil {
		return err
	}
	dead := l.requests() / l.rejectEvery * l.payload.batch
	if err := t.awaitDeadLetters(ctx, dead); err != nil {
		return err
	}
	if err := t.timeReads(ctx, rare.ID); err != nil {
		return err
	}
	return t.timeRetry(ctx, dead)
}

func (t *trial) awaitDeadLetters(ctx context.Context, want int) error {
	state, err := t.api.awaitQueue(ctx, func(h queueHealth) bool { return h.Dead >= want })
	if err == nil && state.Dead != want {
		return fmt.Errorf("there are %d dead letters, but the sink refused %d messages", state.Dead, want)
	}
	return err
}

func (t *trial) timeReads(ctx context.Context, rareID string) error {
	oldest, began := address(0), time.Now()
	found, err := decode[page](t.api.get(ctx, "/emails?q="+url.QueryEscape(oldest)))
	if err != nil {
		return err
	}
	if len(found.Data) != 1 {
		return fmt.Errorf("a search for %s found %d messages, not one", oldest, len(found.Data))
	}
	t.figures.add("a search for an address just after the fill, ms", millis(time.Since(began)))
	if t.count > 10_000 {
		sleep(ctx, indexTime)
	}
	id, serial := found.Data[0].ID, oldest[nameLength+1:][:serialLength]
	fill := strings.NewReplacer("ADDRESS", url.QueryEscape(oldest), "SERIAL", serial, "ID", id)
	for range t.repeats {
		for _, path := range append(apiReads(), adminPages()...) {
			began := time.Now()
			answer, err := t.api.get(ctx, fill.Replace(path))
			if err != nil {
				return err
			}
			t.figures.add(readTime(path), millis(time.Since(began)))
			if findsOldest.MatchString(path) && !bytes.Contains(answer, []byte(id)) || findsRare.MatchString(path) && !bytes.Contains(answer, []byte(rareID)) {
				return fmt.Errorf("GET %s does not show the message that it is for", path)
			}
		}
	}
	return nil
}

// timeRetry keeps up a light load from before the retry until the sink has refused every dead letter again.
func (t *trial) timeRetry(ctx context.Context, dead int) error {
	const perSecond, lead = 500, 200 * time.Millisecond
	group, ctx := errgroup.WithContext(ctx)
	retried := make(chan struct{})
	group.Go(func() error {
		defer close(retried)
		sleep(ctx, lead)
		began := time.Now()
		answer, err := decode[counted](t.api.post(ctx, "/dead-letters/retry", `{"all":true}`))
		if err != nil {
			return err
		}
		if answer.Count != dead {
			return fmt.Errorf("%d of %d dead letters were retried", answer.Count, dead)
		}
		t.figures.add("POST /dead-letters/retry for all, ms", millis(time.Since(began)))
		return t.awaitDeadLetters(ctx, dead)
	})
	var sent offered
	group.Go(func() (err error) {
		messages := perSecond * int(trialLimit.Seconds())
		if sent, err = t.offer(ctx, load{payload: t.payload, messages: messages, perSecond: perSecond, until: retried}); err == nil {
			_, err = t.sink.tally.await(ctx, 0)
		}
		return err
	})
	err := group.Wait()
	t.figures.add(retryP99, sent.latencies.quantile(0.99))
	t.figures.add("slowest accept while all dead letters are retried, ms", sent.latencies.quantile(1))
	return err
}
