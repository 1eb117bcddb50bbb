package main

import (
	"fmt"
	"slices"
	"strings"

	"mailq/internal/apps"
	"mailq/internal/feedback"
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
		// A problem names the entry by its number, since a secret and a name may have been swapped.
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
