package store

import (
	"context"
	"errors"
	"strings"
	"time"
)

// directoryMark is the version of the Directory. Every change moves it.
const directoryMark = "directory"

// deletedRegister starts the name of the register that a deleted app leaves.
const deletedRegister = "deleted app "

// A Directory is all that is set up at run time. It is small, and read whole.
type Directory struct {
	Version   int64
	Apps      []App
	Keys      []APIKey
	Domains   []Domain
	Endpoints []Endpoint
	Deleted   []string // the names of apps that were deleted, and not made anew
}

// An App is the settings of the mail that has one owner.
type App struct {
	Name        string
	CreatedAt   time.Time
	NeedsDomain bool
	Rate        string // such as 10/s; empty is no limit
	DailyLimit  int    // likewise zero
	Paused      bool
	Testing     bool
	AllowTo     []string // the addresses and domains that get its mail while it is Testing
}

// An APIKey is a sending key, without its token.
type APIKey struct {
	ID, App, Name         string
	Hash                  []byte
	Hint                  string
	CreatedAt, LastUsedAt time.Time
}

// A Domain is a sender domain and its DKIM key.
type Domain struct {
	ID, App, Name string
	Selector      string
	PrivateKey    string // PEM
	Status        string
	Signs         bool
	CreatedAt     time.Time
}

// DirectoryVersion costs one index lookup.
func (s *Store) DirectoryVersion(ctx context.Context) (int64, error) {
	return s.Mark(ctx, directoryMark)
}

// Directory reads one version, whole.
func (s *Store) Directory(ctx context.Context) (d Directory, err error) {
	for {
		if d.Version, err = s.DirectoryVersion(ctx); err != nil {
			return d, err
		}
		var appsErr, keysErr, domainsErr, endpointsErr, deletedErr error
		d.Apps, appsErr = s.apps(ctx)
		d.Keys, keysErr = s.APIKeys(ctx)
		d.Domains, domainsErr = s.domains(ctx)
		d.Endpoints, endpointsErr = s.endpoints(ctx)
		d.Deleted, deletedErr = s.deletedApps(ctx)
		after, err := s.DirectoryVersion(ctx)
		if err := errors.Join(appsErr, keysErr, domainsErr, endpointsErr, deletedErr, err); err != nil || after == d.Version {
			return d, err
		}
	}
}

// ChangeDirectory commits changes together. It fails with ErrMarkMoved unless the Directory is still at version.
func (s *Store) ChangeDirectory(version int64, changes ...Checkpoint) error {
	return s.change(func(tx *txn) error {
		err := MoveMark(directoryMark, version, version+1)(tx)
		for _, change := range changes {
			if err == nil {
				err = change(tx)
			}
		}
		return err
	})
}

func execute(statement string, args ...any) Checkpoint {
	return func(tx *txn) error {
		_, err := tx.exec(statement, args...)
		return err
	}
}

func (r reader) apps(ctx context.Context) ([]App, error) {
	return collect(r.query(ctx, `SELECT name, created_at, needs_domain, rate, daily_limit, paused, testing, allow_to FROM apps`),
		func(scan scanner, a *App) error {
			var allowTo string
			err := scan(&a.Name, asTime(&a.CreatedAt), &a.NeedsDomain, &a.Rate, &a.DailyLimit, &a.Paused, &a.Testing, &allowTo)
			a.AllowTo = strings.FieldsFunc(allowTo, func(r rune) bool { return r == '\n' })
			return err
		})
}

// deletedApps passes over those that have a row again.
func (r reader) deletedApps(ctx context.Context) ([]string, error) {
	found := r.query(ctx, `SELECT name FROM registers WHERE name LIKE ? AND name NOT IN (SELECT CAST(? AS TEXT) || name FROM apps)`, deletedRegister+"%", deletedRegister)
	return collect(found, func(scan scanner, name *string) error {
		err := scan(name)
		*name = strings.TrimPrefix(*name, deletedRegister)
		return err
	})
}

// PutApp adds an app, or replaces its settings.
func PutApp(a App) Checkpoint {
	return execute(`INSERT INTO apps (name, created_at, needs_domain, rate, daily_limit, paused, testing, allow_to) VALUES `+placeholders(8)+`
		ON CONFLICT (name) DO UPDATE SET rate = excluded.rate, daily_limit = excluded.daily_limit, paused = excluded.paused,
		testing = excluded.testing, allow_to = excluded.allow_to`,
		a.Name, micros(a.CreatedAt), a.NeedsDomain, a.Rate, a.DailyLimit, a.Paused, a.Testing, strings.Join(a.AllowTo, "\n"))
}

// DeleteApp deletes an app and all that is set up for it, but not its mail.
func DeleteApp(name string) []Checkpoint {
	return []Checkpoint{
		execute(`DELETE FROM apps WHERE name = ?`, name),
		execute(`INSERT INTO registers (name, value) VALUES (?, 0) ON CONFLICT DO NOTHING`, deletedRegister+name),
		execute(`DELETE FROM api_keys WHERE app = ?`, name),
		execute(`DELETE FROM domains WHERE app = ?`, name),
		execute(`DELETE FROM webhook_endpoints WHERE app = ?`, name),
		deleteTemplates(`app = ?`, name),
	}
}

// APIKeys are in the Directory too, but there LastUsedAt stands still between two versions.
func (s *Store) APIKeys(ctx context.Context) ([]APIKey, error) {
	return collect(s.query(ctx, `SELECT id, app, name, hash, hint, created_at, last_used_at FROM api_keys ORDER BY created_at DESC, id`),
		func(scan scanner, k *APIKey) error {
			return scan(&k.ID, &k.App, &k.Name, &k.Hash, &k.Hint, asTime(&k.CreatedAt), asTime(&k.LastUsedAt))
		})
}

// PutAPIKey adds a key, or renames it.
func PutAPIKey(k APIKey) Checkpoint {
	return execute(`INSERT INTO api_keys (id, app, name, hash, hint, created_at, last_used_at) VALUES (?, ?, ?, ?, ?, ?, 0)
		ON CONFLICT (id) DO UPDATE SET name = excluded.name`, k.ID, k.App, k.Name, k.Hash, k.Hint, micros(k.CreatedAt))
}

// DeleteAPIKey revokes a key.
func DeleteAPIKey(id string) Checkpoint { return execute(`DELETE FROM api_keys WHERE id = ?`, id) }

// NoteKeyUse sets a key's LastUsedAt to now.
func (s *Store) NoteKeyUse(id string) error {
	_, err := s.exec(`UPDATE api_keys SET last_used_at = ? WHERE id = ?`, micros(s.Now()), id)
	return err
}

func (r reader) domains(ctx context.Context) ([]Domain, error) {
	return collect(r.query(ctx, `SELECT id, app, name, selector, private_key, status, signs, created_at FROM domains ORDER BY created_at DESC, id`),
		func(scan scanner, d *Domain) error {
			return scan(&d.ID, &d.App, &d.Name, &d.Selector, &d.PrivateKey, &d.Status, &d.Signs, asTime(&d.CreatedAt))
		})
}

// AddDomain stores a new row.
func AddDomain(d Domain) Checkpoint {
	return execute(`INSERT INTO domains (id, app, name, selector, private_key, status, signs, created_at) VALUES `+placeholders(8),
		d.ID, d.App, d.Name, d.Selector, d.PrivateKey, d.Status, d.Signs, micros(d.CreatedAt))
}

// SetDomainStatus changes every row of a name.
func SetDomainStatus(name, status string, signs bool) Checkpoint {
	return execute(`UPDATE domains SET status = ?, signs = ? WHERE name = ?`, status, signs, name)
}

// DeleteDomain deletes one row.
func DeleteDomain(id string) Checkpoint { return execute(`DELETE FROM domains WHERE id = ?`, id) }

// A DomainUse is an app's sending from a domain.
type DomainUse struct{ App, Domain string }

// DomainUses are those of the mail that was accepted since a time. It reads every message's row.
func (s *Store) DomainUses(ctx context.Context, since time.Time) ([]DomainUse, error) {
	return collect(s.query(ctx, `SELECT DISTINCT owner || '', domain FROM messages WHERE created_at >= ? AND lane = ? ORDER BY 1, 2`,
		micros(since), string(Mail)), func(scan scanner, use *DomainUse) error { return scan(&use.App, &use.Domain) })
}

// InspectDomains reads the domains as Inspect does: it changes nothing, and is safe beside a running server.
// A database that is yet to be made or migrated has none.
func InspectDomains(ctx context.Context, database string) ([]Domain, error) {
	if !IsPostgres(database) {
		if exists, err := checkFile(database); !exists {
			return nil, err
		}
	}
	db, d, err := open(database)
	if err != nil {
		return nil, err
	}
	defer db.Close()
	var hasDomains bool
	if err := d.query(ctx, db, d.hasTable, "domains").one(&hasDomains); !hasDomains {
		return nil, err
	}
	return reader{db, d}.domains(ctx)
}
