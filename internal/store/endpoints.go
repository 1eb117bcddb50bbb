package store

import (
	"context"
	"errors"
	"strings"
	"time"
)

// An Endpoint is a URL that webhooks are posted to.
type Endpoint struct {
	ID                string
	App               string // empty for every app's events
	URL               string
	Events            []string
	Secret, OldSecret string
	RotatedAt         time.Time
	DisabledAt        time.Time // zero while it is enabled
	DisabledCause     string
	CreatedAt         time.Time
}

const endpointColumns = `id, app, url, events, secret, old_secret, rotated_at, disabled_at, disabled_cause, created_at`

func (r reader) endpoints(ctx context.Context) ([]Endpoint, error) {
	return collect(r.query(ctx, `SELECT `+endpointColumns+` FROM webhook_endpoints ORDER BY created_at DESC, id`), func(scan scanner, e *Endpoint) error {
		var events string
		err := scan(&e.ID, &e.App, &e.URL, &events, &e.Secret, &e.OldSecret, asTime(&e.RotatedAt), asTime(&e.DisabledAt), &e.DisabledCause, asTime(&e.CreatedAt))
		e.Events = strings.Fields(events)
		return err
	})
}

// PutEndpoint adds an endpoint, or replaces it.
func PutEndpoint(e Endpoint) []Checkpoint {
	return []Checkpoint{DeleteEndpoint(e.ID), execute(`INSERT INTO webhook_endpoints (`+endpointColumns+`) VALUES `+placeholders(10),
		e.ID, e.App, e.URL, strings.Join(e.Events, " "), e.Secret, e.OldSecret, micros(e.RotatedAt), micros(e.DisabledAt), e.DisabledCause, micros(e.CreatedAt))}
}

// DeleteEndpoint leaves its events to DeleteStrayEvents.
func DeleteEndpoint(id string) Checkpoint {
	return execute(`DELETE FROM webhook_endpoints WHERE id = ?`, id)
}

// An EventBacklog is the events that an endpoint has not taken.
type EventBacklog struct{ Waiting, Dead int }

// EventBacklogs is by route.
func (s *Store) EventBacklogs(ctx context.Context) (map[string]EventBacklog, error) {
	backlogs, dead := map[string]EventBacklog{}, Filter{Lane: Webhooks, Status: Failed}.selection(s.Now())
	found := s.query(ctx, `SELECT route, count(*), 0 FROM jobs WHERE lane = ? GROUP BY route
		UNION ALL SELECT m.domain, 0, count(*)`+dead.sql()+` GROUP BY m.domain`, append([]any{string(Webhooks)}, dead.args...)...)
	return backlogs, found.each(func(scan scanner) error {
		var route string
		var more EventBacklog
		err := scan(&route, &more.Waiting, &more.Dead)
		backlogs[route] = EventBacklog{backlogs[route].Waiting + more.Waiting, backlogs[route].Dead + more.Dead}
		return err
	})
}

// DeleteStrayEvents deletes the waiting and dead events of endpoints that no longer exist.
func (s *Store) DeleteStrayEvents(ctx context.Context) error {
	const isGone = ` NOT IN (SELECT id FROM webhook_endpoints UNION ALL SELECT '')`
	var someWait bool
	err := s.query(ctx, `SELECT EXISTS (SELECT 1 FROM jobs WHERE lane = ? AND route`+isGone+`)`, string(Webhooks)).one(&someWait)
	if someWait {
		// This avoids the lane's index, with which each batch would have to sort all the ids.
		waiting := &selection{from: `jobs j`, id: `j.id`}
		waiting.where(`j.lane || '' = ? AND j.route`+isGone, string(Webhooks))
		_, err = s.inBatches(ctx, waiting, (*txn).deleteMessages)
	}
	dead := Filter{Lane: Webhooks, Status: Failed}.selection(s.Now())
	dead.where(`m.domain` + isGone)
	_, deadErr := s.inBatches(ctx, dead, (*txn).deleteDead)
	return errors.Join(err, deadErr)
}
