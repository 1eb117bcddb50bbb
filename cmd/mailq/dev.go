package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"mailq/internal/mail/inbox"
)

type devCommand struct{}

func (devCommand) Run(ctx context.Context) error {
	testInbox, err := inbox.Listen()
	if err != nil {
		return err
	}
	defer testInbox.Close()
	folder, err := os.MkdirTemp("", "mailq-dev-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)

	keyIsOurs := setDevEnvironment(filepath.Join(folder, "mailq.db"), testInbox.Port())
	c, err := loadConfig(true)
	if err != nil {
		return err
	}
	s, err := openService(ctx, c, testInbox)
	if err != nil {
		return err
	}
	printWelcome(c.localURL(s.listener.Addr().String()), c.secrets.Admin, keyIsOurs)
	return s.run(ctx)
}

// setDevEnvironment puts the inbox and a throwaway file in place of any real relay and database.
func setDevEnvironment(database string, inboxPort int) (keyIsOurs bool) {
	newEnvironment()
	for _, name := range variableNames() {
		if strings.HasPrefix(name, "MAILQ_SMTP_") || strings.HasPrefix(name, "MAILQ_RELAY") || strings.HasPrefix(name, "MAILQ_DATABASE") {
			_ = os.Unsetenv(name)
		}
	}
	defaults := map[string]string{
		"MAILQ_DATABASE": database, "MAILQ_SMTP_HOST": "127.0.0.1", "MAILQ_SMTP_PORT": strconv.Itoa(inboxPort),
		"MAILQ_FROM": "mailq dev <dev@example.com>",
	}
	if os.Getenv("MAILQ_RETRY_MIN") == "" {
		defaults["MAILQ_RETRY_MIN"], defaults["MAILQ_RETRY_MAX"] = "100ms", "10s"
		if longest := (duration{}); longest.Decode(os.Getenv("MAILQ_RETRY_MAX")) == nil {
			defaults["MAILQ_RETRY_MIN"] = min(100*time.Millisecond, longest.Duration).String()
		}
	}
	if keyIsOurs = os.Getenv("MAILQ_ADMIN_KEY")+os.Getenv("MAILQ_ADMIN_KEY_FILE") == ""; keyIsOurs {
		defaults["MAILQ_ADMIN_KEY"] = "dev"
		if address(os.Getenv("MAILQ_LISTEN")).isExposed() || address(os.Getenv("MAILQ_SUBMIT_LISTEN")).isExposed() {
			defaults["MAILQ_ADMIN_KEY"] = rand.Text()
		}
	}
	for name, value := range defaults {
		_ = os.Setenv(name, cmp.Or(os.Getenv(name), value))
	}
	return keyIsOurs
}

// printWelcome prints the admin key only if it is ours: one that the user chose may be a real one.
func printWelcome(base, key string, keyIsOurs bool) {
	admin := base + "/admin/sign-in?key=" + url.QueryEscape(key)
	if !keyIsOurs {
		key, admin = "$MAILQ_ADMIN_KEY", base+"/admin"
	}
	fmt.Printf(`mailq dev is running. Mail goes to its own inbox and nowhere else.

Admin pages and inbox:

  %[1]s

Send an email:

  curl %[2]s/emails -H "Authorization: Bearer %[3]s" -d '{"to":"you@example.org","template":{"id":"confirm-email","variables":{"url":"https://example.com/confirm?token=123"}}}'

Read it:

  curl '%[2]s/inbox?wait=5s' -H "Authorization: Bearer %[3]s"

`, admin, base, key)
}
