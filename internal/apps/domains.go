package apps

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"golang.org/x/net/publicsuffix"

	"mailq/internal/idn"
	"mailq/internal/input"
	"mailq/internal/mail"
	"mailq/internal/mail/dnscheck"
	"mailq/internal/queue"
	"mailq/internal/store"
)

// What the last verification of a domain found, in Resend's words.
const (
	NotStarted = "not_started"
	Pending    = "pending" // the DKIM record was not found
	Verified   = "verified"
	Failed     = "failed" // it is wrong
)

// lately is how far back StoppedByGiving looks.
const lately = 30 * 24 * time.Hour

// A Domain is a sender domain with a DKIM key. If it has an App, it restricts who may send from it.
type Domain struct {
	store.Domain
	Signer          mail.Signer
	FromEnvironment bool
}

// loadDomains takes signers from the previous domains where it can, since reading an RSA key is slow.
func loadDomains(rows []store.Domain, previous []Domain) []Domain {
	signers := map[string]mail.Signer{}
	for _, old := range previous {
		signers[old.PrivateKey] = old.Signer
	}
	domains := make([]Domain, len(rows))
	for i, row := range rows {
		signer, known := signers[row.PrivateKey]
		if !known {
			var err error
			signer, err = mail.LoadSigner(row.Name, row.Selector, []byte(row.PrivateKey))
			row.Signs = row.Signs && err == nil // a damaged key must not stop the other domains
		}
		domains[i] = Domain{Domain: row, Signer: signer}
	}
	return domains
}

func environmentDomains(signers []mail.Signer, readAt time.Time) (domains []Domain) {
	for _, signer := range signers {
		row := store.Domain{ID: EnvironmentID(signer.RecordName()), Name: signer.Domain(), Status: NotStarted, Signs: true, CreatedAt: readAt}
		domains = append(domains, Domain{row, signer, true})
	}
	return domains
}

// DistinctDomains has one domain for each DKIM key. It is for `mailq check`, which opens no Directory.
func DistinctDomains(stored []store.Domain, signers []mail.Signer) []Domain {
	return distinct(append(loadDomains(stored, nil), environmentDomains(signers, time.Time{})...))
}

// distinct keeps one of the rows that a domain has for its several apps.
func distinct(domains []Domain) (kept []Domain) {
	seen := map[string]bool{}
	for _, domain := range domains {
		if domain.FromEnvironment || !seen[domain.PrivateKey] {
			seen[domain.PrivateKey], kept = true, append(kept, domain)
		}
	}
	return kept
}

// Domains lists those that a caller sees: the stored ones, newest first, and then those of MAILQ_DKIM.
func (s *Snapshot) Domains(caller Caller) []Domain {
	return slices.DeleteFunc(slices.Clone(s.domains), func(domain Domain) bool { return !caller.Sees(domain.App) })
}

// FindDomain returns one that a caller sees, or queue.ErrNotFound.
func (d *Directory) FindDomain(ctx context.Context, caller Caller, id string) (Domain, error) {
	now, err := d.Fresh(ctx)
	if err != nil {
		return Domain{}, err
	}
	return now.domain(caller, id)
}

func (s *Snapshot) domain(caller Caller, id string) (Domain, error) {
	for _, domain := range s.domains {
		if strings.EqualFold(domain.ID, id) && caller.Sees(domain.App) {
			return domain, nil
		}
	}
	return Domain{}, queue.ErrNotFound
}

// Restricts reports whether MaySendFrom can refuse an app anything.
func (s *Snapshot) Restricts(app string) bool {
	return len(s.owners) > 0 || s.apps[app].NeedsDomain || s.deleted[app]
}

// MaySendFrom refuses a domain, in lower-case punycode, that is not an app's to use.
// The nearest domain that was given to any app decides, so a subdomain can be given away from its parent.
func (s *Snapshot) MaySendFrom(name, domain string) error {
	var owners []string
	for parent := range mail.DomainAndParents(domain) {
		if owners = s.owners[parent]; owners != nil {
			break
		}
	}
	domain = idn.Readable(domain)
	switch app := s.apps[name]; {
	case s.deleted[name]: // its operators, and a sheet that awaits its confirmation, outlive it
		return input.NotAllowedf("the app %q has been deleted", name)
	case slices.Contains(owners, name):
		return nil
	case owners != nil && name == "":
		return input.NotAllowedf("the domain %q is the app %q's: send as that app, with its key or with X-Mailq-App", domain, owners[0])
	case owners != nil:
		return input.NotAllowedf("the domain %q belongs to another app, so %q may not send from it", domain, name)
	case len(app.Domains) > 0:
		return input.NotAllowedf("the app %q may not send from %q, but only from %.300s", name, domain, idn.Readable(strings.Join(app.Domains, ", ")))
	case app.NeedsDomain:
		return input.NotAllowedf("the app %q has no domain yet: give it %q on the Domains page, or with POST /domains", name, domain)
	}
	return nil
}

// ParseDomain reads the name of a sender domain as a person may type it.
func ParseDomain(text string) (string, error) {
	text = strings.TrimSpace(text)
	name, ok := mail.ParseDomain(strings.TrimPrefix(strings.TrimSuffix(text, "."), "@"))
	switch suffix, official := publicsuffix.PublicSuffix(name); {
	case text == "":
		return "", input.Required("name")
	case !ok || !strings.Contains(name, "."):
		return "", input.Invalidf("name: %s is not a domain such as example.com", input.Excerpt(text))
	case official && suffix == name:
		return "", input.Invalidf("name: %q is the ending of many people's domains: give the whole of yours", name)
	}
	return name, nil
}

// A Use is an app's sending from a domain.
type Use = store.DomainUse

// StoppedByGiving returns the recent uses of sender domains that would be refused once a domain is given to an app.
func (d *Directory) StoppedByGiving(ctx context.Context, app, text string) ([]Use, error) {
	name, err := ParseDomain(text)
	if err != nil || app == "" {
		return nil, err
	}
	now := d.Current()
	stored := now.stored
	stored.Domains = append(slices.Clip(stored.Domains), store.Domain{App: app, Name: name})
	then := newSnapshot(now.env, now.envReadAt, stored, now)
	uses, err := d.store.DomainUses(ctx, d.store.Now().Add(-lately))
	return slices.DeleteFunc(uses, func(use Use) bool {
		return now.MaySendFrom(use.App, use.Domain) != nil || then.MaySendFrom(use.App, use.Domain) == nil
	}), err
}

// AddDomain gives a domain to the app that the caller acts for, if any. It signs nothing before it is verified.
func (d *Directory) AddDomain(ctx context.Context, caller Caller, text string) (Domain, error) {
	name, err := ParseDomain(text)
	if err != nil {
		return Domain{}, err
	}
	// The selector is random, so that two mailqs can sign for one domain.
	fresh := store.Domain{Name: name, Selector: "mailq-" + strings.ToLower(rand.Text()[:6]), PrivateKey: mail.NewDKIMKey(), Status: NotStarted}
	id := uuid.NewString()
	err = d.Change(ctx, caller, "domain.create", func(now *Snapshot) (Plan, error) {
		row := fresh
		for _, other := range now.stored.Domains {
			if other.Name == name && other.App == caller.App() {
				return Plan{}, input.Invalidf("name: %s has the domain %q already", cmp.Or(other.App, "the server"), name)
			} else if other.Name == name {
				row = other // one DNS record then serves all its apps
			}
		}
		row.ID, row.App, row.CreatedAt = id, caller.App(), d.store.Now()
		writes, err := now.Keep(caller)
		return Write(Of(name, row.App), append(writes, store.AddDomain(row))...), err
	})
	if err != nil {
		return Domain{}, err
	}
	return d.Current().domain(caller, id)
}

// StatusOf puts a finding in Resend's words.
func StatusOf(finding dnscheck.Finding) string {
	return map[dnscheck.State]string{dnscheck.Good: Verified, dnscheck.Wrong: Failed, dnscheck.Missing: Pending, dnscheck.Unknown: Pending}[finding.State]
}

// VerifyDomain looks a domain's records up. Once the DKIM one was right, the key signs for good: a slip in the DNS,
// or one resolver's view of it, must not leave mail unsigned.
func (d *Directory) VerifyDomain(ctx context.Context, caller Caller, id string, dns dnscheck.Checker) (Domain, []dnscheck.Finding, error) {
	domain, err := d.FindDomain(ctx, caller, id)
	if err != nil {
		return domain, nil, err
	}
	findings := dns.Check(ctx, domain.Signer)
	dkim := findings[0]
	err = d.Change(ctx, caller, "domain.verify", func(now *Snapshot) (_ Plan, err error) {
		if domain, err = now.domain(caller, id); !domain.Signs || dkim.State != dnscheck.Unknown {
			domain.Status, domain.Signs = StatusOf(dkim), domain.Signs || dkim.State == dnscheck.Good
		}
		if domain.FromEnvironment {
			return Write(domain.Name + " " + domain.Status), nil
		}
		return Write(domain.Name+" "+domain.Status, store.SetDomainStatus(domain.Name, domain.Status, domain.Signs)), err
	})
	return domain, findings, err
}

// DeleteDomain takes a domain from its app, and returns it.
func (d *Directory) DeleteDomain(ctx context.Context, caller Caller, id string) (domain Domain, err error) {
	err = d.Change(ctx, caller, "domain.delete", func(now *Snapshot) (_ Plan, err error) {
		if domain, err = now.domain(caller, id); domain.FromEnvironment {
			err = ReadOnly("MAILQ_DKIM")
		}
		return Write(Of(domain.Name, domain.App), store.DeleteDomain(domain.ID)), err
	})
	return domain, err
}
