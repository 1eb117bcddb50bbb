package relay

import (
	"cmp"
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"encoding/hex"
	"log/slog"
)

// A TokenStore keeps rotated refresh tokens where the next start, and other nodes, will find them.
type TokenStore interface {
	Load(ctx context.Context, name string) ([]byte, error) // nil if there is none
	Save(ctx context.Context, name string, token []byte) error
}

// A rotation follows a refresh token as its provider replaces it. The first token, from the settings, names and
// encrypts its successors: so a new one there starts afresh, and a copy of the database alone gives none away.
type rotation struct {
	store   TokenStore
	name    string
	cipher  cipher.AEAD
	latest  string
	unsaved bool
}

func newRotation(store TokenStore, first string) *rotation {
	name, key := sha256.Sum256([]byte("name "+first)), sha256.Sum256([]byte("key "+first))
	block, _ := aes.NewCipher(key[:]) // neither fails for a key of this size
	gcm, _ := cipher.NewGCMWithRandomNonce(block)
	return &rotation{store: store, name: hex.EncodeToString(name[:]), cipher: gcm, latest: first}
}

// current is the stored token, which another node may have rotated. While the database is out, it is the last that we saw.
func (r *rotation) current(ctx context.Context) string {
	if !r.unsaved {
		ctx, cancel := context.WithTimeout(ctx, tokenTimeout/3)
		defer cancel()
		sealed, _ := r.store.Load(ctx, r.name)
		token, _ := r.cipher.Open(nil, nil, sealed, nil)
		r.latest = cmp.Or(string(token), r.latest)
	}
	return r.latest
}

func (r *rotation) replace(token string) {
	if token != "" && token != r.latest {
		r.latest, r.unsaved = token, true
	}
}

// save tries again at each call until it has worked.
func (r *rotation) save(ctx context.Context, log *slog.Logger) {
	if !r.unsaved {
		return
	}
	// The old token may be void already, so a shutdown must not lose this one.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), tokenTimeout)
	defer cancel()
	err := r.store.Save(ctx, r.name, r.cipher.Seal(nil, nil, []byte(r.latest), nil))
	if r.unsaved = err != nil; r.unsaved {
		log.Error("cannot save the rotated OAuth refresh token; trying again at the next sign-in", "error", err)
	}
}
