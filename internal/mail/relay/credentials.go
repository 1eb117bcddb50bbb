package relay

import (
	"context"
	"errors"
	"net"
	"slices"
	"strings"

	"github.com/wneessen/go-mail/smtp"
)

// Credential is what signs in to the relay's account just now: its password, or else an OAuth token.
func (r *Relay) Credential(ctx context.Context) (secret string, isToken bool, err error) {
	if r.OAuth == nil {
		return r.password(), false, nil
	}
	secret, err = r.OAuth.accessToken(ctx, r.log)
	return secret, true, err
}

func (r *Relay) signIn(ctx context.Context, client *smtp.Client, conn net.Conn) *Failure {
	_, offered := client.Extension("AUTH")
	mechanisms := strings.Fields(strings.ToUpper(offered))
	var auth smtp.Auth
	var err error
	switch {
	case r.TLS == NoTLS && !addressOf(conn.RemoteAddr()).IsLoopback():
		err = errUnencrypted
	case len(mechanisms) == 0:
		err = errNoAuth
	case r.OAuth != nil:
		var token string
		token, err = r.OAuth.accessToken(ctx, r.log)
		auth = smtp.XOAuth2Auth(r.Username, token)
	case slices.Contains(mechanisms, "PLAIN"):
		auth = smtp.PlainAuth("", r.Username, r.password(), r.Host, true)
	case slices.Contains(mechanisms, "LOGIN"):
		auth = smtp.LoginAuth(r.Username, r.password(), r.Host, true)
	default:
		err = errWantsOAuth
	}
	if errors.Is(err, errNoTokenServer) {
		return newFailure(Auth, err).as(unreachable)
	} else if err != nil {
		return newFailure(Auth, err).as(notAllowed)
	}
	if err := client.Auth(auth); err != nil {
		r.OAuth.forget()
		return newFailure(Auth, err)
	}
	return nil
}

func (r *Relay) password() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.Password
}

// SetPassword applies to new connections, and reports whether it is a new one.
func (r *Relay) SetPassword(password string) (changed bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	changed, r.Password = password != r.Password, password
	return changed
}
