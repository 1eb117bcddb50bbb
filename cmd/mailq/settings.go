package main

import (
	"errors"

	"github.com/dustin/go-humanize"

	"mailq/internal/mail"
	"mailq/internal/outbox"
	"mailq/internal/queue"
	"mailq/internal/store"
)

// settings is every MAILQ_ variable. --help prints this list.
type settings struct {
	Listen     address `default:"127.0.0.1:8225" desc:"address of the API and the admin pages"`
	Database   secret  `default:"mailq.db" desc:"a SQLite file, or a postgres:// URL"`
	AdminKey   secret  `split_words:"true" desc:"may do everything; at least 16 characters"`
	APIKeys    secret  `split_words:"true" desc:"name:secret,…; each may send, and read or change what it sent"`
	Operators  secret  `desc:"name:role:secret,…; people who may sign in, as admin, editor, support, editor@APP or support@APP"`
	MetricsKey secret  `split_words:"true" desc:"may read /metrics, and nothing else"`
	From       string  `desc:"the sender when a message names none"`
	Templates  string  `desc:"a folder that adds to and overrides the built-in templates"`

	TLS    keyPairSettings
	Public publicSettings

	TrustedProxies networks `split_words:"true" default:"127.0.0.0/8,::1" desc:"addresses and networks whose X-Forwarded-For names the client, or none"`

	Workers       count     `default:"8" desc:"senders for each relay, each with its own connection"`
	RetryMin      duration  `split_words:"true" default:"10s" desc:"the wait after a first failed attempt; it doubles"`
	RetryMax      duration  `split_words:"true" default:"1h" desc:"the longest wait between attempts"`
	MaxAttempts   count     `split_words:"true" default:"25" desc:"attempts before a message is a dead letter"`
	MaxAge        duration  `split_words:"true" default:"72h" desc:"mail unsent this long after it was due is a dead letter"`
	QueueLimit    count     `split_words:"true" default:"1000000" desc:"the most unsent mail"`
	QueueFull     fullMode  `split_words:"true" default:"reject" desc:"at the limit: reject, wait, drop-oldest or drop-newest"`
	DatabaseLimit sizeLimit `split_words:"true" desc:"the most that the database may hold, such as 20GB; unset, only SQLite's disk limits it"`
	KeepBodies    period    `split_words:"true" default:"24h" desc:"how long the content of sent and canceled mail is kept"`
	KeepHistory   period    `split_words:"true" default:"720h" desc:"how long the record of it is kept"`
	KeepDead      duration  `split_words:"true" desc:"how long dead letters are kept; unset is for ever"`

	LogLevel   logLevel  `split_words:"true" default:"info" desc:"debug, info, warn or error"`
	LogFormat  logFormat `split_words:"true" desc:"text or json; unset is text on a terminal, else json"`
	CPUProfile string    `split_words:"true" desc:"a file to write a CPU profile to, until shutdown"`

	SMTP      relaySettings
	Relays    list    `desc:"names in order of preference, each set up like MAILQ_SMTP_*, as MAILQ_RELAY_NAME_*"`
	DKIM      list    `desc:"domain:selector:keyfile,…"`
	DNSServer address `split_words:"true" desc:"where to look up sender domains' records, such as 192.0.2.53:53; unset is the system's resolver"`

	Discord discordSettings
	Slack   slackSettings
	Webhook webhookSettings
	Submit  submitSettings
}

type relaySettings struct {
	Host          string   `desc:"the relay's host name"`
	Provider      provider `desc:"whose habits to follow: ses, postmark, sendgrid, mailgun, brevo, resend, gmail, microsoft or other; unset goes by the host"`
	Port          port     `default:"587" desc:"its port"`
	Username      string   `desc:"the user to sign in as; with OAuth, the mailbox"`
	Password      secret   `desc:"its password"`
	TLS           tlsMode  `default:"auto" desc:"starttls, tls, none, or auto: tls on 465 and 2465, none on loopback, else starttls"`
	CAFile        string   `split_words:"true" desc:"a PEM file of authorities to trust, in place of the system's"`
	Helo          string   `desc:"the name to greet with; unset is this machine's full name or address"`
	Rate          rate     `desc:"the most recipients for all nodes together, such as 14/s or 30/m; unset is the provider's limit, if any"`
	Connections   count    `desc:"the most connections from this node, of which one is kept for high mail; unset is the provider's limit, if any"`
	MaxRecipients count    `split_words:"true" default:"50" desc:"the most recipients in one transaction"`
	Pipelining    toggle   `default:"on" desc:"off, for a relay that mishandles it"`
	FromDomains   list     `split_words:"true" desc:"the only sender domains that this relay serves"`

	OauthTokenURL     string `split_words:"true" desc:"where XOAUTH2 tokens come from"`
	OauthClientID     string `split_words:"true" desc:"the OAuth client"`
	OauthClientSecret secret `split_words:"true" desc:"its secret"`
	OauthScope        string `split_words:"true" desc:"the scope to ask for"`
	OauthRefreshToken secret `split_words:"true" desc:"unset means the client credentials grant"`

	Feedback feedbackSettings
}

// A sizeLimit is in bytes. Its lower bound catches a forgotten unit.
type sizeLimit int64

func (s *sizeLimit) Decode(text string) error {
	n, err := humanize.ParseBytes(text)
	*s = sizeLimit(n)
	if err != nil || n < 10e6 || n > 1e15 {
		return errors.New("is not a size from 10MB to 1PB, such as 500MB or 20GB")
	}
	return nil
}

func (c *config) storeOptions() store.Options {
	return store.Options{
		Database: c.database, Routes: c.routes(), SizeLimit: int64(c.DatabaseLimit),
		NewRedactor: outbox.NewRedactor,
	}
}

func (s *settings) queueConfig() queue.Config {
	return queue.Config{
		RetryMin: s.RetryMin.Duration, RetryMax: s.RetryMax.Duration, MaxAttempts: int(s.MaxAttempts), MaxAge: s.MaxAge.Duration,
		Limit: int(s.QueueLimit), WhenFull: queue.FullMode(s.QueueFull), Grace: shutdownGrace, TopicOf: mail.TopicOf,
		Keep: queue.Retention{Bodies: s.KeepBodies.Duration, History: s.KeepHistory.Duration, Dead: s.KeepDead.Duration},
	}
}
