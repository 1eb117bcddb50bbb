package feedback

import (
	"encoding/base64"
	"strings"
	"testing"

	"mailq/internal/store"
)

const (
	returned   = "Received: by relay.example\nX-Mailq-Stamp: STAMP\nSubject: Hi\n\nHello\n"
	fromDaemon = "From: MAILER-DAEMON@relay.example\nMessage-ID: <1@relay.example>\n"
	failed     = "Final-Recipient: rfc822; a@example.org\nAction: failed\nStatus: 5.1.1\n"
)

func report(media, fields, original string) string {
	return "From: postbox@relay.example\nContent-Type: multipart/report; boundary=b\n\n--b\n\nAbout your mail.\n--b\nContent-Type: message/" + media +
		"\n\n" + fields + "\n--b\nContent-Type: message/rfc822\n\n" + original + "\n--b--\n"
}

func dsn(fields string) string {
	return report("delivery-status", "Reporting-MTA: dns; relay.example\n\n"+fields, returned)
}

var reports = map[string]struct{ mail, want string }{
	"no such user": {dsn(failed), gone},
	"cut short":    {strings.TrimSuffix(dsn(failed), "Hello\n\n--b--\n"), gone},
	"a forward":    {dsn("Original-Recipient: rfc822;<a@example.org>\n" + strings.Replace(failed, "a@", "forward@", 1)), gone},
	"UTF-8":        {dsn(`Final-Recipient: utf-8; zo\x{EB}@example.org` + "\nAction: failed\nStatus: 5.2.2\n"), "bounced zoë@example.org The mailbox is full"},
	"each recipient's own fate": {
		dsn("Action: delivered\nFinal-Recipient: rfc822; c@example.org\nStatus: 2.0.0\n\n" + failed +
			"Final-Recipient: rfc822; b@example.org\nAction: failed\nStatus: 5.0.0\nDiagnostic-Code: smtp; 552 Mailbox\n  is full\n"),
		gone + "; bounced b@example.org The mailbox is full",
	},
	"a spam block": {dsn(failed + "Diagnostic-Code: smtp; 550 5.7.1 Spam\n"), "bounced a@example.org The message was refused as spam"},
	"a delay":      {dsn(strings.Replace(failed, "failed", "delayed", 1)), ""},
	"Exim": {
		fromDaemon + "X-Failed-Recipients: forward@example.net,\n b@example.org\n\nThese failed:\n\n  forward@example.net\n    (ultimately generated from a@example.org)\n" +
			"    550 No such user\n  b@example.org\n    mailbox is full\n\n------ A copy ------\n\n" + returned,
		gone + "; bounced b@example.org The mailbox is full",
	},
	"prose":            {fromDaemon + "Subject: Undeliverable: Your order is delayed\n\n<a@example.org>: host mx said: 550\n  User unknown\n\n" + returned, gone},
	"a delay in prose": {fromDaemon + "Subject: Warning\n\nThis has not yet been delivered, for a failure:\n\n  a@example.org\n    550 User unknown\n\n" + returned, ""},
	"out of office":    {"From: a@example.org\nAuto-Submitted: auto-replied\n\nDelivery failed:\n\na@example.org\n550 5.1.1 User unknown\n\n" + returned, ""},
	"a read receipt":   {report("disposition-notification", "Final-Recipient: rfc822; a@example.org\nDisposition: manual-action/MDN-sent-manually; displayed\n", returned), ""},
	"a failure in our own text": {
		report("delivery-status", "Final-Recipient: rfc822; a@example.org\nAction: delayed\n", returned+"\n"+failed), "",
	},
	"a failure in our own quoted text": {fromDaemon + "Subject: failure\n\nSorry.\n\n" + returned + "\n" + failed + "\na@example.org: 550 User unknown\n", ""},
	"no stamp":                         {strings.Replace(dsn(failed), "X-Mailq-Stamp: STAMP", "Message-ID: <"+ourID.String()+">", 1), ""},
	"a forged stamp":                   {strings.Replace(dsn(failed), "STAMP", strings.Repeat("0a", 16), 1), ""},
	"a complaint":                      {report("feedback-report", "Feedback-Type: abuse\nOriginal-Rcpt-To: <a@example.org>\n", returned), "complained a@example.org"},
	"a redacted complaint":             {report("feedback-report", "Feedback-Type: abuse\nOriginal-Rcpt-To: redacted@example.org\n", returned), "complained"},
	"a DMARC report":                   {report("feedback-report", "Feedback-Type: auth-failure\n", returned), ""},
	"SES through SNS by mail":          {"From: no-reply@sns.amazonaws.com\n\n" + strings.Replace(sesBounce("Permanent", "General", ""), "Perm", "Pe!\n rm", 1) + "\n\n--\nFooter", gone},
	"the same without a stamp":         {"From: no-reply@sns.amazonaws.com\n\n" + strings.Replace(sesBounce("Permanent", "General", ""), "STAMP", "", 1), ""},
}

func TestMailedReports(t *testing.T) {
	t.Parallel()
	r := newRig(t, openStore(t, store.Options{}), Config{})
	for name, c := range reports {
		for _, text := range []string{c.mail, strings.ReplaceAll(c.mail, "\n", "\r\n"), "From MAILER-DAEMON Thu Jan  1 00:00:00 2026\n" + c.mail} {
			events := r.post("other", text)
			if got := brief(events); got != c.want || len(events) > 0 && !events[0].Mailed {
				t.Errorf("%s gives %q, want %q: %+v", name, got, c.want, events)
			}
		}
	}
	encoded := "Content-Type: text/rfc822-headers\nContent-Transfer-Encoding: base64\n\n" + base64.StdEncoding.EncodeToString([]byte(r.stamped(returned)))
	huge := strings.Replace(dsn(failed), "Hello\n", strings.Repeat("An attachment\n", maxReport/10), 1)
	for _, text := range []string{strings.Replace(dsn(failed), "Content-Type: message/rfc822\n\n"+returned, encoded, 1), huge} {
		if got := brief(r.post("other", text)); got != gone {
			t.Errorf("%.400s\ngives %q", text, got)
		}
	}
}

func FuzzReport(f *testing.F) {
	r := newRig(f, openStore(f, store.Options{}), Config{})
	r.stamps = newStamps("the same in every fuzzing process")
	for _, c := range reports {
		f.Add(r.stamped(c.mail))
	}
	f.Fuzz(func(t *testing.T, text string) {
		r.recorded = nil
		_ = r.Receive(t.Context(), "other", "message/rfc822", []byte(text))
		expectWellFormed(t, r.recorded)
		for _, e := range r.recorded {
			if e.Message != ourID || !e.Mailed {
				t.Errorf("%+v", e)
			}
		}
	})
}
