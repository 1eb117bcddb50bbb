//go:build linux

package main

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
)

const shareSpread metric = "largest app's share / smallest's"

// keyOf is the key of one of a trial's apps. All are equally long, so that one can be written over another.
func keyOf(app int) string { return fmt.Sprintf("%s%04d", apiKey[:len(apiKey)-4], app) }

func apiKeys(apps int) string {
	keys := []string{apiKeyName + ":" + apiKey}
	for app := 1; app < apps; app++ {
		keys = append(keys, fmt.Sprintf("%s%d:%s", apiKeyName, app, keyOf(app)))
	}
	return strings.Join(keys, ",")
}

// appOf deals the requests out, so that no two neighbours in the database are one app's.
func (t *trial) appOf(serial int) int { return serial / t.payload.serialsPerRequest() % max(t.apps, 1) }

func (s stencil) useKey(key string) {
	const before = "Authorization: Bearer "
	copy(s.head[bytes.Index(s.head, []byte(before))+len(before):], key)
}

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
