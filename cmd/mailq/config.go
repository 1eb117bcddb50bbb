package main

import (
	"log/slog"
	"os"
	"slices"

	"golang.org/x/term"

	"mailq/internal/mail"
)

// config is the settings, checked and put to use.
type config struct {
	*settings
	files
	database string
	relays   []relayConfig
	notify   notifyConfig
	composer *mail.Composer
	log      *slog.Logger
	dev      bool
	// relaysMisconfigured means that a relay's setting was wrong and has been replaced by its default, so it must not be dialed.
	relaysMisconfigured bool
}

// loadConfig fails with every problem at once. It also returns what it could make of the rest.
func loadConfig(dev bool) (*config, error) {
	env := newEnvironment()
	c := &config{settings: read[settings](env, "MAILQ"), dev: dev}
	c.log = newLogger(c.settings)
	slog.SetDefault(c.log)
	c.database = env.database(c.Database)
	if c.RetryMin.Duration > c.RetryMax.Duration && os.Getenv("MAILQ_RETRY_MIN") != "" {
		env.fail("MAILQ_RETRY_MIN is %s, which is longer than MAILQ_RETRY_MAX, %s", c.RetryMin, c.RetryMax)
	}
	c.relays = loadRelays(env, c.settings)
	c.notify = loadNotify(env, c.settings)
	c.files = c.loadFiles(env)
	var err error
	if c.composer, err = mail.NewComposer(c.From, c.templates, c.signers); err != nil {
		env.fail("MAILQ_FROM: %v", err)
	}
	for _, name := range env.unknown() {
		c.log.Warn("unknown setting: mailq --help lists them all", "name", name)
	}
	c.relaysMisconfigured = slices.ContainsFunc(env.problems, isAboutRelay)
	return c, env.err()
}

func newLogger(s *settings) *slog.Logger {
	options := &slog.HandlerOptions{Level: slog.Level(s.LogLevel), ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
		if a.Value.Kind() == slog.KindDuration { // JSON would have nanoseconds
			return slog.String(a.Key, a.Value.String())
		}
		return a
	}}
	if s.LogFormat == "text" || s.LogFormat == "" && term.IsTerminal(int(os.Stderr.Fd())) {
		return slog.New(slog.NewTextHandler(os.Stderr, options))
	}
	return slog.New(slog.NewJSONHandler(os.Stderr, options))
}
