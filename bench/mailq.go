//go:build linux

package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"

	"mailq/internal/testenv/dnstest"
	"mailq/internal/testenv/syscallgate"
)

// These keys guard only throwaway servers on loopback.
const (
	adminKey  = "bench-admin-key-0123456789"
	keyPrefix = "bench-sending-key-of-"
	apiKey    = keyPrefix + firstApp
)

// buildMailq returns the path of the binary under test.
func (b *bench) buildMailq(ctx context.Context) (string, error) {
	if b.mailqPath != "" {
		return filepath.Abs(b.mailqPath)
	}
	path := filepath.Join(b.dir, "mailq")
	build := exec.CommandContext(ctx, "go", "build", "-o", path, "mailq/cmd/mailq")
	build.Env = append(build.Environ(), "CGO_ENABLED=0")
	return path, runToEnd(build)
}

func startMailqOnSQLite(ctx context.Context, t *trial) error {
	return startMailq(ctx, t, t.sqlitePath())
}

func startMailqOnPostgres(ctx context.Context, t *trial) error {
	server, err := t.bench.postgres()
	if err != nil {
		return err
	}
	url, drop, err := server.createDatabase(ctx)
	if err != nil {
		return err
	}
	t.database = server.process
	t.cleanups = append(t.cleanups, drop)
	return startMailq(ctx, t, url)
}

func (t *trial) sqlitePath() string { return filepath.Join(t.dir, "mailq.db") }

func startMailq(ctx context.Context, t *trial, database string) (err error) {
	if t.dns, err = dnstest.Listen(); err != nil {
		return err
	}
	t.cleanups = append(t.cleanups, t.dns.Close)
	settings, err := mailqSettings(ctx, t)
	if err != nil {
		return err
	}
	var gate *syscallgate.Gate
	if t.fsyncDelay > 0 {
		disk := &slowDisk{delay: t.fsyncDelay}
		gate = disk.gate()
		t.cleanups = append(t.cleanups, func() { disk.report(t.figures) })
	}
	for node := range t.nodes {
		listen, err := freeAddress()
		if err != nil {
			return err
		}
		env := append([]string{"MAILQ_LISTEN=" + listen, "MAILQ_DATABASE=" + database}, settings...)
		entrance := listen
		if t.overSMTP {
			if entrance, err = freeAddress(); err != nil {
				return err
			}
			env, t.smtpPassword = append(env, "MAILQ_SUBMIT_LISTEN="+entrance), apiKey
		}
		if t.profile != "" && node == 0 {
			env = append(env, "MAILQ_CPU_PROFILE="+t.profile)
		}
		t.api = api("http://" + listen)
		healthy, open := t.api.healthy, listening(entrance)
		err = t.launch(ctx, entrance, &process{
			args:  []string{t.bench.binary, "serve"},
			env:   env,
			gate:  gate,
			log:   filepath.Join(t.dir, fmt.Sprintf("mailq-%d.log", node+1)),
			ready: func(ctx context.Context) bool { return healthy(ctx) && open(ctx) },
		})
		if err != nil {
			return err
		}
	}
	if t.domains {
		if err := t.giveDomains(ctx); err != nil {
			return err
		}
	}
	return t.importSuppressions(ctx)
}

// mailqSettings returns what all nodes share. Everything else, durability and logging included, is at its default.
func mailqSettings(ctx context.Context, t *trial) ([]string, error) {
	env := append([]string{
		"TMPDIR=" + t.dir,
		"MAILQ_ADMIN_KEY=" + adminKey,
		"MAILQ_API_KEYS=" + apiKeys(t.apps),
		"MAILQ_WORKERS=" + strconv.Itoa(t.senders),
		"MAILQ_TEMPLATES=" + t.templatesPath(),
		"MAILQ_DNS_SERVER=" + t.dns.Address(),
		"MAILQ_SMTP_HOST=" + loopback,
		"MAILQ_SMTP_PORT=" + portOf(t.sink.addr),
	}, t.settings...)
	if t.relay.startTLS {
		env = append(env, "MAILQ_SMTP_TLS=starttls", "MAILQ_SMTP_CA_FILE="+t.caPath())
	}
	if t.webhooks != noWebhooks {
		url, err := t.serveWebhooks(ctx)
		if err != nil {
			return nil, err
		}
		env = append(env, "MAILQ_WEBHOOK_URL="+url, "MAILQ_WEBHOOK_SECRET="+webhookSecret)
	}
	if t.feedback {
		env = append(env, "MAILQ_SMTP_PROVIDER=sendgrid", "MAILQ_SMTP_FEEDBACK_SECRET="+feedbackSecret)
	}
	if t.payload.topic != "" {
		env = append(env, "MAILQ_PUBLIC_URL=https://mail.example.com")
	}
	if t.dkim && !t.domains {
		key, err := dkimKey()
		if err != nil {
			return nil, err
		}
		path := filepath.Join(t.dir, "dkim.pem")
		return append(env, "MAILQ_DKIM="+senderDomain+":bench:"+path), os.WriteFile(path, key, 0o600)
	}
	return env, nil
}
