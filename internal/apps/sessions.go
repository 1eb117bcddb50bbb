package apps

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"strconv"
	"strings"
	"time"

	"mailq/internal/store"
)

// SessionLength is how long a sign-in to the pages lasts.
const SessionLength = 12 * time.Hour

// A Session is a sign-in to the pages. Its token is signed with the key that was shown, so every node knows it, a new
// key ends it, and signing in works on a full disk. Only its early end is stored.
type Session struct {
	id      string
	expires time.Time
}

func (s Session) token(key string) string {
	claim := strconv.FormatInt(s.expires.Unix(), 10) + "." + s.id
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write([]byte("mailq admin session " + claim))
	return claim + "." + base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}

// Sessions starts, checks and ends sessions. It is safe for concurrent use.
type Sessions struct {
	Keys  *Keys
	Store *store.Store
	Now   func() time.Time
}

// Start returns the token of a new session for the holder of a key.
func (s Sessions) Start(key string) string {
	return Session{rand.Text(), s.Now().Add(SessionLength)}.token(key)
}

// Verify returns the session that a token names, and whom it stands for unless it is Over. A forged token gives the
// zero Caller. Since that is a guess at a key, the result must go through the Brake.
func (s Sessions) Verify(token string) (Session, Caller) {
	until, rest, _ := strings.Cut(token, ".")
	id, _, _ := strings.Cut(rest, ".")
	seconds, _ := strconv.ParseInt(until, 10, 64) // what is no number fails the comparison
	session := Session{id, time.Unix(seconds, 0)}
	for _, key := range s.Keys.current.Load().signIns {
		if hmac.Equal([]byte(token), []byte(session.token(key))) {
			return session, s.Keys.Caller(key)
		}
	}
	return Session{}, Caller{}
}

// Over reports whether a session has expired or been ended.
func (s Sessions) Over(ctx context.Context, session Session) (bool, error) {
	if !s.Now().Before(session.expires) {
		return true, nil
	}
	return s.Store.IsSignedOut(ctx, session.id)
}

// End ends a session on every node, for good.
func (s Sessions) End(session Session) error { return s.Store.SignOut(session.id, session.expires) }
