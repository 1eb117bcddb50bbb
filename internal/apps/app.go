package apps

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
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
		app.NeedsDomain = true
		if err == nil {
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

// Keep returns the write that stores the app that a caller acts for. An app from MAILQ_API_KEYS has no row at first. It
// gets one together with its first domain, webhook or template, so that those still have an app once the setting drops it.
func (s *Snapshot) Keep(caller Caller) ([]store.Checkpoint, error) {
	if caller.May(Oversee) {
		return nil, nil
	}
	app, err := s.find(caller, caller.App())
	return []store.Checkpoint{store.PutApp(app.App)}, err
}

// Allows reports whether the app's test mail may reach an address in its envelope form. A domain does not stand for
// its subdomains.
func (a App) Allows(address string) bool {
	address = strings.ToLower(address)
	return slices.Contains(a.AllowTo, address) || slices.Contains(a.AllowTo, mail.Domain(address))
}
