package apps

import (
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"

	"mailq/internal/mail"
	"mailq/internal/queue"
	"mailq/internal/store"
)

// A Snapshot is the Directory at one moment. It never changes.
type Snapshot struct {
	env       Environment
	envReadAt time.Time
	stored    store.Directory

	apps    map[string]App
	domains []Domain
	owners  map[string][]string // the apps that each domain was given to
	deleted map[string]bool
}

func newSnapshot(env Environment, envReadAt time.Time, stored store.Directory, previous *Snapshot) *Snapshot {
	s := &Snapshot{env: env, envReadAt: envReadAt, stored: stored, apps: map[string]App{}, owners: map[string][]string{}}
	for _, row := range stored.Apps {
		s.apps[row.Name] = App{App: row}
	}
	for _, key := range env.Sending {
		app, known := s.apps[key.App]
		if !known {
			app.Name, app.CreatedAt = key.App, envReadAt
		}
		app.FromEnvironment = true
		s.apps[key.App] = app
	}
	s.deleted = map[string]bool{}
	for _, name := range stored.Deleted {
		if _, known := s.apps[name]; !known { // MAILQ_API_KEYS may name it now
			s.deleted[name] = true
		}
	}
	s.domains = append(loadDomains(stored.Domains, previous.domains), environmentDomains(env.Signers, envReadAt)...)
	for _, domain := range s.domains {
		if app, known := s.apps[domain.App]; known {
			app.Domains = append(app.Domains, domain.Name)
			s.apps[domain.App], s.owners[domain.Name] = app, append(s.owners[domain.Name], domain.App)
		}
	}
	return s
}

// App returns an app. One that is not known has the default settings.
func (s *Snapshot) App(name string) (app App, known bool) {
	app, known = s.apps[name]
	app.Name = name
	return app, known
}

// Apps lists those that a caller sees, by name.
func (s *Snapshot) Apps(caller Caller) (seen []App) {
	for _, name := range slices.Sorted(maps.Keys(s.apps)) {
		if caller.Sees(name) {
			seen = append(seen, s.apps[name])
		}
	}
	return seen
}

// Endpoints are the stored webhook endpoints, newest first. The caller must not change them.
func (s *Snapshot) Endpoints() []store.Endpoint { return s.stored.Endpoints }

// Operators lists them without their secrets.
func (s *Snapshot) Operators() []Operator {
	operators := slices.Clone(s.env.Operators)
	for i := range operators {
		operators[i].Secret = ""
	}
	return operators
}

// Signers are the DKIM keys in use.
func (s *Snapshot) Signers() []mail.Signer { return SignersOf(distinct(s.domains)) }

// SignersOf returns the keys of those domains that sign.
func SignersOf(domains []Domain) (signers []mail.Signer) {
	for _, domain := range domains {
		if domain.Signs {
			signers = append(signers, domain.Signer)
		}
	}
	return signers
}

// Policies are the limits that the queue holds each app to.
func (s *Snapshot) Policies() map[string]queue.Policy {
	policies := map[string]queue.Policy{}
	for _, app := range s.stored.Apps {
		rate, _ := queue.ParseRate(app.Rate) // an empty one is no limit
		policies[app.Name] = queue.Policy{Rate: rate, DailyLimit: app.DailyLimit, Paused: app.Paused}
	}
	for name := range s.deleted {
		policies[name] = queue.Policy{Deleted: true}
	}
	return policies
}

// EnvironmentID is the id of something that the settings name. It is the same on every node.
func EnvironmentID(name string) string { return uuid.NewSHA1(uuid.Nil, []byte(name)).String() }

// IsTesting reports whether some app that a caller sees is in test mode.
func (s *Snapshot) IsTesting(caller Caller) bool {
	return slices.ContainsFunc(s.stored.Apps, func(app store.App) bool { return app.Testing && caller.Sees(app.Name) })
}
