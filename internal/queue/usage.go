package queue

import (
	"context"
	"time"

	"mailq/internal/store"
)

// AppTotals counts every app's mail, in two queries. An app that has never had any is left out.
func (q *EmailQueue) AppTotals(ctx context.Context) (map[string]AppTotals, error) {
	return q.store.AppTotals(ctx)
}

// AppActivity returns how much mail of some apps finished in each of the last n hours. The current one is last.
func (q *EmailQueue) AppActivity(ctx context.Context, apps []string, n int) (map[string][]Period, error) {
	return q.store.AppActivity(ctx, apps, n)
}

// Usage returns an app's days from that of since to that of until, quiet ones included. It looks no further than today,
// which a zero until stands for, and 400 days back.
func (q *EmailQueue) Usage(ctx context.Context, app string, since, until time.Time) ([]Day, error) {
	return q.store.Usage(ctx, app, since, until)
}

// Totals counts what a lane holds. It reads a few rows, however much that is.
func (q *EmailQueue) Totals(ctx context.Context, lane Lane) (store.Totals, error) {
	return q.store.Totals(ctx, lane)
}

// Activity returns how much mail finished in each of the last n periods, up to a day back. The current one is last.
func (q *EmailQueue) Activity(ctx context.Context, period time.Duration, n int) ([]Period, error) {
	return q.store.Activity(ctx, Mail, period, n)
}
