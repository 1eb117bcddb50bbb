package dnscheck

import (
	"strings"
	"testing"

	"mailq/internal/mail"
	"mailq/internal/testenv/dnstest"
)

func TestEachMistakeInTheDNSIsNamed(t *testing.T) {
	signer, err := mail.LoadSigner("mail.example.com", "s1", []byte(mail.NewDKIMKey()))
	if err != nil {
		t.Fatal(err)
	}
	const dkim, spf, dmarc = "s1._domainkey.mail.example.com", "mail.example.com", "_dmarc.mail.example.com"
	key := signer.Record()
	for _, c := range []struct {
		record  int
		name    string
		texts   []string
		state   State
		mention string
	}{
		{0, dkim, nil, Missing, "no record"},
		{0, dkim, []string{key}, Good, "published"},
		{0, dkim, []string{strings.Replace(key, "k=rsa; p=MII", "t=s;p=M II", 1) + ";"}, Good, "published"},
		{0, dkim, []string{key[:255]}, Wrong, "cut short"},
		{0, dkim, []string{`"` + key + `"`}, Wrong, "quotation marks"},
		{0, dkim, []string{strings.Replace(key, "k=rsa", "k=ed25519", 1)}, Wrong, "not this key's"},
		{0, dkim, []string{"v=DKIM1; p="}, Wrong, "not this key's"},
		{0, dkim, []string{key, "v=DKIM1; p="}, Wrong, "several"},
		{0, dkim + ".example.com", []string{key}, Missing, "Name it s1._domainkey.mail there"},
		{1, spf, []string{"site-verification=1"}, Missing, "no SPF"},
		{1, spf, []string{"site-verification=1", "V=SPF1 mx +include:_spf.relay.example -all"}, Good, "names your relay"},
		{1, spf, []string{"v=spf1 mx ~all"}, Wrong, "add include:_spf.relay.example"},
		{1, spf, []string{"v=spf1 include:_spf.relay.example +all"}, Wrong, "anybody"},
		{1, spf, []string{"v=spf1 mx ~all", "v=spf1 a ~all"}, Wrong, "several"},
		{2, dmarc, nil, Missing, "no DMARC"},
		{2, dmarc, []string{"v=DMARC1; p=quarantine; sp=none"}, Good, "goes to spam"},
		{2, "_dmarc.example.com", []string{"v=DMARC1; p=none; sp=reject"}, Good, "is refused"},
		{2, dmarc, []string{"v=DMARC1; p=strict"}, Wrong, "cannot read"},
		{2, dmarc, []string{"v=DMARC1; p=none", "v=DMARC1; p=reject"}, Wrong, "several"},
	} {
		server := dnstest.Start(t)
		server.Publish(c.name, c.texts...)
		checker := Checker{server.Address(), []string{"_spf.relay.example"}}
		if found := checker.Check(t.Context(), signer)[c.record]; found.State != c.state || !strings.Contains(found.Text, c.mention) {
			t.Errorf("%.60q at %s: %s: %s", c.texts, c.name, found.State, found.Text)
		}
		server.Fail(true)
		if found := checker.Check(t.Context(), signer)[c.record]; found.State != Unknown {
			t.Errorf("without an answer, %s is %s", found.Kind, found.State)
		}
	}
}
