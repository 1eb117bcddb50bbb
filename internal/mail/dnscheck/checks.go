package dnscheck

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/emersion/go-msgauth/dmarc"
	"golang.org/x/net/publicsuffix"
)

func (c Checker) dkim(ctx context.Context, want Record) (State, string, error) {
	found, err := c.lookUp(ctx, want.Name, "")
	switch {
	case err != nil:
		return Unknown, "", err
	case len(found) > 1:
		return Wrong, "There are several records at this name, and receivers may pick a wrong one. Keep only this one.", nil
	case len(found) == 1 && strings.Contains(found[0], `"`):
		return Wrong, "The record has quotation marks in its text. Enter it again without them.", nil
	case len(found) == 1:
		state, text := compareKeys(tags(found[0]), tags(want.Value))
		return state, text, nil
	}
	doubled := want.Name + "." + organization(want.Name)
	if found, _ = c.lookUp(ctx, doubled, ""); found != nil {
		return Missing, fmt.Sprintf("The record is at %s, since your DNS host adds the domain itself. Name it %s there.",
			doubled, strings.TrimSuffix(want.Name, "."+organization(want.Name))), nil
	}
	return Missing, "There is no record at this name yet. A new one can take up to an hour to show.", nil
}

func compareKeys(got, want map[string]string) (State, string) {
	if got["k"] == "" {
		got["k"] = "rsa" // RFC 6376, 3.6.1
	}
	switch {
	case got["p"] == want["p"] && got["k"] == want["k"] && (got["v"] == "" || got["v"] == want["v"]):
		return Good, "The key is published, so receivers can check this domain's signatures."
	case got["p"] != "" && got["p"] != want["p"] && strings.HasPrefix(want["p"], got["p"]):
		return Wrong, "The record is cut short. Some DNS hosts take only 255 characters at a time: enter it as two strings of one record."
	default:
		return Wrong, "The record at this name is not this key's. Replace it with the value here."
	}
}

// tags reads a list of name=value, in which spaces mean nothing (RFC 6376, 3.2).
func tags(record string) map[string]string {
	all := map[string]string{}
	for tag := range strings.SplitSeq(strings.Join(strings.Fields(record), ""), ";") {
		name, value, _ := strings.Cut(tag, "=")
		all[name] = value
	}
	return all
}

// organization is the domain that somebody has registered.
func organization(name string) string {
	if registered, err := publicsuffix.EffectiveTLDPlusOne(name); err == nil {
		return registered
	}
	return name
}

func (c Checker) spf(ctx context.Context, want Record) (State, string, error) {
	found, err := c.lookUp(ctx, want.Name, "v=spf1")
	switch {
	case len(found) == 0 && want.Value == "":
		return Missing, "There is no SPF record, which says who may send this domain's mail. Your relay's provider tells you what to publish. " +
			`For a relay of your own, it is "v=spf1 ip4:ITS-ADDRESS ~all".`, err
	case len(found) == 0:
		return Missing, "There is no SPF record, which says who may send this domain's mail.", err
	case len(found) > 1:
		return Wrong, "There are several SPF records, so receivers ignore them all. Merge them into one.", nil
	}
	terms := strings.Fields(strings.ToLower(strings.ReplaceAll(found[0], "+", "")))
	if slices.Contains(terms, "all") {
		return Wrong, fmt.Sprintf("%q lets anybody send as this domain. End it with ~all.", found[0]), nil
	}
	for _, include := range c.SPFIncludes {
		if !slices.Contains(terms, "include:"+include) {
			return Wrong, fmt.Sprintf("%q does not name your relay. Unless something that it includes does, add include:%s to it.", found[0], include), nil
		}
	}
	if want.Value == "" {
		return Good, fmt.Sprintf("It is %q. mailq cannot tell whether that covers your relay.", found[0]), nil
	}
	return Good, fmt.Sprintf("It is %q, which names your relay.", found[0]), nil
}

func (c Checker) dmarc(ctx context.Context, want Record) (State, string, error) {
	found, err := c.lookUp(ctx, want.Name, "v=dmarc1")
	inherited := len(found) == 0 && err == nil
	if inherited { // RFC 7489, 6.6.3
		found, err = c.lookUp(ctx, "_dmarc."+organization(want.Name), "v=dmarc1")
	}
	switch {
	case len(found) == 0:
		return Missing, "There is no DMARC record. Gmail and Yahoo want one from those who send much mail.", err
	case len(found) > 1:
		return Wrong, "There are several DMARC records, so receivers ignore them all. Keep one.", nil
	}
	record, err := dmarc.Parse(found[0])
	if err != nil {
		return Wrong, fmt.Sprintf("Receivers cannot read %q: %s.", found[0], strings.TrimPrefix(err.Error(), "dmarc: ")), nil
	}
	if inherited && record.SubdomainPolicy != "" {
		record.Policy = record.SubdomainPolicy
	}
	return Good, "Mail that fails both DKIM and SPF " + map[dmarc.Policy]string{
		dmarc.PolicyNone: "is delivered all the same.", dmarc.PolicyQuarantine: "goes to spam.", dmarc.PolicyReject: "is refused.",
	}[record.Policy], nil
}
