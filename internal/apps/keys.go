package apps

import (
	"crypto/sha256"
	"errors"
	"strings"
	"sync/atomic"
	"time"

	"mailq/internal/store"
)

var (
	ErrNoKey    = errors.New(`no API key: send the header "Authorization: Bearer KEY"`)
	ErrWrongKey = errors.New("the API key is not valid")
)

// Secrets are the keys that come from mailq's settings.
type Secrets struct {
	Admin     string
	Metrics   string // may be empty
	Sending   []SendingKey
	Operators []Operator
}

// A SendingKey is one of an app's keys.
type SendingKey struct{ App, Secret string }

// Keys tells whose a secret is. It is safe for concurrent use.
type Keys struct {
	current atomic.Pointer[keyring]
	// used receives the ids of stored keys, each at most once in useInterval.
	used chan string
}

// useInterval is how exact a key's time of last use is. More would cost every send a write.
const useInterval = 10 * time.Minute

type keyring struct {
	// byHash is searched by a secret's hash, so that the time it takes tells nothing of the secrets.
	byHash  map[[sha256.Size]byte]*key
	signIns []string // the secrets that sessions are signed with
}

type key struct {
	caller  Caller
	id      string // if it is stored
	notedAt atomic.Int64
}

// Set replaces all keys.
func (k *Keys) Set(secrets Secrets, stored ...store.APIKey) {
	ring := &keyring{byHash: map[[sha256.Size]byte]*key{}}
	for _, s := range stored {
		ring.byHash[[sha256.Size]byte(s.Hash)] = &key{caller: Sender(s.App), id: s.ID}
	}
	add := func(secret string, caller Caller) {
		if secret == "" {
			return
		}
		ring.byHash[sha256.Sum256([]byte(secret))] = &key{caller: caller}
		if caller.May(SignIn) {
			ring.signIns = append(ring.signIns, secret)
		}
	}
	add(secrets.Admin, Admin())
	add(secrets.Metrics, Caller{name: "metrics key", rights: ReadMetrics})
	for _, sending := range secrets.Sending {
		add(sending.Secret, Sender(sending.App))
	}
	for _, operator := range secrets.Operators {
		add(operator.Secret, operator.caller())
	}
	k.current.Store(ring)
}

// Caller returns the holder of a secret, or the zero Caller.
func (k *Keys) Caller(secret string) Caller {
	found, ok := k.current.Load().byHash[sha256.Sum256([]byte(secret))]
	if !ok {
		return Caller{}
	}
	if found.id != "" {
		k.noteUse(found)
	}
	return found.caller
}

func (k *Keys) noteUse(found *key) {
	period := time.Now().UnixNano() / int64(useInterval)
	if found.notedAt.Swap(period) == period {
		return
	}
	select {
	case k.used <- found.id:
	default:
		found.notedAt.Store(0) // its next use tries again
	}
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
