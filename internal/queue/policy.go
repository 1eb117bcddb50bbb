package queue

import (
	"maps"
	"slices"
	"sync"
	"time"

	"mailq/internal/store"
)

// A Policy limits one app's mail. The zero Policy limits nothing.
type Policy struct {
	Rate       Rate // for all nodes together
	DailyLimit int  // on the emails accepted in a day, UTC
	Paused     bool // its mail is accepted, and waits
	Deleted    bool // its mail is canceled when its turn comes, such as what a sender or another node held at the time
}

type policies struct {
	mu    sync.RWMutex
	byApp map[string]Policy
	held  map[string]int // apps whose mail is being canceled
}

// SetPolicies replaces every app's policy on this node, at once. The admin key's mail is the app "".
func (q *EmailQueue) SetPolicies(byApp map[string]Policy) {
	q.changePolicies(func(p *policies) { p.byApp = maps.Clone(byApp) })
	q.metrics.apps.add(slices.DeleteFunc(slices.Sorted(maps.Keys(byApp)), func(app string) bool { return byApp[app].Deleted }))
}

// Policy is what SetPolicies last gave an app.
func (q *EmailQueue) Policy(app string) Policy {
	q.policies.mu.RLock()
	defer q.policies.mu.RUnlock()
	return q.policies.byApp[app]
}

func (q *EmailQueue) changePolicies(change func(*policies)) {
	q.policies.mu.Lock()
	change(&q.policies)
	q.policies.mu.Unlock()
	for _, d := range q.mailDispatchers() {
		d.tracks.recheckHeld()
	}
}

// holdApp pauses an app on this node until release is called.
func (q *EmailQueue) holdApp(app string) (release func()) {
	q.changePolicies(func(p *policies) { p.held[app]++ })
	return func() {
		q.changePolicies(func(p *policies) {
			if p.held[app]--; p.held[app] == 0 {
				delete(p.held, app)
			}
		})
	}
}

func (q *EmailQueue) holdsApp(track store.Track) bool {
	q.policies.mu.RLock()
	defer q.policies.mu.RUnlock()
	return track.Lane == Mail && (q.policies.byApp[track.Owner].Paused || q.policies.held[track.Owner] > 0)
}

func (q *EmailQueue) isOfDeletedApp(track store.Track) bool {
	return track.Lane == Mail && q.Policy(track.Owner).Deleted
}

// spacingOf is zero unless the app's rate limits a track.
func (q *EmailQueue) spacingOf(track store.Track) time.Duration {
	if track.Lane != Mail {
		return 0
	}
	return q.Policy(track.Owner).Rate.Spacing()
}

// An AppWait is what of its app's policy keeps a mail waiting.
type AppWait string

const (
	AppPaused      AppWait = "paused"
	AppRateLimited AppWait = "rate"
)

// AppWait is empty unless the app is paused, or has a rate and the mail is due.
func (q *EmailQueue) AppWait(r Record) AppWait {
	switch policy := q.Policy(r.Owner); {
	case r.Lane != Mail || r.Status.Final():
		return ""
	case policy.Paused:
		return AppPaused
	case policy.Rate.Spacing() > 0 && !r.DueAt.After(q.Now()):
		return AppRateLimited
	default:
		return ""
	}
}
