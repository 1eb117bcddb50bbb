package mail

import (
	"strings"
	"testing"
	"time"
)

func TestSubmittedMailGoesAgainWithANewIdentityAndTheSameBody(t *testing.T) {
	c := bareComposer(t)
	first := submitRaw(t, c, "DKIM-Signature: v=1\nFrom: shop@example.com\nTo: kim@example.org\nCc: lee@example.org\n"+
		"Message-ID: <1@example.com>\nDate: Mon, 04 Jan 2021 09:00:00 +0100\nSubject: Order\n\n\nTo: not a header\n")
	for to, want := range map[string]string{"": "kim@example.org and lee@example.org", "Bo <bo@example.org>": `"Bo" <bo@example.org> and `} {
		again, err := first.message.Again(Addresses{to}, acceptTime())
		noError(t, err)
		d := storeAndBuild(t, c, again, modernWire())
		same(t, "To and Cc", strings.Join(d.header["To"], "")+" and "+d.header.Get("Cc"), want)
		same(t, "Message-ID", d.header["Message-Id"], []string{again.MessageID})
		same(t, "the same Message-ID", again.MessageID == "<1@example.com>", false)
		same(t, "Date", d.header["Date"], []string{acceptTime().Format(time.RFC1123Z)})
		same(t, "signature", d.header.Get("DKIM-Signature"), "")
		same(t, "text", d.Text, "\r\nTo: not a header\r\n")
	}
	same(t, "the first, afterwards", buildStored(t, c, first.message, modernWire()).wire, first.wire)
}
