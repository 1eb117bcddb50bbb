package apps

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"mailq/internal/store"
)

const linkLife = time.Hour

// ErrBadLink means that a link's token is forged, meant for another path, or too old.
var ErrBadLink = errors.New("the link is not valid, or has expired")

// Links signs paths, so that whoever has the link may read one without a key. It is safe for concurrent use.
//
// The secret is a random one. With the admin key in its place, every link would let that key be guessed offline.
type Links struct {
	Store  *store.Store
	Now    func() time.Time
	secret atomic.Pointer[string]
}

// Sign returns the token for a path, and when it expires.
func (l *Links) Sign(ctx context.Context, path string) (token string, expires time.Time, err error) {
	expires = l.Now().Add(linkLife).Truncate(time.Second)
	token, err = l.token(ctx, path, expires.Unix())
	return token, expires, err
}

// Verify fails with ErrBadLink unless Sign gave the token for the path, and it has not expired.
func (l *Links) Verify(ctx context.Context, path, token string) error {
	until, _, _ := strings.Cut(token, ".")
	expires, _ := strconv.ParseInt(until, 10, 64) // what is no number fails the comparison
	want, err := l.token(ctx, path, expires)
	if err == nil && (!hmac.Equal([]byte(token), []byte(want)) || l.Now().Unix() >= expires) {
		return ErrBadLink
	}
	return err
}

func (l *Links) token(ctx context.Context, path string, expires int64) (string, error) {
	if l.secret.Load() == nil {
		secret, err := l.Store.Secret(ctx, "links")
		if err != nil {
			return "", err
		}
		l.secret.Store(&secret)
	}
	until := strconv.FormatInt(expires, 10)
	mac := hmac.New(sha256.New, []byte(*l.secret.Load()))
	mac.Write([]byte(until + " " + path))
	return until + "." + base64.RawURLEncoding.EncodeToString(mac.Sum(nil)), nil
}
