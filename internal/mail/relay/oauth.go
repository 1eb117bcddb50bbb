package relay

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
)

const tokenTimeout = 15 * time.Second

var errNoTokenServer = errors.New("the OAuth token server is not working")

// OAuth fetches XOAUTH2 tokens: by the refresh token if there is one, else by client credentials.
type OAuth struct {
	TokenURL, ClientID, ClientSecret, Scope, RefreshToken string
	Store                                                 TokenStore

	mu       sync.Mutex
	token    *oauth2.Token
	rotation *rotation
}

func (o *OAuth) accessToken(ctx context.Context, log *slog.Logger) (string, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.rotation == nil {
		o.rotation = newRotation(o.Store, o.RefreshToken)
	}
	defer o.rotation.save(ctx, log)
	if o.token.Valid() {
		return o.token.AccessToken, nil
	}
	ctx, cancel := context.WithTimeout(ctx, tokenTimeout)
	defer cancel()
	token, err := o.fetch(context.WithValue(ctx, oauth2.HTTPClient, &http.Client{
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}))
	if refused := (*oauth2.RetrieveError)(nil); errors.As(err, &refused) {
		// Its own message holds the whole response, which may repeat what we sent.
		err = fmt.Errorf("%s %s %s", refused.Response.Status, refused.ErrorCode, refused.ErrorDescription)
		if refused.Response.StatusCode < http.StatusInternalServerError {
			return "", fmt.Errorf("no OAuth token: %w", err)
		}
	}
	if err != nil {
		return "", fmt.Errorf("%w: %w", errNoTokenServer, err)
	}
	o.token = token
	return token.AccessToken, nil
}

func (o *OAuth) fetch(ctx context.Context) (*oauth2.Token, error) {
	config := clientcredentials.Config{ClientID: o.ClientID, ClientSecret: o.ClientSecret, TokenURL: o.TokenURL, Scopes: strings.Fields(o.Scope)}
	if o.RefreshToken == "" {
		return config.Token(ctx)
	}
	// oauth2.Config's own refresh sends no scope, without which Microsoft may issue a token for another service.
	config.EndpointParams = url.Values{"grant_type": {"refresh_token"}, "refresh_token": {o.rotation.current(ctx)}}
	token, err := config.Token(ctx)
	if err == nil {
		o.rotation.replace(token.RefreshToken)
	}
	return token, err
}

// forget drops a token that the relay has refused.
func (o *OAuth) forget() {
	if o != nil {
		o.mu.Lock()
		defer o.mu.Unlock()
		o.token = nil
	}
}
