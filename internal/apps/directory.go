package apps

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"mailq/internal/mail"
	"mailq/internal/store"
)

// pollInterval is how often a node looks for the changes that other nodes have made.
const pollInterval = time.Second

// An Environment is what mailq's settings add to the Directory. It cannot be changed at run time.
type Environment struct {
	Secrets
	Signers []mail.Signer
}

// A Directory holds the apps, with their keys and domains. Requests read it from memory, as a Snapshot.
// It is safe for concurrent use. The zero Directory is empty, and cannot be changed.
type Directory struct {
	Keys *Keys

	store   *store.Store
	log     *slog.Logger
	current atomic.Pointer[Snapshot]

	mu        sync.Mutex // keeps snapshots, and the calls to followers, in order
	followers []func(*Snapshot)
}

// Open reads the directory of a store.
func Open(ctx context.Context, db *store.Store, env Environment, log *slog.Logger) (*Directory, error) {
	stored, err := db.Directory(ctx)
	if err != nil {
		return nil, err
	}
	d := &Directory{Keys: &Keys{used: make(chan string, 256)}, store: db, log: log}
	d.publish(env, db.Now(), stored)
	return d, nil
}

// Current is at most pollInterval behind other nodes, while the database answers.
func (d *Directory) Current() *Snapshot {
	if current := d.current.Load(); current != nil {
		return current
	}
	return &Snapshot{}
}

// Fresh has every change that was made before the call, on any node.
func (d *Directory) Fresh(ctx context.Context) (*Snapshot, error) {
	version, err := d.store.DirectoryVersion(ctx)
	if current := d.Current(); err != nil || version == current.stored.Version {
		return current, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	stored, err := d.store.Directory(ctx)
	if old := d.Current(); err == nil {
		d.publish(old.env, old.envReadAt, stored)
	}
	return d.Current(), err
}

// Follow calls apply with the current snapshot, and with each later one before anybody else sees it.
func (d *Directory) Follow(apply func(*Snapshot)) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.followers = append(d.followers, apply)
	apply(d.Current())
}

// SetEnvironment replaces what came from the settings.
func (d *Directory) SetEnvironment(env Environment) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.publish(env, d.store.Now(), d.Current().stored)
}

func (d *Directory) publish(env Environment, envReadAt time.Time, stored store.Directory) {
	next := newSnapshot(env, envReadAt, stored, d.Current())
	for _, apply := range d.followers {
		apply(next)
	}
	d.current.Store(next)
	d.Keys.Set(env.Secrets, stored.Keys...) // last, so that a new key never works before its app's rules do
}

// A Plan is a change to the Directory.
type Plan struct {
	Target string // for the audit trail
	Writes []store.Checkpoint
}

// Write returns a Plan.
func Write(target string, writes ...store.Checkpoint) Plan { return Plan{target, writes} }

// Change commits a plan for the newest snapshot together with its audit entry, and returns when it is in force on
// this node. If another change comes first, it plans again.
func (d *Directory) Change(ctx context.Context, caller Caller, action Action, planFor func(*Snapshot) (Plan, error)) error {
	return d.ChangeWith(ctx, Configure, caller, action, planFor)
}

// ChangeWith is Change for what takes another right than Configure.
func (d *Directory) ChangeWith(ctx context.Context, right Right, caller Caller, action Action, planFor func(*Snapshot) (Plan, error)) error {
	if !caller.May(right) {
		return ErrForbidden
	}
	for {
		now, err := d.Fresh(ctx)
		if err != nil {
			return err
		}
		plan, err := planFor(now)
		if err == nil {
			err = d.store.ChangeDirectory(now.stored.Version, append(plan.Writes, store.Audited(caller.Name(), string(action), plan.Target))...)
		}
		if errors.Is(err, store.ErrMarkMoved) {
			continue
		} else if err == nil {
			_, err = d.Fresh(context.WithoutCancel(ctx))
		}
		return err
	}
}

// Run follows other nodes' changes, and records when keys are used, until ctx ends.
func (d *Directory) Run(ctx context.Context) {
	var poll <-chan time.Time
	if d.store.Shared() {
		poll = time.Tick(pollInterval)
	}
	for {
		// The queue reports a database that is out, and the last snapshot holds meanwhile.
		select {
		case <-poll:
			_, _ = d.Fresh(ctx)
		case id := <-d.Keys.used:
			_ = d.store.NoteKeyUse(id)
		case <-ctx.Done():
			return
		}
	}
}
