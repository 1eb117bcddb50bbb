package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"regexp"
	"strings"

	"mailq/internal/notify"
)

type publicSettings struct {
	URL    publicURL `desc:"where recipients and providers reach mailq, such as https://mail.example.com; mail with a topic needs it"`
	Listen address   `desc:"a second address, which serves only /feedback and /unsubscribe; unset is off"`
}

// A publicURL has no slash at its end.
type publicURL string

// plainURL is what can stand as it is in a header, a link and a line of text.
var plainURL = regexp.MustCompile(`^https?://[\w.:\[\]-]+(/[\w.~%/-]*)?$`)

func (u *publicURL) Decode(text string) error {
	const longest = 200 // with the longest token, a link then fits on one line of a header
	if _, err := notify.ParseURL(text); err != nil {
		return err
	}
	if !plainURL.MatchString(text) || len(text) > longest {
		return errors.New("is not a plain URL such as https://mail.example.com: up to 200 ASCII characters, with no user, query or fragment")
	}
	*u = publicURL(strings.TrimRight(text, "/"))
	return nil
}

// openToPublic readies the unsubscribe links and the second listener, and returns the public URL, if there is one.
func (s *service) openToPublic(ctx context.Context) (url string, err error) {
	secret, err := s.store.Secret(ctx, "unsubscribe")
	if err != nil {
		return "", fmt.Errorf("MAILQ_DATABASE: %w", err)
	}
	if s.Public.Listen != "" {
		if s.publicListener, err = net.Listen("tcp", string(s.Public.Listen)); err != nil {
			return "", fmt.Errorf("MAILQ_PUBLIC_LISTEN: %w", err)
		}
		s.log.Info("serving /feedback and /unsubscribe", "address", s.publicListener.Addr().String(), "tls", s.https != nil)
	}
	if url = string(s.Public.URL); url == "" && s.dev {
		url = s.localURL(cmp.Or(s.publicListener, s.listener).Addr().String())
	}
	s.composer.OfferUnsubscribe(url, secret)
	return url, nil
}

func (s *service) servePublic(ctx context.Context) error {
	if s.publicListener == nil {
		return nil
	}
	server, stopped := s.server.Public(ctx), make(chan struct{})
	context.AfterFunc(ctx, func() { shutDown(ctx, server); close(stopped) })
	if err := server.Serve(s.publicListener, s.secure); !errors.Is(err, http.ErrServerClosed) {
		return fmt.Errorf("MAILQ_PUBLIC_LISTEN: %w", err)
	}
	<-stopped
	return nil
}
