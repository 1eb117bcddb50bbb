package relay

import (
	"regexp"
	"slices"
	"time"

	"mailq/internal/mail"
)

// A Provider is a hosted relay, with the habits that are mailq's defaults for it. Zero fields are no habit.
type Provider struct {
	Name         string
	Connections  int
	PerRecipient time.Duration // its rate limit
	IdleTimeout  time.Duration
	SPFInclude   string // if it keeps our envelope sender, whose domain's SPF record then counts
	mail.Habits

	hosts string // a pattern
}

var providers = []Provider{
	{
		Name: "ses", hosts: `email-smtp(-fips)?\.[^.]+\.(amazonaws\.com|api\.aws)`,
		IdleTimeout: 8 * time.Second, // it hangs up after about 10
		Habits:      mail.Habits{SevenBit: true, ReplacesDate: true, OneSignature: true},
	},
	{
		Name: "postmark", hosts: `.+\.postmarkapp\.com`,
		Habits: mail.Habits{Header: mail.Header{Name: "X-PM-KeepID", Value: "true"}}, // or it replaces Message-ID
	},
	{Name: "sendgrid", hosts: `.+\.sendgrid\.net`},
	{Name: "mailgun", hosts: `.+\.mailgun\.org`, SPFInclude: "mailgun.org"},
	{Name: "brevo", hosts: `.+\.(brevo|sendinblue)\.com`},
	{Name: "resend", hosts: `.+\.resend\.com`},
	{Name: "gmail", hosts: `smtp(-relay)?\.(gmail|googlemail)\.com`, SPFInclude: "_spf.google.com"},
	{
		Name: "microsoft", hosts: `smtp\.office365\.com|smtp-mail\.outlook\.com`,
		Connections: 3, PerRecipient: time.Minute / 30, SPFInclude: "spf.protection.outlook.com",
	},
	{Name: "other", hosts: `.*`},
}

// ProviderNames lists what FindProvider takes.
func ProviderNames() (names []string) {
	for _, p := range providers {
		names = append(names, p.Name)
	}
	return names
}

// FindProvider returns the provider of that name, or else the one that the host belongs to.
func FindProvider(name, host string) Provider {
	if i := slices.Index(ProviderNames(), name); i >= 0 {
		return providers[i]
	}
	return providers[slices.IndexFunc(providers, func(p Provider) bool {
		return regexp.MustCompile(`(?is)^(` + p.hosts + `)\.?$`).MatchString(host)
	})]
}
