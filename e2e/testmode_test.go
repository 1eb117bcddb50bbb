package e2e

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"mailq/internal/testenv"
	"mailq/internal/testenv/smtptest"
	"mailq/internal/testenv/storetest"
)

const testMode = `{"mode":"test","allow_to":["QA@Example.org","Bücher.example","team.example"]}`

func TestTestMailReachesTheRelayForNobodyOutsideAllowTo(t *testing.T) {
	t.Parallel()
	var offered sync.Map // every address of a RCPT, taken or not
	var refusing atomic.Bool
	relay := smtptest.Start(t, smtptest.Options{Script: func(s smtptest.Step) smtptest.Reply {
		if offered.Store(s.Recipient, nil); refusing.Load() && s.Recipient == "late@team.example" {
			return smtptest.Reply{Line: "450 4.2.2 Mailbox full"}
		} else if refusing.Load() && s.Recipient == "dead@team.example" {
			return smtptest.Reply{Line: "550 5.1.1 No such user"}
		}
		return smtptest.Reply{}
	}})
	m := serve(t, relay, submissionOn, bulkTemplates(t), settings{"QUEUE_LIMIT": "40", "MAX_ATTEMPTS": "1000"})
	m.admin("PATCH /apps/app", testMode)

	refusing.Store(true)
	delayed := m.send(plain("late@team.example", fields{"cc": "real@example.org"}))
	dead := m.send(plain("dead@team.example", fields{"bcc": "real@example.org"}))
	m.waitFor(delayed, "delivery_delayed")
	m.waitFor(dead, "failed")

	// All the rest waits until the app has gone live.
	m.admin("POST /queue/pause", "")
	mixed := m.send(fields{
		"to": []string{"qa@EXAMPLE.org", "qa+1@example.org", "QA <qa@example.org.uk>"}, "cc": []string{"cc@BÜCHER.example", "cc@eu.team.example"},
		"bcc": []string{"bcc@xn--bcher-kva.example", "bcc@myteam.example", `"a@team.example"@example.org`}, "subject": "Mixed", "text": "Hello",
	}.String())
	nobody := m.send(plain("real@example.org"))
	scheduled := m.send(plain("real@example.org", fields{"scheduled_at": "in 1 hour"}))
	m.call(appKey, "POST /emails/batch", batchOf(plain("batch@team.example"), plain("batch@example.org"))).expect(202)
	smtp := m.submitter("")
	smtp.say(submittedEnvelope+"RCPT TO:<smtp@Team.example>\r\nDATA\r\n", 250, 250, 250, 354)
	smtp.say("From: app@example.com\r\nTo: qa@example.org\r\nSubject: Submitted\r\n\r\nHello\r\n.\r\n", 250)
	sheet := "email,first_name\n"
	for i := range 50 { // more than the queue has room for
		sheet += fmt.Sprintf("row%d@example.org,Row\n", i)
	}
	job := m.startBulk(sheet + "bulk@team.example,Row\n")

	m.admin("PATCH /apps/app", `{"mode":"live"}`)
	m.kill()
	refusing.Store(false)
	m.start()
	m.admin("PATCH /emails/"+scheduled, `{"scheduled_at":"in 1ms"}`)
	m.admin("POST /dead-letters/retry", `{"all":true}`)
	m.admin("POST /queue/resume", "")
	m.awaitBulk(job, func(job bulkJob) bool { return job.Sent == 51 })
	for _, id := range []string{delayed, dead, mixed, nobody, scheduled} {
		m.waitFor(id, "sent")
	}
	resent := parse[email](m.call(appKey, "POST /emails/"+nobody+"/resend", "").expect(202)).ID
	m.admin("GET /emails/"+resent, "").showing(`"mode":"test"`)
	live := m.send(plain("live@example.org"))
	m.drain()

	want := strings.Fields(`batch@team.example bcc@xn--bcher-kva.example bulk@team.example cc@xn--bcher-kva.example
		dead@team.example late@team.example live@example.org qa@example.org smtp@team.example`)
	for address := range offered.Range {
		if address != "" && !slices.Contains(want, strings.ToLower(address.(string))) {
			t.Errorf("the relay was offered %s", address)
		}
	}
	var got []string
	for _, message := range relay.Messages() {
		got = append(got, strings.Fields(strings.ToLower(strings.Join(message.To, " ")))...)
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		t.Errorf("the relay has mail for %q", got)
	}
	m.admin("GET /emails/"+mixed, "").showing(`"mode":"test"`, `{"address":"qa+1@example.org","status":"sent","reply":"","withheld":true}`)
	if shown := m.admin("GET /emails/"+live, "").showing(`"mode":"live"`).body; strings.Contains(shown, "withheld") {
		t.Errorf("the live mail is %s", shown)
	}
	if marks := m.adminPage("/admin/mail/"+mixed, "Test mode").captures(`</a><span[^>]*>(Withheld)<`); len(marks) != 5 {
		t.Errorf("the page marks %d recipients", len(marks))
	}
}

func TestTheInboxOfTestModeIsTheAppsOwnAndFollowsWhatIsStored(t *testing.T) {
	t.Parallel()
	storetest.Databases(t, func(t *testing.T, database string) {
		m := serve(t, smtptest.Start(t, smtptest.Options{}), settings{"DATABASE": database})
		m.waitFor(m.send(plain("live@example.org")), "sent")
		m.admin("PATCH /apps/app", testMode)
		m.admin("PATCH /apps/other", testMode)
		theirs := m.sendAs(otherKey, plain("ada@example.org"))
		m.send(plain("ada@example.org", fields{"scheduled_at": "in 1 hour"}))
		code := m.send(`{"to":"ada@example.org","scheduled_at":"in 100ms","template":{"id":"login-code","variables":{"code":"048291"}}}`)
		if got := m.awaitMail("to=ADA@example.org"); got.ID != code || !slices.Equal(got.Codes, []string{"048291"}) {
			t.Errorf("got %+v", got)
		}
		invoice := m.send(plain("qa@example.org", fields{"bcc": "erased@example.org", "subject": "Invoice", "attachments": []fields{{"filename": "a.bin", "content": everyByte()}}}))
		m.awaitMail("subject=invoice&email_id=" + invoice)
		m.waitFor(theirs, "sent")
		m.stop()
		m.start()

		expect := func(key, query string, want ...string) {
			t.Helper()
			var got []string
			for _, mail := range parse[struct{ Data []inboxMail }](m.call(key, "GET /inbox?"+query, "").expect(200)).Data {
				got = append(got, mail.ID)
			}
			if slices.Sort(got); !slices.Equal(got, want) {
				t.Errorf("?%s finds %q, want %q", query, got, want)
			}
		}
		expect(appKey, "", code, invoice)
		expect(appKey, "subject=example.org") // that is in addresses alone
		expect(otherKey, "to=ada@example.org", theirs)
		expect(adminKey, "", theirs, code, invoice)
		expectFiles(t, readMIME(t, []byte(m.call(appKey, "GET /inbox/"+invoice+"/raw", "").expect(200).body)), map[string]string{"a.bin": string(everyByte())})
		m.call(appKey, "GET /inbox/"+theirs+"/raw", "").expect(404)
		m.call(appKey, "GET /inbox?email_id="+theirs, "").expect(404)
		m.adminPage("/admin", `href="/admin/inbox"`)
		m.adminPage("/admin/inbox/"+code, "048291", "Invoice")

		m.erase("erased@example.org")
		m.expectNowhere("erased@example.org")
		expect(appKey, "", code)
		m.call(appKey, "DELETE /inbox", "").expect(204)
		expect(adminKey, "", theirs)
		m.waitFor(code, "sent")

		m.stop()
		m.settings["KEEP_BODIES"] = "1ms"
		m.start()
		testenv.Eventually(t, "retention to empty the inbox", func() bool { return !strings.Contains(m.admin("GET /inbox", "").body, theirs) })
	})
}

func TestUnderDevAnAppInTestModeSeesItsOwnMailOnce(t *testing.T) {
	t.Parallel()
	m := dev(t)
	m.admin("PATCH /apps/app", testMode)
	m.sendAs(otherKey, plain("ada@example.org"))
	id := m.send(plain("ada@example.org", fields{"cc": "qa@example.org"}))
	m.drain()
	all := parse[struct{ Data []inboxMail }](m.admin("GET /inbox", "")).Data
	if own := m.awaitMail(""); own.ID != id || len(all) != 2 {
		t.Errorf("the app sees %+v, and the admin %+v", own, all)
	}
}
