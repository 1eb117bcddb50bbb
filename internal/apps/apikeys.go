package apps

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/google/uuid"

	"mailq/internal/input"
	"mailq/internal/queue"
	"mailq/internal/store"
)

// The prefix lets a scanner for leaked secrets know a token. The hint tells an app's keys apart.
const tokenPrefix, hintLength = "mq_", len("mq_") + 4

const maxKeyName = 64

// An APIKey is a sending key, without its token.
type APIKey struct {
	store.APIKey
	FromEnvironment bool
}

// APIKeys lists the keys that a caller sees: the stored ones, newest first, and then those of MAILQ_API_KEYS.
func (d *Directory) APIKeys(ctx context.Context, caller Caller) ([]APIKey, error) {
	stored, err := d.store.APIKeys(ctx)
	return d.Current().keysWith(stored, caller), err
}

func (s *Snapshot) keysWith(stored []store.APIKey, caller Caller) (keys []APIKey) {
	for _, key := range stored {
		keys = append(keys, APIKey{APIKey: key})
	}
	counts := map[string]int{}
	for _, key := range s.env.Sending {
		counts[key.App]++
		id := EnvironmentID(fmt.Sprint("key ", counts[key.App], " of ", key.App))
		keys = append(keys, APIKey{store.APIKey{ID: id, App: key.App, Name: key.App, CreatedAt: s.envReadAt}, true})
	}
	return slices.DeleteFunc(keys, func(key APIKey) bool { return !caller.Sees(key.App) })
}

// AddAPIKey makes a key for the app that the caller acts for. For the whole server, name is the app's too, which is
// made if it is new. Nothing else ever returns the token.
func (d *Directory) AddAPIKey(ctx context.Context, caller Caller, name string) (key store.APIKey, token string, err error) {
	if name, err = input.Name(name, maxKeyName); err != nil {
		return key, "", err
	}
	token = tokenPrefix + rand.Text()
	hash := sha256.Sum256([]byte(token))
	key = store.APIKey{ID: uuid.NewString(), App: caller.App(), Name: name, Hash: hash[:], Hint: token[:hintLength], CreatedAt: d.store.Now()}
	if caller.May(Operate) {
		key.App = name
	}
	return key, token, d.Change(ctx, caller, "key.create", func(now *Snapshot) (Plan, error) {
		app, err := now.find(caller, key.App)
		if err != nil && caller.May(Operate) {
			app.App, err = d.newApp(now, name)
		}
		return Write(keyTarget(key), store.PutApp(app.App), store.PutAPIKey(key)), err
	})
}

// keyTarget leaves out the key's name, which may be somebody's address.
func keyTarget(key store.APIKey) string { return Of(key.Hint+"…", key.App) }

// RenameAPIKey changes a key's name, and not its app.
func (d *Directory) RenameAPIKey(ctx context.Context, caller Caller, id, name string) (store.APIKey, error) {
	name, err := input.Name(name, maxKeyName)
	if err != nil {
		return store.APIKey{}, err
	}
	return d.changeKey(ctx, caller, "key.rename", id, func(key store.APIKey) store.Checkpoint {
		key.Name = name
		return store.PutAPIKey(key)
	})
}

// DeleteAPIKey revokes a key. The mail that it has queued is the app's, and stays.
func (d *Directory) DeleteAPIKey(ctx context.Context, caller Caller, id string) (store.APIKey, error) {
	return d.changeKey(ctx, caller, "key.delete", id, func(key store.APIKey) store.Checkpoint { return store.DeleteAPIKey(key.ID) })
}

func (d *Directory) changeKey(ctx context.Context, caller Caller, action Action, id string, change func(store.APIKey) store.Checkpoint) (found store.APIKey, err error) {
	err = d.Change(ctx, caller, action, func(now *Snapshot) (Plan, error) {
		keys := now.keysWith(now.stored.Keys, caller)
		i := slices.IndexFunc(keys, func(key APIKey) bool { return strings.EqualFold(key.ID, id) })
		if i < 0 {
			return Plan{}, queue.ErrNotFound
		} else if keys[i].FromEnvironment {
			return Plan{}, ReadOnly("MAILQ_API_KEYS")
		}
		found = keys[i].APIKey
		return Write(keyTarget(found), change(found)), nil
	})
	return found, err
}
