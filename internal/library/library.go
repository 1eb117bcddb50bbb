// Package library keeps the stored templates: their drafts and versions, and what each node has in use.
package library

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"slices"
	"sync"
	"time"

	"mailq/internal/apps"
	"mailq/internal/mail"
	"mailq/internal/mail/template"
	"mailq/internal/store"
)

// A Library is safe for concurrent use. A fault in what a caller wrote is an *input.Error.
type Library struct {
	store    *store.Store
	apps     *apps.Directory
	composer *mail.Composer
	changed  chan struct{}

	mu        sync.Mutex                     // keeps refreshes in order
	published map[string]*template.Published // by id
}

// A Head is a template without its content.
type Head = store.Template

// A Template is a stored template with its newest version, which is its draft.
type Template struct {
	Head
	template.Document
}

// Open gives the composer the published templates. Run keeps them current.
func Open(ctx context.Context, db *store.Store, directory *apps.Directory, composer *mail.Composer) (*Library, error) {
	l := &Library{store: db, apps: directory, composer: composer, changed: make(chan struct{}, 1)}
	directory.Follow(func(*apps.Snapshot) { l.wake() }) // every change to a template moves the directory's version
	return l, l.refresh(ctx)
}

func (l *Library) wake() {
	select {
	case l.changed <- struct{}{}:
	default:
	}
}

// Run follows other nodes' changes until ctx ends.
func (l *Library) Run(ctx context.Context) {
	var again <-chan time.Time
	for {
		select {
		case <-l.changed:
		case <-again:
		case <-ctx.Done():
			return
		}
		// The queue reports a database that is out, and the last catalog holds meanwhile.
		again = nil
		if l.refresh(ctx) != nil {
			again = time.After(time.Second)
		}
	}
}

// refresh reads the content of only those templates that were published since the last time.
func (l *Library) refresh(ctx context.Context) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	heads, err := l.store.Templates(ctx)
	if err != nil {
		return err
	}
	published, entries := map[string]*template.Published{}, make([]template.Entry, len(heads))
	for i, head := range heads {
		current := l.published[head.ID]
		if head.PublishedVersion > 0 && (current == nil || !bytes.Equal(current.Source.Hash[:], head.SourceHash)) {
			data, err := l.store.TemplateSource(ctx, head.ID)
			if err == nil {
				current = &template.Published{Source: template.Source{Data: data, Hash: sha256.Sum256(data)}}
			} else if !errors.Is(err, store.ErrNotFound) { // else it has just been deleted, and another refresh follows
				return err
			}
		}
		published[head.ID] = current
		entries[i] = template.Entry{App: head.App, ID: head.ID, Alias: head.Alias, Title: head.Name, Published: current}
	}
	l.published = published
	l.composer.SetStoredTemplates(template.NewCatalog(entries))
	return nil
}

// List returns the templates that a caller may edit, newest first.
func (l *Library) List(ctx context.Context, caller apps.Caller) ([]Head, error) {
	heads, err := l.store.Templates(ctx)
	return slices.DeleteFunc(heads, func(head Head) bool { return !mayEdit(caller, head) }), err
}

func mayEdit(caller apps.Caller, head Head) bool {
	return caller.May(apps.EditTemplates) && caller.Sees(head.App)
}

// Get returns a template by its id, or by its alias in the caller's app. One that it may not edit is store.ErrNotFound.
func (l *Library) Get(ctx context.Context, caller apps.Caller, key string) (t Template, err error) {
	if !namePattern.MatchString(key) {
		return t, store.ErrNotFound
	}
	if t.Head, err = l.store.FindTemplate(ctx, caller.App(), key); err != nil {
		return t, err
	} else if !mayEdit(caller, t.Head) {
		return Template{}, store.ErrNotFound
	}
	t.Document, err = l.Version(ctx, t.Head, t.Version)
	return t, err
}

// Version returns one version of a template that Get gave.
func (l *Library) Version(ctx context.Context, head Head, number int) (d template.Document, err error) {
	data, err := l.store.TemplateDocument(ctx, head.ID, number)
	if err == nil {
		err = json.Unmarshal(data, &d)
	}
	return d, err
}

// A Version is an entry of a template's history.
type Version = store.TemplateVersion

// History lists the versions of a template that Get gave, newest first.
func (l *Library) History(ctx context.Context, head Head) ([]Version, error) {
	return l.store.TemplateVersions(ctx, head.ID)
}
