package apps

import (
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"strings"
	"sync/atomic"
)

var (
	ErrNoKey    = errors.New(`no API key: send the header "Authorization: Bearer KEY"`)
	ErrWrongKey = errors.New("the API key is not valid")
)

// Secrets are the keys that mailq takes.
type Secrets struct {
	Admin   string
	Metrics string // may be empty
	Sending []SendingKey
}

// A SendingKey is one of an app's keys.
type SendingKey struct{ App, Secret string }

// Keys checks secrets in constant time. It is safe for concurrent use.
type Keys struct {
	current atomic.Pointer[keyring]
}

type keyring struct {
	admin string
	keys  []key
}

type key struct {
	hash   [sha256.Size]byte
	caller Caller
}

// Set replaces all keys.
func (k *Keys) Set(secrets Secrets) {
	ring := &keyring{admin: secrets.Admin}
	add := func(secret string, caller Caller) {
		if secret != "" {
			ring.keys = append(ring.keys, key{sha256.Sum256([]byte(secret)), caller})
		}
	}
	add(secrets.Admin, Admin())
	add(secrets.Metrics, Caller{rights: ReadMetrics})
	for _, sending := range secrets.Sending {
		add(sending.Secret, Sender(sending.App))
	}
	k.current.Store(ring)
}

func (k *Keys) adminSecret() string { return k.current.Load().admin }

// Caller returns the holder of a secret, or the zero Caller. It compares hashes, so that not even a secret's length
// shows in the time that it takes.
func (k *Keys) Caller(secret string) (found Caller) {
	hash := sha256.Sum256([]byte(secret))
	for _, candidate := range k.current.Load().keys {
		if subtle.ConstantTimeCompare(hash[:], candidate.hash[:]) == 1 {
			found = candidate.caller
		}
	}
	return found
}

// Bearer returns the caller that an Authorization header names. With ErrNoKey or ErrWrongKey, it is the zero Caller.
func (k *Keys) Bearer(authorization string) (Caller, error) {
	scheme, secret, _ := strings.Cut(authorization, " ")
	if secret = strings.TrimSpace(secret); secret == "" || !strings.EqualFold(scheme, "Bearer") {
		return Caller{}, ErrNoKey
	}
	caller := k.Caller(secret)
	if caller == (Caller{}) {
		return caller, ErrWrongKey
	}
	return caller, nil
}
