package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"mailq/internal/apps"
	"mailq/internal/mail/dnscheck"
)

func (c *config) dnsChecker() dnscheck.Checker {
	checker := dnscheck.Checker{Server: string(c.DNSServer)}
	for _, r := range c.relays {
		if r.spfInclude != "" && !slices.Contains(checker.SPFIncludes, r.spfInclude) {
			checker.SPFIncludes = append(checker.SPFIncludes, r.spfInclude)
		}
	}
	return checker
}

// checkDomains fails only for a key that signs but is not published. The rest is advice, since a relay may sign and vouch itself.
func (k *checkCommand) checkDomains(ctx context.Context, c *config, domains []apps.Domain) {
	const atOnce = 16
	findings := make([][]dnscheck.Finding, len(domains))
	var lookups errgroup.Group
	lookups.SetLimit(atOnce)
	for i, domain := range domains {
		lookups.Go(func() error { findings[i] = c.dnsChecker().Check(ctx, domain.Signer); return nil })
	}
	_ = lookups.Wait() // they return no error
	for i, domain := range domains {
		for _, found := range findings[i] {
			switch what, isKey := found.Kind+" at "+found.Name, found.Kind == "DKIM"; {
			case isKey && !domain.Signs && found.State == dnscheck.Good:
				fmt.Printf("note  %s: The key is published, but signs nothing until the domain is verified on its page.\n", what)
			case found.State == dnscheck.Good:
				k.report(what, found.Text, nil)
			case isKey && domain.Signs && found.State != dnscheck.Unknown:
				k.report(what, "", errors.New(found.Text+"\nThe value to publish is "+found.Value))
			default:
				fmt.Printf("note  %s: %s\n", what, found.Text)
			}
		}
	}
}
