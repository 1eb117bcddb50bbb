package mail

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/emersion/go-msgauth/dkim"
)

// SetSigners replaces the DKIM keys. Mail that is queued already is signed with the new ones.
func (c *Composer) SetSigners(signers []Signer) {
	byDomain := map[string][]Signer{}
	for _, signer := range signers {
		byDomain[signer.domain] = append(byDomain[signer.domain], signer)
	}
	c.signers.Store(&byDomain)
}

// signersFor returns the keys of the domain, or else of its nearest parent that has any.
func (c *Composer) signersFor(domain string) []Signer {
	byDomain := *c.signers.Load()
	for parent := range DomainAndParents(domain) {
		if found := byDomain[parent]; found != nil {
			return found
		}
	}
	return nil
}

// sign puts a signature by each signer before the message that begins at start.
func sign(out *bytes.Buffer, start int, signers []Signer, habits Habits) error {
	if len(signers) == 0 {
		return nil
	}
	message := out.Bytes()[start:]
	fields, _ := splitHeader(frozen(message))
	if habits.OneSignature {
		if hasField(fields, "DKIM-Signature") {
			return nil
		}
		// Every receiver checks RSA, and not all check Ed25519.
		signers = signers[max(slices.IndexFunc(signers, Signer.isRSA), 0):][:1]
	}
	names := headersToSign(fields)
	if habits.ReplacesDate {
		names = slices.DeleteFunc(names, func(name string) bool { return name == "date" })
	}
	var signatures []byte
	for _, signer := range signers {
		signature, err := signer.signature(message, names)
		if err != nil {
			return fmt.Errorf("DKIM signature for %s: %w", signer.domain, err)
		}
		signatures = append(signatures, signature...)
	}
	out.Write(signatures) // only to grow the buffer: the message then moves behind them
	signed := out.Bytes()[start:]
	copy(signed[len(signatures):], signed)
	copy(signed, signatures)
	return nil
}

// headersToSign leaves out Message-ID, which some relays replace, and absent headers, which a relay may add.
func headersToSign(fields []rawField) []string {
	// From is named once more than it occurs, so that a second one cannot be added (RFC 6376, 8.15).
	names := []string{"from", "from"}
	for _, field := range fields {
		switch name := strings.ToLower(field.name); name {
		case "to", "cc", "reply-to", "sender", "subject", "date", "in-reply-to", "references", "mime-version",
			"content-type", "content-transfer-encoding", "list-id", "list-unsubscribe", "list-unsubscribe-post", "feedback-id":
			if !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}

func (s Signer) signature(message []byte, headers []string) (string, error) {
	signer, err := dkim.NewSigner(&dkim.SignOptions{
		Domain:                 s.domain,
		Selector:               s.selector,
		Signer:                 s.key,
		HeaderKeys:             headers,
		HeaderCanonicalization: dkim.CanonicalizationRelaxed,
		BodyCanonicalization:   dkim.CanonicalizationRelaxed,
	})
	if err != nil {
		return "", err
	}
	_, err = signer.Write(message)
	if err := cmp.Or(err, signer.Close()); err != nil {
		return "", err
	}
	return signer.Signature(), nil
}
