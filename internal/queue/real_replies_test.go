package queue_test

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"mailq/internal/mail"
	"mailq/internal/queue"
	"mailq/internal/testenv/smtptest"
)

type realReply struct {
	stage smtptest.Stage
	line  string
}

func (r realReply) String() string { return fmt.Sprint(r.stage, " ", r.line) }

func TestRealRefusalsOfAnAccountPauseAndFailOver(t *testing.T) {
	t.Parallel()
	for advice, replies := range map[string][]realReply{
		"USERNAME": {
			{smtptest.AUTH, "535 5.7.8 Authentication credentials invalid"},
			{smtptest.MAIL, "530 5.7.0 Authentication required"},
			{smtptest.MAIL, "550 5.7.0 Mail relay denied"},
			{smtptest.MAIL, "530 5.7.57 Client not authenticated to send mail"},
			{smtptest.RCPT, "550 5.7.1 Relaying denied"},
			{smtptest.RCPT, "454 4.7.1 <a@example.org>: Relay access denied"},
			{smtptest.Dot, "554 Access denied: User is not authorized to perform ses:SendRawEmail"},
			{smtptest.Dot, "550 5.1.8 Access denied, bad outbound sender"},
		},
		"OAUTH_TOKEN_URL": {{smtptest.AUTH, "550 5.7.30 Basic authentication is not supported for Client Submission"}},
		"TLS to starttls": {{smtptest.MAIL, "451 5.7.3 STARTTLS is required to send mail"}},
		"RATE":            {{smtptest.Dot, "454 Throttling failure: Maximum sending rate exceeded."}},
		"quota": {
			{smtptest.AUTH, "451 Authentication failed: Maximum credits exceeded"},
			{smtptest.MAIL, "550 5.7.1 Daily SMTP relay limit exceeded for user."},
			{smtptest.DATA, "550 5.4.5 Daily user sending limit exceeded."},
			{smtptest.Dot, "454 Throttling failure: Daily message quota exceeded."},
			{smtptest.Dot, "554 5.2.0 STOREDRV.Submission.Exception:SubmissionQuotaExceededException"},
			{smtptest.Dot, "554 5.2.2 mailbox full; STOREDRV.Submission.Exception:QuotaExceededException"},
		},
		"HELO": {{smtptest.EHLO, "421 4.7.0 Try again later, closing connection."}},
		"provider": {
			{smtptest.Greeting, "421 4.3.2 Service not available"},
			{smtptest.Greeting, "554 5.7.1 No SMTP service here"},
			{smtptest.MAIL, "502 5.7.0 Please authenticate first"},
			{smtptest.RCPT, "552 Your account has been suspended"},
			{smtptest.Dot, "502 5.7.0 Your SMTP account is not yet activated"},
			{smtptest.Dot, "554 Your account is on probation and domains are limited to 100 messages / hour"},
			{smtptest.Dot, "454 Temporary service failure"},
			{smtptest.Dot, "554 5.5.0 MI:STC"},
			{smtptest.Dot, "450 4.7.1 <END-OF-MESSAGE>: End-of-data rejected: Number messages per hour exceeded"},
		},
		"what this mail says": {{smtptest.Dot, "554 5.2.0 STOREDRV.Submission.Exception:OutboundSpamException"}},
	} {
		for _, reply := range replies {
			relays := backed(answer(reply.stage, reply.line))
			relays[0].Auth = []string{"PLAIN"}
			inWorld(t, reply.String(), relays, func(t *testing.T, w *world) {
				w.wantWithin(5*time.Second, w.backup, w.good(12))
				fault := w.awaitStopped().Fault
				equal(t, "the reply", fault.Reply, reply.line)
				equal(t, fault.Advice+" mentions "+advice, strings.Contains(fault.Advice, advice), true)

				w.relay.follow(nil)
				time.Sleep(30 * time.Second)
				w.wantWithin(time.Second, w.relay, w.good(1))
				equal(t, "the relay is up again", w.Relays()[0].Up(), true)
			})
		}
	}
}

func TestRealRefusalsOfSomeMailLeaveTheRestAlone(t *testing.T) {
	t.Parallel()
	for want, replies := range map[queue.Status][]realReply{
		queue.Failed: {
			{smtptest.MAIL, "552 5.3.4 Message size exceeds fixed limit"},
			{smtptest.RCPT, "553 5.7.1 <app@example.com>: Sender address rejected: not owned by user"},
			{smtptest.RCPT, "550 5.1.1 User unknown"},
			{smtptest.RCPT, "550 5.7.1 Relaying denied"},
			{smtptest.Dot, "554 Message rejected: Email address is not verified."},
			{smtptest.Dot, "554 5.2.0 STOREDRV.Submission.Exception:SendAsDeniedException"},
			{smtptest.Dot, "550 The from address does not match a verified Sender Identity."},
			{smtptest.Dot, "554 5.7.1 Message refused as spam"},
		},
		queue.Delayed: {
			{smtptest.RCPT, "454 4.7.1 <a@example.org>: Relay access denied"},
			{smtptest.RCPT, "450 4.2.0 Greylisted, try again later"},
			{smtptest.RCPT, "450 4.7.1 <a@example.org>: Recipient address rejected: Rate limit exceeded"},
			{smtptest.RCPT, "421 4.7.1 Messages to a@example.org deferred due to excessive volume"},
			{smtptest.Dot, "451 4.3.0 Temporary local problem"},
		},
	} {
		for _, reply := range replies {
			inWorld(t, reply.String(), backed(refusing(reply.stage, "odd@", reply.line)), func(t *testing.T, w *world) {
				id := w.post(mail.Email{Subject: "odd", From: "odd@example.com", To: []string{"a@example.org"}})
				time.Sleep(roundTrip)
				w.wantWithin(time.Second, w.relay, w.good(20))
				time.Sleep(5 * time.Second)
				record := w.record(id)
				equal(t, "the status and reply", fmt.Sprint(record.Status, " ", record.Reply()), fmt.Sprint(want, " ", reply.line))
				if want == queue.Delayed {
					equal(t, "attempts before its backoff ends", len(record.Attempts), 1)
				}
				equal(t, "pauses, and copies at the backup", len(w.Relays()[0].All())+w.backup.got(), 0)
			})
		}
	}
}

func TestRealRepliesThatCostNothing(t *testing.T) {
	t.Parallel()
	var crowded atomic.Bool
	for name, script := range map[string]smtptest.Script{
		"a 250 after 90 s": func(s smtptest.Step) smtptest.Reply {
			if s.Stage == smtptest.Dot && strings.HasPrefix(s.Recipients[0], "user1") {
				time.Sleep(90 * time.Second)
			}
			return smtptest.Reply{}
		},
		"no reply to QUIT": answer(smtptest.QUIT, ""),
		"a thread limit": when(func(s smtptest.Step) bool { return s.Stage == smtptest.Dot && s.Connection == 3 && !crowded.Swap(true) },
			"432 4.3.2 Sender thread limit exceeded"),
	} {
		inWorld(t, name, backed(script), func(t *testing.T, w *world) {
			w.wantWithin(4*time.Minute, w.relay, w.good(40))
			equal(t, "the log speaks of a pause", strings.Contains(w.log.String(), "msg=paused"), false)
		})
	}
}
