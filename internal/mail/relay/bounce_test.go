package relay

import "testing"

func TestOnlyABounceThatPlainlySaysSoMeansNoSuchAddress(t *testing.T) {
	const gone, noDomain = "The address does not exist", "The address's domain takes no mail"
	for _, c := range []struct {
		Bounce
		cause    string
		suppress bool
	}{
		{Bounce{"5.1.1", "", NoVerdict}, gone, true},
		{Bounce{"", "", Hard}, gone, true},
		{Bounce{"5.0.0", "550 <spam.blocker@example.org>: User unknown", NoVerdict}, gone, true},
		{Bounce{"5.1.1", `unknown user: "spam.blocker"`, NoVerdict}, gone, true},
		{Bounce{"", "host mx.spam-policy.example[10.5.7.1] said: 550-5.1.1 The account does 550 5.1.1 not exist", NoVerdict}, gone, true},
		{Bounce{"5.1.10", "550 5.1.10 RESOLVER.ADR.RecipientNotFound; Recipient not found", NoVerdict}, gone, true},
		{Bounce{"5.4.1", "550 5.4.1 Recipient address rejected: Access denied", NoVerdict}, gone, true},
		{Bounce{"4.0.0", "DNS type 'mx' lookup of exmaple.org responded with code NXDOMAIN", NoVerdict}, noDomain, true},

		{Bounce{"4.4.3", "Host or domain name not found. Host not found, try again", NoVerdict}, noDomain, false},
		{Bounce{"4.1.1", "450 4.1.1 User unknown", NoVerdict}, gone, false},
		{Bounce{"5.1.1", "550 5.1.1 User unknown", Soft}, gone, false},
		{Bounce{"5.1.1", "550 5.1.1 User unknown", Withheld}, onProvidersList, false},
		{Bounce{"5.0.0", "5.1.0 - Unknown address error 550-'5.2.2 no room'", Hard}, "The mailbox is full", false},
		{Bounce{"5.1.1", "550 5.1.1 Mailbox unavailable: over quota", Hard}, "The mailbox is full", false},
		{Bounce{"5.2.1", "550 5.2.1 The account is disabled", Hard}, "The mailbox is not taking mail", false},
		{Bounce{"5.0.0", "554 This looks like spam", Hard}, "The message was refused as spam", false},
		{Bounce{"5.7.1", "550 5.7.1 User unknown", Hard}, blocked, false},
		{Bounce{"", "550 mailbox unavailable. Reject due to policy restrictions", Hard}, blocked, false},
		{Bounce{"5.1.1", "553 https://www.spamhaus.org/query/ip/192.0.2.1", NoVerdict}, blocked, false},
		{Bounce{"5.1.1", "550 5.1.1 192.0.2.1 has sent to too many recipients this hour", NoVerdict}, blocked, false},
		{Bounce{"", "SMTP error after MAIL FROM:<app@example.com>: 550 5.1.1 No such user", NoVerdict}, senderBounced, false},
		{Bounce{"5.1.0", "550 5.1.0 <app@example.com>: Sender address rejected: User unknown", Hard}, senderBounced, false},
		{Bounce{"", "SMTP error after end of data: 550 User unknown", NoVerdict}, refusedLater, false},
		{Bounce{"5.3.4", "552 5.3.4 No", Hard}, tooBigToDeliver, false},
		{Bounce{"4.4.7", "554 4.4.7 Message expired", Hard}, undelivered, false},
		{Bounce{"5.0.0", "550 Rejected", NoVerdict}, refusedLater, false},
	} {
		if cause, suppress := c.Explain("spam.blocker@example.org"); cause != c.cause || suppress != c.suppress {
			t.Errorf("%+v gives %q, %t", c.Bounce, cause, suppress)
		}
	}
}
