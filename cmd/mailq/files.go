package main

import (
	"crypto/tls"
	"fmt"
	"slices"
	"strings"

	"mailq/internal/apps"
	"mailq/internal/feedback"
	"mailq/internal/mail"
	"mailq/internal/mail/template"
	"mailq/templates"
)

const shortestKey = 16

// isPublic reports whether a key is one of the defaults in the compose files.
func isPublic(key string) bool {
	return key == "admin-key-for-trying-only" || key == "app-key-for-trying-only"
}

// reachesRealRelay is false for `mailq dev`, and for the Mailpit that the compose files start.
func (c *config) reachesRealRelay() bool {
	return !c.dev && slices.ContainsFunc(c.relays, func(r relayConfig) bool { return r.Host != "mailpit" || r.Port != 1025 })
}

// files is what SIGHUP reads again.
type files struct {
	templates   *template.Set
	signers     []mail.Signer
	secrets     apps.Secrets
	passwords   []string         // of config.relays
	certificate *tls.Certificate // for SMTP submission
	https       *tls.Certificate

	feedbackSecrets []feedback.Secrets // of config.relays
}

func (c *config) loadFiles(env *environment) (f files) {
	var err error
	if f.templates, err = template.Load(templates.Files, c.Templates); err != nil {
		env.fail("MAILQ_TEMPLATES: %v", err)
	}
	f.signers = c.loadSigners(env)
	f.secrets, f.feedbackSecrets = c.loadSecrets(env)
	f.certificate, f.https = c.Submit.loadCertificate(env), c.TLS.load(env, "MAILQ_TLS")
	for _, r := range c.relays {
		f.passwords = append(f.passwords, env.secret(r.Settings+"_PASSWORD", r.password))
	}
	return f
}

func (c *config) loadSigners(env *environment) (signers []mail.Signer) {
	for i, entry := range c.DKIM {
		name, parts := fmt.Sprintf("MAILQ_DKIM: entry %d", i+1), strings.SplitN(entry, ":", 3)
		if len(parts) < 3 {
			env.fail("%s is not domain:selector:keyfile", name)
			break
		}
		if key := env.file(name, parts[2]); key != nil {
			signer, err := mail.LoadSigner(parts[0], parts[1], key)
			if err != nil {
				env.fail("MAILQ_DKIM: %s: %v", parts[2], err)
			}
			signers = append(signers, signer)
		}
	}
	return signers
}

func (c *config) loadSecrets(env *environment) (apps.Secrets, []feedback.Secrets) {
	uses := map[string]string{}
	check := func(what, key string) string {
		switch {
		case key == "":
		case strings.ContainsAny(key, "\r\n"):
			env.fail("%s has a line break in it: its file must hold the key alone", what)
		case strings.Trim(key, `"'`) != key: // as `docker run --env-file` leaves them
			env.fail("%s has quotes around it: remove them", what)
		case len(key) < shortestKey && !c.dev:
			env.fail("%s is shorter than %d characters: `openssl rand -hex 24` makes a good one", what, shortestKey)
		case isPublic(key) && c.reachesRealRelay():
			env.fail("%s is the public key of the compose files, which is only for their Mailpit: `openssl rand -hex 24` makes one of your own", what)
		case uses[key] != "":
			env.fail("%s is the same as %s: each needs its own", what, uses[key])
		}
		uses[key] = what
		return key
	}
	before := len(env.problems)
	secrets := apps.Secrets{Admin: check("MAILQ_ADMIN_KEY", env.secret("MAILQ_ADMIN_KEY", c.AdminKey))}
	if secrets.Admin == "" && len(env.problems) == before {
		env.fail("MAILQ_ADMIN_KEY is not set: `openssl rand -hex 24` makes a good one")
	}
	secrets.Metrics = check("MAILQ_METRICS_KEY", env.secret("MAILQ_METRICS_KEY", c.MetricsKey))
	for i, entry := range splitList(env.secret("MAILQ_API_KEYS", c.APIKeys)) {
		name, key, _ := strings.Cut(entry, ":")
		name, key = strings.TrimSpace(name), strings.TrimSpace(key)
		if name == "" || key == "" {
			env.fail("MAILQ_API_KEYS: entry %d is not name:secret", i+1)
			continue
		}
		// Its place names the entry, since a secret and a name may have been swapped.
		secrets.Sending = append(secrets.Sending, apps.SendingKey{App: name, Secret: check(fmt.Sprintf("secret %d in MAILQ_API_KEYS", i+1), key)})
	}
	for i, entry := range splitList(env.secret("MAILQ_OPERATORS", c.Operators)) {
		operator, err := apps.ParseOperator(entry)
		if err != nil {
			env.fail("MAILQ_OPERATORS: entry %d %v", i+1, err)
			continue
		}
		check(fmt.Sprintf("secret %d in MAILQ_OPERATORS", i+1), operator.Secret)
		secrets.Operators = append(secrets.Operators, operator)
	}
	return secrets, c.loadFeedbackSecrets(env, check)
}

func (f files) environment() apps.Environment {
	return apps.Environment{Secrets: f.secrets, Signers: f.signers}
}
