package relay

import (
	"io"
	"net/textproto"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"mailq/internal/breaker"
)

// said is the failure that a reply makes. An empty reply is a closed connection.
func said(stage Stage, reply string, envelope ...string) *Failure {
	if reply == "" {
		return newFailure(stage, io.EOF)
	}
	code, _ := strconv.Atoi(reply[:3])
	return newFailure(stage, &textproto.Error{Code: code, Msg: reply[4:]}, envelope...)
}

func consequence(f *Failure) string {
	switch f.Blame {
	case breaker.Lost:
		return "doubt"
	case breaker.Nobody:
		return "another transaction"
	case breaker.Unclear:
		return "evidence"
	case breaker.Own:
		return map[bool]string{true: "fails", false: "waits"}[f.Permanent()]
	default:
		return map[Trouble]string{
			Other: "pause", Credentials: "credentials", Quota: "quota", Throttled: "throttle", TooManyConnections: "fewer connections",
		}[f.Trouble]
	}
}

type heard struct {
	stage Stage
	reply string
}

func realReplies() map[string][]heard {
	return map[string][]heard{
		"pause": {
			{Connect, ""},
			{Greeting, "421 4.3.2 Service not available"},
			{Greeting, "554 5.7.1 No SMTP service here"},
			{Hello, "421 4.7.0 Try again later, closing connection."},
			{StartTLS, "454 4.7.0 TLS not available"},
			{Auth, "454 4.7.0 Too many login attempts, please try again later."},
			{Mail, ""},
			{Mail, "451 4.4.2 Timeout waiting for data from client."},
			{Mail, "451 Timeout waiting for data from client"},
			{Mail, "421 4.7.0 Too many messages on this connection"},
			{Mail, "452 4.3.1 Insufficient system storage"},
			{Mail, "530 5.7.0 Must issue a STARTTLS command first"},
			{Dot, "421 4.3.0 Temporary System Problem. Try again later."},
			{Dot, "421 Domain mg.example.com is not allowed to send: Please activate your Mailgun account."},
		},
		"credentials": {
			{Auth, "535 5.7.8 Authentication credentials invalid"},
			{Auth, "534 5.7.9 Application-specific password required."},
			{Auth, "550 5.7.30 Basic authentication is not supported for Client Submission"},
			{Mail, "530 5.7.0 Authentication required"},
			{Mail, "530 5.7.57 Client not authenticated to send mail"},
			{Mail, "550 5.7.0 Mail relay denied"},
			{Mail, "550 5.7.1 Invalid credentials for relay [192.0.2.1]."},
			{Mail, "550 Unauthenticated senders not allowed"},
			{Dot, "554 Access denied: User is not authorized to perform ses:SendRawEmail"},
			{Dot, "554 Message rejected: Sending paused for this account."},
			{Dot, "550 5.1.8 Access denied, bad outbound sender"},
			{Dot, "550 5.7.708 Access denied, traffic not accepted from this IP"},
		},
		"quota": {
			{Auth, "451 Authentication failed: Maximum credits exceeded"},
			{Mail, "550 5.7.1 Daily SMTP relay limit exceeded for user."},
			{Mail, "550 5.7.1 Daily SMTP relay\n5.7.1 limit exceeded for user."},
			{Data, "550 5.4.5 Daily user sending limit exceeded."},
			{Data, "421 Domain mg.example.com is not allowed to send: recipient limit exceeded"},
			{Dot, "454 Throttling failure: Daily message quota exceeded."},
			{Dot, "554 5.2.0 STOREDRV.Submission.Exception:SubmissionQuotaExceededException"},
			{Dot, "554 5.2.2 mailbox full; STOREDRV.Submission.Exception:QuotaExceededException"},
			{Dot, "550 5.7.233 Your tenant exceeded its daily limit for sending email to external recipients"},
		},
		"throttle": {
			{Mail, "450 4.7.1 Error: too much mail from 192.0.2.1"},
			{Dot, "454 Throttling failure: Maximum sending rate exceeded."},
		},
		"fewer connections": {
			{Greeting, "421 Too many concurrent SMTP connections"},
			{Greeting, "421 4.7.0 mail.example.com Error: too many connections from 192.0.2.1"},
			{Dot, "432 4.3.2 Concurrent connections limit exceeded"},
		},
		"evidence": {
			{Rcpt, "504 5.5.2 <app>: Helo command rejected: need fully-qualified hostname"},
			{Rcpt, "451 4.3.5 Server configuration problem"},
			{Rcpt, "550 5.7.1 Relaying denied"},
			{Rcpt, "550 relay not permitted"},
			{Rcpt, "454 4.7.1 <a@example.org>: Relay access denied"},
			{Rcpt, "554 5.7.1 <unknown[192.0.2.1]>: Client host rejected: Access denied"},
			{Rcpt, "554 5.7.1 Service unavailable; Client host [192.0.2.1] blocked using list.example.net"},
			{Rcpt, "450 4.2.1 Peak SMTP relay limit exceeded for customer."},
			{Rcpt, "452 Too many recipients received this hour (throttled)"},
			{Rcpt, ""},
			{Rcpt, "450 4.7.1 <a@example.org>: Recipient address rejected: Rate limit exceeded"},
			{Rcpt, "421 4.7.1 Messages to a@example.org deferred due to excessive volume"},
			{Rcpt, "552 Your account has been suspended"},
			{Rcpt, "554 5.7.1 <app@example.com>: Sender address rejected: Access denied"},
			{Mail, "502 5.7.0 Please authenticate first"},
			{Dot, "550 Your account is not verified"},
			{Dot, "552 Your account has been suspended"},
			{Dot, "554 5.7.1 Message refused as spam"},
			{Dot, "554 Sandbox subdomains are for test purposes only."},
			{Dot, "451 4.3.0 Temporary local problem"},
		},
		"fails": {
			{Mail, "552 5.3.4 Message size exceeds fixed limit"},
			{Dot, "552 Message too large"},
			{Rcpt, "553 5.7.1 <app@example.com>: Sender address rejected: not owned by user"},
			{Rcpt, "550 Sender verify failed"},
			{Dot, "554 Message rejected: Email address is not verified."},
			{Dot, "554 5.2.0 STOREDRV.Submission.Exception:SendAsDeniedException"},
			{Dot, "550 The from address does not match a verified Sender Identity."},
			{Rcpt, "550 5.1.1 User unknown"},
			{Rcpt, "550 No such user here"},
			{Rcpt, "550 Unrouteable address"},
			{Rcpt, "552 5.2.2 mailbox full; QuotaExceededException"},
		},
		"waits": {
			{Rcpt, "450 4.2.0 Greylisted, try again later"},
			{Rcpt, "450 4.2.1 The user you are trying to contact is receiving mail too quickly."},
			{Rcpt, "452 4.2.2 The email account that you tried to reach is over quota."},
		},
		"another transaction": {
			{Rcpt, "452 4.5.3 Too many recipients"},
			{Rcpt, "452 4.5.3 Your message has too many recipients. For more information regarding Google's sending limits, visit"},
			{Rcpt, "452 too many recipients"},
			{Rcpt, "552 too many recipients"},
		},
		"doubt": {{Dot, ""}},
	}
}

func TestRealRepliesMeanWhatTheyShould(t *testing.T) {
	for want, replies := range realReplies() {
		for _, h := range replies {
			if got := consequence(said(h.stage, h.reply, "relay@example.com", "limit@example.org")); got != want {
				t.Errorf("%q at %s: %s, want %s", h.reply, h.stage, got, want)
			}
		}
	}
}

func TestAnAddressNeverPassesForTheRelaysWords(t *testing.T) {
	for _, c := range []struct{ recipient, reply string }{
		{"ana@example.org", "550 No such user as throttle@example.org"},
		{"ana@example.org", `550 No such user as "my rate limit is"@example.org`},
		{`"my rate\ limit is"@example.org`, "550 <my rate limit is@example.org>: Recipient address rejected"},
		{"Throttle@example.org", "550 throttle... User unknown"},
		{`"relay denied"@example.org`, "550 User relay denied is unknown"},
		{"ana@throttle.example", "550 Domain throttle.example not found"},
	} {
		if got := said(Rcpt, c.reply, c.recipient); got.Trouble != Other {
			t.Errorf("%q: %s", c.reply, got.Cause)
		}
	}
}

func TestAdviceNamesTheSettingToChange(t *testing.T) {
	r := &Relay{Config: Config{Settings: "MAILQ_SMTP", Username: "app"}}
	for h, want := range map[heard]string{
		{Auth, "550 5.7.30 Basic authentication is not supported for Client Submission"}: "MAILQ_SMTP_OAUTH_TOKEN_URL",
		{Auth, "535 5.7.8 Authentication credentials invalid"}:                           "MAILQ_SMTP_PASSWORD",
		{Mail, "530 5.7.0 Must issue a STARTTLS command first"}:                          "MAILQ_SMTP_TLS",
		{Rcpt, "504 5.5.2 <app>: Helo command rejected"}:                                 "MAILQ_SMTP_HELO",
		{Dot, "454 Throttling failure"}:                                                  "MAILQ_SMTP_RATE",
		{Dot, "432 4.3.2 Concurrent connections limit exceeded"}:                         "MAILQ_SMTP_CONNECTIONS",
	} {
		if got := r.Advice(said(h.stage, h.reply)); !strings.Contains(got, want) {
			t.Errorf("advice on %q is %q, which does not name %s", h.reply, got, want)
		}
	}
}

func FuzzReplyMeaning(f *testing.F) {
	stages := []Stage{Greeting, Hello, StartTLS, Auth, Mail, Rcpt, Data, Dot}
	for i, row := range telltales {
		f.Add(uint8(i), uint8(150), "5.7.1 "+row.phrases[0])
	}
	f.Add(uint8(5), uint8(21), "4.2.1 a\n4.2.1 \xff<b@c>")
	f.Fuzz(func(t *testing.T, at, code uint8, text string) {
		stage, status := stages[int(at)%len(stages)], strconv.Itoa(400+int(code)%200)
		got := said(stage, status+" "+text)
		switch {
		case got.Cause == "", !utf8.ValidString(got.Text), strings.Contains(got.Text, "\n"), len(got.Text) > 3000:
			t.Errorf("unfit to show: %+v", got)
		case stage.opensSession() && got.Blame != breaker.Down:
			t.Errorf("no message was involved, yet: %+v", got)
		case got.Blame == breaker.Lost, got.Blame == breaker.Nobody && stage != Rcpt,
			stage == Rcpt && (got.Blame == breaker.Outlet || got.Blame == breaker.Limit):
			t.Errorf("blame that this reply cannot carry: %+v", got)
		}
		// The same text as a recipient's name says nothing at all.
		if len(text) > 200 || strings.ContainsAny(text, "\r\n") || !isASCII(text) {
			return
		}
		address := `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(text) + `"@example.org`
		quoting, plain := said(stage, status+" No: <"+address+">", address), said(stage, status+" No")
		if quoting.Cause != plain.Cause {
			t.Errorf("the address %s turned %q into %q", address, plain.Cause, quoting.Cause)
		}
	})
}
