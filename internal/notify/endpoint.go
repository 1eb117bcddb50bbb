package notify

import (
	"crypto/rand"
	"encoding/base64"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"mailq/internal/apps"
	"mailq/internal/queue"
	"mailq/internal/store"
)

const (
	webhookLane = store.Webhooks
	// webhookSenders is for each endpoint. It is twice the default for mail, since an app is often slower than a relay.
	webhookSenders = 16
	// secretOverlap is how long an app has to take a rotated secret into use.
	secretOverlap = 24 * time.Hour
	everyApp      = ""
	settingName   = "MAILQ_WEBHOOK_URL"
)

// An Endpoint is where an app hears of its mail.
type Endpoint struct {
	store.Endpoint
	// IsSetting marks the one from MAILQ_WEBHOOK_URL. Only its status can be changed, and its URL and secret are never shown.
	IsSetting bool
}

// Setting returns the endpoint of the settings. Its id follows from the URL, so a new URL starts enabled.
func Setting(target url.URL, secret string) *Endpoint {
	id := apps.EnvironmentID(target.String())
	return &Endpoint{store.Endpoint{ID: id, URL: target.String(), Secret: secret, Events: EventTypes(), CreatedAt: time.Now()}, true}
}

// Disabled reports whether it gets no posts.
func (e Endpoint) Disabled() bool { return !e.DisabledAt.IsZero() }

// Address is the URL without any password.
func (e Endpoint) Address() string {
	if target, err := url.Parse(e.URL); err == nil && target.User != nil {
		return target.Redacted()
	}
	return e.URL
}

// Status is Enabled or Disabled.
func (e Endpoint) Status() string {
	if e.Disabled() {
		return Disabled
	}
	return Enabled
}

// target names it in the audit trail, since its URL may hold a secret.
func (e Endpoint) target() string { return apps.Of(e.ID, e.App) }

func (e Endpoint) checkWritable() error {
	if e.IsSetting {
		return apps.ReadOnly(settingName)
	}
	return nil
}

// put keeps the setting's URL and secret out of the database.
func (e Endpoint) put() []store.Checkpoint {
	if e.IsSetting {
		e.URL, e.Secret = "", ""
	}
	return store.PutEndpoint(e.Endpoint)
}

// route is empty for the setting's, so that its events outlive a change of the URL.
func (e Endpoint) route() string {
	if e.IsSetting {
		return ""
	}
	return e.ID
}

// shown is the endpoint without the secrets that no caller may see.
func (e Endpoint) shown() Endpoint {
	if e.OldSecret = ""; e.IsSetting {
		e.URL, e.Secret = settingName, ""
	}
	return e
}

func newSecret() string {
	key := make([]byte, 32)
	_, _ = rand.Read(key) // it cannot fail
	return "whsec_" + base64.StdEncoding.EncodeToString(key)
}

// destination posts events, signed.
func (e Endpoint) destination() *Destination {
	d := &Destination{
		lane: webhookLane, name: "The webhook endpoint", url: e.URL, senders: webhookSenders, compose: e.sign,
		disabled: e.Disabled(), whenGone: "is disabled, and gets no events until it is enabled",
		// A 401 or a 404 is often a bad deploy, so all but 410 are worth another try. The body is not kept:
		// error pages quote the path.
		read: func(r reply) replyHints { return replyHints{gone: r.status == http.StatusGone} },
	}
	if target, err := url.Parse(e.URL); err == nil && !e.IsSetting {
		d.name += " at " + target.Host
	}
	return d
}

func (e Endpoint) sign(id queue.ID, body []byte) (request, error) {
	now, secrets := time.Now(), []string{e.Secret}
	if now.Sub(e.RotatedAt) < secretOverlap {
		secrets = append(secrets, e.OldSecret)
	}
	signatures := make([]string, len(secrets))
	for i, secret := range secrets {
		signer, err := standardwebhooks.NewWebhook(secret)
		if err == nil {
			signatures[i], err = signer.Sign(id.String(), now, body)
		}
		if err != nil {
			return request{}, err
		}
	}
	header := http.Header{}
	for _, prefix := range []string{"Webhook-", "Svix-"} {
		header.Set(prefix+"Id", id.String())
		header.Set(prefix+"Timestamp", strconv.FormatInt(now.Unix(), 10))
		header.Set(prefix+"Signature", strings.Join(signatures, " "))
	}
	return request{header, body}, nil
}
