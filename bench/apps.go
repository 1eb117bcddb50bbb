//go:build linux

package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
)

const shareSpread metric = "largest app's share / smallest's"

// firstApp is in the key and the sender's domain of a prebuilt request, where any other app's name can be written over it.
const firstApp = "app-0000"

func appName(app int) string { return fmt.Sprintf("app-%04d", app) }

func apiKeys(apps int) string {
	keys := make([]string, max(apps, 1))
	for app := range keys {
		keys[app] = appName(app) + ":" + keyPrefix + appName(app)
	}
	return strings.Join(keys, ",")
}

// appOf deals the requests out, so that no two neighbours in the database are one app's.
func (t *trial) appOf(serial int) int { return serial / t.payload.serialsPerRequest() % max(t.apps, 1) }

// sharedBacklog times the draining of a backlog that all apps have an equal part of. Their shares are those of its
// first half, while none has run dry.
func (t *trial) sharedBacklog(ctx context.Context) error {
	if _, err := t.hold(ctx, load{payload: t.payload, messages: t.count}); err != nil {
		return err
	}
	err := t.timeDelivery(ctx, t.figures, func() (time.Time, error) {
		began := time.Now()
		_, err := t.api.post(ctx, "/queue/resume", "")
		return began, err
	})
	shares := make([]float64, max(t.apps, 1))
	for _, serial := range t.sink.tally.earliest(t.count / 2) {
		shares[t.appOf(serial)]++
	}
	t.figures.add(shareSpread, slices.Max(shares)/slices.Min(shares))
	return err
}
