package main

import (
	"cmp"
	"crypto/x509"
	"net/netip"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"mailq/internal/courier"
	"mailq/internal/feedback"
	"mailq/internal/mail"
	"mailq/internal/mail/relay"
	"mailq/internal/queue"
	"mailq/internal/store"
)

type relayConfig struct {
	relay.Config
	password     secret // as set, before its _FILE form
	domains      []string
	perRecipient time.Duration
	limits       courier.Limits
	spfInclude   string
	provider     string
	feedback     feedbackSettings
	mailbox      *feedback.Mailbox
}

var (
	relayName = regexp.MustCompile(`^[A-Za-z0-9_-]+$`)
	hostName  = regexp.MustCompile(`^[A-Za-z0-9_.-]+$`)
)

// loadRelays returns the relays in order of preference.
func loadRelays(env *environment, s *settings) (relays []relayConfig) {
	switch {
	case len(s.Relays) == 0:
		return []relayConfig{loadRelay(env, s, "smtp", "MAILQ_SMTP", &s.SMTP)}
	case s.SMTP.Host != "":
		env.fail("MAILQ_SMTP_HOST and MAILQ_RELAYS are both set: give that relay a name in MAILQ_RELAYS too, and move its settings to MAILQ_RELAY_NAME_*")
	}
	for _, name := range s.Relays {
		prefix := "MAILQ_RELAY_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
		if !relayName.MatchString(name) || slices.ContainsFunc(relays, func(r relayConfig) bool { return r.Settings == prefix }) {
			env.fail("MAILQ_RELAYS has %q, but needs different names of letters, digits and dashes, such as ses,backup", name)
			continue
		}
		relays = append(relays, loadRelay(env, s, name, prefix, read[relaySettings](env, prefix)))
	}
	return relays
}

func loadRelay(env *environment, all *settings, name, prefix string, s *relaySettings) relayConfig {
	fail := func(format string, args ...any) { env.fail(strings.ReplaceAll(format, "$", prefix+"_"), args...) }
	provider := relay.FindProvider(string(s.Provider), s.Host)
	limits := courier.Limits{Workers: int(all.Workers), Connections: cmp.Or(int(s.Connections), provider.Connections), MaxRecipients: int(s.MaxRecipients)}
	r := relayConfig{password: s.Password, perRecipient: cmp.Or(s.Rate, rate(provider.PerRecipient)).spacing(), limits: limits, Config: relay.Config{
		Name: name, Settings: prefix, Host: strings.Trim(s.Host, "[]"), Port: int(s.Port), TLS: s.tlsMode(), Helo: cmp.Or(s.Helo, fullHostName()),
		Username: s.Username, Pipelining: bool(s.Pipelining),
		Habits: provider.Habits, Connections: limits.MostConnections(), IdleTimeout: provider.IdleTimeout,
	}}
	r.spfInclude = provider.SPFInclude
	r.provider, r.feedback, r.mailbox = provider.Name, s.Feedback, s.mailbox(env, prefix)
	if _, notIP := netip.ParseAddr(r.Host); s.Host == "" {
		fail("$HOST is not set: name the relay that takes the mail, or run `mailq dev` to try mailq without one")
	} else if notIP != nil && !hostName.MatchString(s.Host) {
		fail("$HOST must be a host name alone, such as smtp.example.com: the port goes in $PORT")
	}
	if s.speaksTLSFirst() && r.TLS != relay.UseTLS {
		fail("$PORT is %d, which speaks TLS from the first byte, but $TLS is %s: set it to tls", s.Port, r.TLS)
	}
	if strings.ContainsAny(s.Helo, " \t\r\n") {
		fail("$HELO is %q, which is not a host name", s.Helo)
	}
	if s.CAFile != "" {
		r.RootCAs = x509.NewCertPool()
		if pem := env.file(prefix+"_CA_FILE", s.CAFile); pem != nil && !r.RootCAs.AppendCertsFromPEM(pem) {
			fail("$CA_FILE: %s holds no PEM certificate", s.CAFile)
		}
	}
	for _, domain := range s.FromDomains {
		address, err := mail.ParseAddress("postmaster@" + strings.TrimPrefix(domain, "@"))
		if err != nil {
			fail("$FROM_DOMAINS has %q, which is not a domain", domain)
		}
		r.domains = append(r.domains, mail.Domain(address.Spec))
	}
	r.OAuth = s.oauth(env, prefix)
	s.checkCredentials(r.Config, s.Password != "" || os.Getenv(prefix+"_PASSWORD_FILE") != "", fail)
	return r
}

// isAboutRelay goes by the setting's name, with which every problem begins.
func isAboutRelay(problem string) bool {
	return strings.HasPrefix(problem, "MAILQ_SMTP_") || strings.HasPrefix(problem, "MAILQ_RELAY")
}

func (s *relaySettings) checkCredentials(r relay.Config, hasPassword bool, fail func(string, ...any)) {
	switch {
	case s.Username == "" && (hasPassword || r.OAuth != nil):
		fail("$USERNAME is not set, so the relay's password or OAuth settings would go unused")
	case s.Username != "" && !hasPassword && r.OAuth == nil:
		fail("$USERNAME is set, but $PASSWORD is not")
	case s.Username != "" && r.TLS == relay.NoTLS && !relay.IsLoopback(r.Host):
		fail("$TLS is none, which would send the credentials over the network unencrypted: set it to starttls")
	}
	if r.OAuth == nil {
		return
	}
	if u, err := url.Parse(s.OauthTokenURL); err != nil || u.Scheme != "https" && (u.Scheme != "http" || !relay.IsLoopback(u.Hostname())) {
		fail("$OAUTH_TOKEN_URL must be an https:// URL")
	}
	if s.OauthClientID == "" {
		fail("$OAUTH_CLIENT_ID is not set")
	}
	if r.OAuth.ClientSecret == "" && r.OAuth.RefreshToken == "" {
		fail("$OAUTH_CLIENT_SECRET is not set")
	}
}

// oauth is nil unless one of its settings is there.
func (s *relaySettings) oauth(env *environment, prefix string) *relay.OAuth {
	o := &relay.OAuth{
		TokenURL: s.OauthTokenURL, ClientID: s.OauthClientID, Scope: s.OauthScope,
		ClientSecret: env.secret(prefix+"_OAUTH_CLIENT_SECRET", s.OauthClientSecret),
		RefreshToken: env.secret(prefix+"_OAUTH_REFRESH_TOKEN", s.OauthRefreshToken),
	}
	if o.TokenURL+o.ClientID+o.ClientSecret+o.RefreshToken == "" {
		return nil
	}
	return o
}

func (s *relaySettings) speaksTLSFirst() bool { return s.Port == 465 || s.Port == 2465 }

func (s *relaySettings) tlsMode() relay.TLSMode {
	switch {
	case s.TLS != "auto":
		return relay.TLSMode(s.TLS)
	case s.speaksTLSFirst():
		return relay.UseTLS
	case relay.IsLoopback(strings.Trim(s.Host, "[]")):
		return relay.NoTLS
	default:
		return relay.UseStartTLS
	}
}

// fullHostName is empty if this machine's name would not do for a greeting.
func fullHostName() string {
	if name, _ := os.Hostname(); strings.Contains(name, ".") && hostName.MatchString(name) && !strings.HasPrefix(name, "localhost") {
		return name
	}
	return ""
}

// newRelays does not connect.
func (c *config) newRelays() (relays []*relay.Relay) {
	for i, r := range c.relays {
		r.Password = c.passwords[i]
		if r.OAuth != nil {
			r.OAuth.Store = store.RefreshTokens(c.database)
		}
		relays = append(relays, relay.New(r.Config, c.log))
	}
	return relays
}

// routes are the sender domains that some relay has to itself.
func (c *config) routes() (domains []string) {
	for _, r := range c.relays {
		domains = append(domains, r.domains...)
	}
	return domains
}

func (s *service) relayOutlets() (outlets []queue.Outlet) {
	for i, r := range s.relays {
		outlet := courier.Outlet(s.running[i], s.composer, s.feedback.Stamper(r.Name), r.limits)
		outlet.Domains, outlet.PerRecipient = r.domains, r.perRecipient
		outlets = append(outlets, outlet)
	}
	return outlets
}

// setPasswords also probes paused relays at once, since an old password may be why they are paused.
func (s *service) setPasswords(passwords []string) {
	for i, r := range s.running {
		if r.SetPassword(passwords[i]) {
			s.queue.ProbeNow()
		}
	}
}
