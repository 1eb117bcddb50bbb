// Package dnscheck says which DNS records a sender domain needs, and in plain words whether it has them.
package dnscheck

import (
	"context"
	"errors"
	"net"
	"strings"
	"sync"
	"time"

	"mailq/internal/mail"
)

const timeout = 5 * time.Second

// A Checker is safe for concurrent use.
type Checker struct {
	// Server is the host and port of a DNS server to ask, in place of the system's.
	Server string
	// SPFIncludes are what the relays' providers ask for in an SPF record.
	SPFIncludes []string
}

// A Record is a TXT record to publish.
type Record struct {
	Kind  string // DKIM, SPF or DMARC
	Name  string // in full
	Value string // empty where mailq cannot know it
}

// A State sums up a Finding.
type State string

const (
	Good    State = "good"
	Missing State = "missing"
	Wrong   State = "wrong"
	Unknown State = "unknown" // the DNS did not answer
)

// A Finding is what the DNS holds in a record's place.
type Finding struct {
	Record
	State State
	Text  string
}

// Records are those of the domain that a key signs for. DKIM's is the first.
func (c Checker) Records(signer mail.Signer) []Record {
	spf := Record{Kind: "SPF", Name: signer.Domain()}
	if len(c.SPFIncludes) > 0 {
		spf.Value = "v=spf1 include:" + strings.Join(c.SPFIncludes, " include:") + " ~all"
	}
	return []Record{{"DKIM", signer.RecordName(), signer.Record()}, spf, {"DMARC", "_dmarc." + signer.Domain(), "v=DMARC1; p=none"}}
}

// Check looks up each of Records.
func (c Checker) Check(ctx context.Context, signer mail.Signer) []Finding {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	records := c.Records(signer)
	findings := make([]Finding, len(records))
	var lookups sync.WaitGroup
	for i, check := range []func(context.Context, Record) (State, string, error){c.dkim, c.spf, c.dmarc} {
		lookups.Go(func() {
			state, text, err := check(ctx, records[i])
			if failure, failed := errors.AsType[*net.DNSError](err); failed {
				state, text = Unknown, "The DNS gave no answer for "+records[i].Name+" ("+failure.Err+"). Try again in a while."
			}
			findings[i] = Finding{records[i], state, text}
		})
	}
	lookups.Wait()
	return findings
}

// lookUp returns the TXT records at a name that start with a prefix, in any letter case. Its errors are *net.DNSError.
func (c Checker) lookUp(ctx context.Context, name, prefix string) (found []string, err error) {
	resolver := net.DefaultResolver
	if c.Server != "" {
		resolver = &net.Resolver{PreferGo: true, Dial: func(ctx context.Context, network, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, network, c.Server)
		}}
	}
	all, err := resolver.LookupTXT(ctx, name+".")
	if failure, failed := errors.AsType[*net.DNSError](err); failed && failure.IsNotFound {
		return nil, nil
	}
	for _, text := range all {
		if strings.HasPrefix(strings.ToLower(text), prefix) {
			found = append(found, text)
		}
	}
	return found, err
}
