package apps

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"mailq/internal/input"
	"mailq/internal/mail"
	"mailq/internal/queue"
	"mailq/internal/store"
)

// ErrNoSuchApp is wrapped in an error that names the app.
var ErrNoSuchApp = errors.New("there is no such app")

// An App is a set of sending keys, with the mail that they send.
type App struct {
	store.App
	FromEnvironment bool     // MAILQ_API_KEYS names it, so it cannot be deleted
	Domains         []string // that were given to it
}

// A Mode says whether an app's mail reaches everybody.
type Mode string

// In Test mode, mail reaches only the app's AllowTo.
const (
	Live Mode = "live"
	Test Mode = "test"
)

// Mode returns the app's.
func (a App) Mode() Mode {
	if a.Testing {
		return Test
	}
	return Live
}

// Settings are changes to an app. A nil field leaves that setting as it is.
type Settings struct {
	Rate       *string
	DailyLimit *int
	Paused     *bool
	Mode       *Mode
	AllowTo    *[]string
}

const maxAllowTo, maxDailyLimit = 1000, 1_000_000_000

func (s Settings) applyTo(app *store.App) (err error) {
	if s.Rate != nil {
		app.Rate = strings.Join(strings.Fields(*s.Rate), "")
		if _, err := queue.ParseRate(app.Rate); err != nil && app.Rate != "" {
			return input.Invalidf("rate: %s %v", input.Excerpt(*s.Rate), err)
		}
	}
	if s.DailyLimit != nil {
		if app.DailyLimit = *s.DailyLimit; app.DailyLimit < 0 || app.DailyLimit > maxDailyLimit {
			return input.Invalidf("daily_limit: %d is not from 0, which is no limit, to %d", app.DailyLimit, maxDailyLimit)
		}
	}
	if s.Paused != nil {
		app.Paused = *s.Paused
	}
	if s.Mode != nil {
		if app.Testing = *s.Mode == Test; !app.Testing && *s.Mode != Live {
			return input.Invalidf("mode: %s is neither live nor test", input.Excerpt(string(*s.Mode)))
		}
	}
	if s.AllowTo != nil {
		app.AllowTo, err = parseAllowTo(*s.AllowTo)
	}
	return err
}

// parseAllowTo returns addresses in their envelope form and domains in punycode, all in lower case.
func parseAllowTo(entries []string) (allowed []string, err error) {
	if len(entries) > maxAllowTo {
		return nil, input.TooMany("allow_to", maxAllowTo)
	}
	for i, entry := range entries {
		entry = strings.TrimSpace(entry)
		parsed, ok := mail.ParseDomain(strings.TrimPrefix(entry, "@"))
		if address, err := mail.ParseAddress(entry); err == nil && !strings.HasPrefix(address.Spec, "*@") {
			parsed, ok = strings.ToLower(address.Spec), true
		}
		if !ok {
			return nil, input.Invalidf("allow_to[%d]: %s is neither an address nor a domain such as example.org", i, input.Excerpt(entry))
		}
		if !slices.Contains(allowed, parsed) {
			allowed = append(allowed, parsed)
		}
	}
	return allowed, nil
}

// summary names the changes for the audit trail, which holds no address.
func (s Settings) summary() string {
	var changes strings.Builder
	note := func(name, value string) { changes.WriteString(" " + name + "=" + value) }
	if s.Rate != nil {
		note("rate", cmp.Or(strings.TrimSpace(*s.Rate), "none"))
	}
	if s.DailyLimit != nil {
		note("daily_limit", strconv.Itoa(*s.DailyLimit))
	}
	if s.Paused != nil {
		note("paused", strconv.FormatBool(*s.Paused))
	}
	if s.Mode != nil {
		note("mode", string(*s.Mode))
	}
	if s.AllowTo != nil {
		note("allow_to", fmt.Sprintf("(%d)", len(*s.AllowTo)))
	}
	return changes.String()
}

// appName fits a URL's path, a header, a metric's label and MAILQ_OPERATORS.
var appName = regexp.MustCompile(`^[\pL\pN]([\pL\pN ._-]{0,62}[\pL\pN])?$`)

func (d *Directory) newApp(now *Snapshot, name string) (store.App, error) {
	if name == "" {
		return store.App{}, input.Required("name")
	} else if !appName.MatchString(name) || strings.EqualFold(name, AdminKeyName) {
		return store.App{}, input.Invalidf("name: %s is not an app's name: use up to 64 letters, digits, spaces, dots, hyphens and underscores", input.Excerpt(name))
	}
	for other := range now.apps {
		if strings.EqualFold(other, name) {
			return store.App{}, input.Invalidf("name: there is an app named %q already", other)
		}
	}
	return store.App{Name: name, CreatedAt: d.store.Now()}, nil
}

// FindApp returns one that a caller sees, or ErrNoSuchApp.
func (d *Directory) FindApp(ctx context.Context, caller Caller, name string) (App, error) {
	now, err := d.Fresh(ctx)
	if err != nil {
		return App{}, err
	}
	return now.find(caller, name)
}

func (s *Snapshot) find(caller Caller, name string) (App, error) {
	app, known := s.App(name)
	if !known || !caller.Sees(name) {
		return App{}, fmt.Errorf("%w: %s", ErrNoSuchApp, input.Excerpt(name))
	}
	return app, nil
}

// ActFor is Caller.For, for an app that a request names. With no name, the caller stays as it is.
func (d *Directory) ActFor(ctx context.Context, caller Caller, name string) (Caller, error) {
	if name == "" {
		return caller, nil
	}
	_, err := d.Current().find(caller, name)
	if err != nil && caller.May(Oversee) { // another node may just have made it
		_, err = d.FindApp(ctx, caller, name)
	}
	return caller.For(name), err
}

// AddApp makes an app that may send only from the domains that it is given.
func (d *Directory) AddApp(ctx context.Context, caller Caller, name string, settings Settings) error {
	return d.Change(ctx, caller, "app.create", func(now *Snapshot) (Plan, error) {
		app, err := d.newApp(now, name)
		if app.NeedsDomain = true; err == nil {
			err = settings.applyTo(&app)
		}
		return Write(name+settings.summary(), store.PutApp(app)), err
	})
}

// ChangeApp changes an app's settings.
func (d *Directory) ChangeApp(ctx context.Context, caller Caller, name string, settings Settings) error {
	return d.Change(ctx, caller, "app.update", func(now *Snapshot) (Plan, error) {
		app, err := now.find(caller, name)
		if err == nil {
			err = settings.applyTo(&app.App)
		}
		return Write(name+settings.summary(), store.PutApp(app.App)), err
	})
}

// CancelMail cancels all of an app's unsent mail, and returns how much that was.
func (d *Directory) CancelMail(ctx context.Context, caller Caller, name string, q *queue.EmailQueue) (int, error) {
	if _, err := d.FindApp(ctx, caller, name); err != nil {
		return 0, err
	}
	count, err := q.CancelAll(context.WithoutCancel(ctx), name)
	d.Audit(caller, "app.cancel", Of(Messages(count), name))
	return count, err
}

// DeleteApp deletes an app with all that is set up for it, and cancels its unsent mail. The record of its mail stays.
func (d *Directory) DeleteApp(ctx context.Context, caller Caller, name string, q *queue.EmailQueue) error {
	ctx = context.WithoutCancel(ctx)
	err := d.Change(ctx, caller, "app.delete", func(now *Snapshot) (Plan, error) {
		app, err := now.find(caller, name)
		if app.FromEnvironment {
			err = ReadOnly("MAILQ_API_KEYS")
		}
		return Write(name, store.DeleteApp(name)...), err
	})
	if err == nil {
		_, err = q.CancelAll(ctx, name)
	}
	return err
}

// ReadOnly refuses a change to something that a setting names.
func ReadOnly(setting string) error {
	return input.Invalidf("it comes from %s, and can be changed only there", setting)
}

// Keep returns what stores the app that a caller acts for, if it has no row yet. Whatever else is stored for an app
// goes with this, so that it has an app still when MAILQ_API_KEYS no longer names it.
func (s *Snapshot) Keep(caller Caller) ([]store.Checkpoint, error) {
	if caller.May(Oversee) {
		return nil, nil
	}
	app, err := s.find(caller, caller.App())
	return []store.Checkpoint{store.PutApp(app.App)}, err
}
