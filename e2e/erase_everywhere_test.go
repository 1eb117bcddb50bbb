package e2e

import (
	"context"
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/xuri/excelize/v2"

	"mailq/internal/testenv"
	"mailq/internal/testenv/smtptest"
	"mailq/internal/testenv/storetest"
)

func TestErasureLeavesTheAddressNowhereAndDeletesNobodyElsesMail(t *testing.T) {
	t.Parallel()
	storetest.Databases(t, func(t *testing.T, database string) {
		const address, mailbox = "Zelda.Q@Example.org", "Zelda Quist <zELDA.q@example.ORG>"
		relay := smtptest.Start(t, smtptest.Options{Script: refusingByPrefix(map[string]string{"alias": "550 5.1.1 It forwards to <" + address + ">, who is unknown"})})
		app, toApp := withWebhooks(t)
		// A 410 makes dead letters of the events that wait by then.
		allMade, done := context.WithCancel(t.Context())
		defer done()
		app.answerWith(func(w http.ResponseWriter, _ *http.Request) {
			<-allMade.Done()
			w.WriteHeader(http.StatusGone)
		})
		slack, toSlack := withSlack(t)
		m := serve(t, relay, settings{"DATABASE": database}, toApp, toSlack, submissionOn)

		attached := func(size int) fields {
			return fields{"attachments": []fields{{"filename": "list.csv", "content": []byte(strings.Repeat(" ", size) + address)}}}
		}
		var others []string
		for _, with := range []fields{
			{"from": mailbox}, {"reply_to": []string{mailbox, "help@example.com"}}, {"subject": "About " + address},
			{"tags": []fields{{"name": "user", "value": address}}}, {"headers": fields{"X-User": address}},
			{"html": `<a href="https://example.com/?user=Zelda.Q%40Example.org">Stop</a>`}, {"text": strings.Repeat("long ", 60_000) + address},
			{"subject": nil, "text": nil, "template": fields{"id": "login-code", "variables": fields{"code": "Yours:\n" + address}}},
			attached(10), attached(200_000), attached(1_100_000), {"to": "alias1@example.org", "from": mailbox},
			{"attachments": []fields{{"filename": "list.xlsx", "content": []byte(workbookOf(t, address))}}},
		} {
			others = append(others, m.send(plain("ana@example.org", with)))
		}
		quoted := m.send(plain("alias2@example.org"))
		namesake := m.send(plain("not.zelda.q@example.net", fields{"reply_to": "zelda.q@example.com"}))
		m.send(plain("ana@example.org", fields{"bcc": address}))
		encoded, submitter := base64.StdEncoding.EncodeToString([]byte("Write to "+address)), m.submitter("")
		submitter.send("From: app@example.com\r\nTo: "+mailbox+"\r\nSubject: Raw\r\n\r\nHello\r\n", 250)
		submitter.send("From: app@example.com\r\nSubject: Encoded\r\nContent-Transfer-Encoding: base64\r\n\r\n"+encoded+"\r\n", 250)
		m.alert(fields{"title": "Refund for " + address, "message": "Ask <" + address + ">"})
		batch := func() string {
			return m.call(appKey, "POST /emails/batch", "["+plain("ana@example.org")+","+plain("cy@example.org "+address)+"]",
				"Idempotency-Key", "batch", "X-Batch-Validation", "permissive").expect(http.StatusAccepted).body
		}
		firstAnswer := batch()
		bulk := parse[email](m.postBulk("email\ncy@example.org\n\"cy@example.org, "+address+"\"\n",
			fields{"subject": "News", "text": strings.Repeat("News. ", 100) + address}.String()).expect(http.StatusAccepted)).ID
		m.expectBulk(bulk, bulkJob{Status: "done", Rows: 2, Queued: 1, Rejected: 1, Sent: 1})
		slack.wait(1)
		m.drain()
		done()
		testenv.Eventually(t, "all jobs to end", isTrue(t, database, `SELECT count(*) = 0 FROM jobs`))

		forms := []string{address, "zelda.q%40example.org", "Zelda Quist", encoded}
		places := m.placesOf(forms...)
		for _, want := range []string{
			"messages.summary", "messages.search", "payloads.payload", "parts.payload", "results.history", "idempotency_keys.receipt",
			"bulk_rejections.address", "bulk_rejections.cause",
		} {
			if !slices.Contains(places, want) {
				t.Errorf("the address is not in %s to begin with, only in %q", want, places)
			}
		}
		count := func() int { return len(parse[emailList](m.admin("GET /emails?limit=100", "")).Data) }
		before := count()
		erased := parse[struct{ Count int }](m.admin("POST /erase", fields{"address": strings.ToUpper(address)}.String())).Count
		if places := m.placesOf(forms...); len(places) > 0 {
			t.Errorf("the address is still in %q", places)
		}
		if after := count(); erased != 1 || after != before-1 {
			t.Errorf("erased %d, and %d emails of %d are left", erased, after, before)
		}

		for _, id := range others {
			if e := m.email(id); e.Text != nil || len(e.Recipients) != 1 {
				t.Errorf("want a record without a body, got %+v", e)
			}
		}
		if m.email(quoted).Text == nil || m.email(namesake).Text == nil {
			t.Error("a body that does not name the address is gone")
		}
		if got, want := batch(), strings.ReplaceAll(firstAnswer, address, "[erased]"); got != want {
			t.Errorf("the repeated batch got %s, want %s", got, want)
		}
		m.expectRejected(bulk, `3|cy@example.org, [erased]|"cy@example.org, [erased]" holds more than one address`)
		if got := parse[struct{ Count, Skipped int }](m.admin("POST /dead-letters/retry", `{"all":true}`)); got.Count != 1 || got.Skipped != 1 {
			t.Errorf("retrying a dead letter that the address did not send, and one that it did: %+v", got)
		}
		app.answerWith(nil)
		posted := len(app.received())
		m.admin("PATCH /webhooks/"+m.endpoints()[0].ID, `{"status":"enabled"}`)
		m.admin("POST /dead-letters/retry", `{"all":true,"lane":"webhook"}`)
		for _, post := range app.wait(posted + before - 1)[posted:] {
			if postedAs[webhookEvent](t, post).Data.EmailID == "" {
				t.Errorf("a webhook was spoilt: %s", post.body)
			}
		}
	})
}

func TestUnsentMailOfTheFirstReleaseGoesOutFromAnErasedAddressAndThenForgetsIt(t *testing.T) {
	t.Parallel()
	testenv.Databases(t, func(t *testing.T, database string) {
		loadFixture(t, database)
		relay := smtptest.Start(t, smtptest.Options{})
		_, toApp := withWebhooks(t)
		// KEEP_DEAD makes retention run each second. The test needs no dead letter, and all else is kept for good.
		m := serve(t, relay, fixtureSettings(t, database), toApp, settings{"KEEP_DEAD": "4s"})
		sender, replyTo := "App@Example.com", "HELP@example.com"
		for _, address := range []string{sender, replyTo} {
			if got := m.admin("POST /erase", fields{"address": address}.String()); parse[struct{ Count int }](got).Count != 0 {
				t.Errorf("erasing a sender deleted mail: %s", got.body)
			}
		}
		if sent := m.email(m.findByAddress("sent@example.org")); sent.From != "" || sent.Text != nil || sent.LastEvent != "sent" {
			t.Errorf("finished mail is now %+v", sent)
		}

		m.admin("POST /emails/"+m.findByAddress("scheduled@example.org")+"/cancel", "")
		m.admin("POST /queue/flush", "")
		m.admin("POST /queue/resume", "")
		testenv.Eventually(t, "all jobs to end", isTrue(t, database, `SELECT NOT EXISTS (SELECT 1 FROM jobs) AND NOT EXISTS (SELECT 1 FROM bulk_chunks)`))
		arrived := map[string]string{}
		for _, message := range relay.Messages() {
			arrived[message.To[0]] = fmt.Sprint(message.From, " ", message.Header("Reply-To"))
		}
		for to, want := range map[string]string{
			"inline@example.org": "shop@example.com help@example.com", "template@example.org": "app@example.com ", "row19@example.org": "app@example.com ",
		} {
			if arrived[to] != want {
				t.Errorf("%s got mail from %q, want %q", to, arrived[to], want)
			}
		}
		m.expectNowhere(sender, replyTo)
		testenv.Eventually(t, "the hashes to go too", isTrue(t, database, `SELECT count(*) = 0 FROM pending_erasures`))
	})
}

func TestABulkJobUnderWayKeepsAnErasedAddressOutOfItsLaterRejections(t *testing.T) {
	t.Parallel()
	m := serve(t, smtptest.Start(t, smtptest.Options{}), bulkTemplates(t), settings{"QUEUE_LIMIT": "2"})
	m.admin("POST /queue/pause", "")
	id := m.startBulk(customerList(2) + "cy@example.org; Bo@example.org,B\n")
	m.awaitBulk(id, func(job bulkJob) bool { return job.Queued == 1 })
	m.admin("POST /erase", `{"address": "bo@example.org"}`)
	m.admin("POST /queue/resume", "")
	m.expectBulk(id, bulkJob{Status: "done", Rows: 3, Queued: 2, Rejected: 1, Sent: 2})
	m.expectRejected(id, `4|cy@example.org; [erased]|"cy@example.org; [erased]" holds more than one address`)
}

func workbookOf(t *testing.T, addresses ...string) string {
	book := excelize.NewFile()
	column := append([]string{"Email"}, addresses...)
	must(t, book.SetSheetCol("Sheet1", "A1", &column))
	file, err := book.WriteToBuffer()
	must(t, err)
	return file.String()
}

type erasureAnswer struct {
	Count     int
	Remaining *struct {
		Emails   int
		EmailIDs []string `json:"email_ids"`
		BulkIDs  []string `json:"bulk_ids"`
	}
}

func (m *mailq) erase(address string) erasureAnswer {
	return parse[erasureAnswer](m.admin("POST /erase", fields{"address": address}.String()))
}

func TestOthersDeadLettersAreRetriedWithoutAnErasedAddress(t *testing.T) {
	t.Parallel()
	storetest.Databases(t, func(t *testing.T, database string) {
		const address = "bo@example.org"
		relay := smtptest.Start(t, smtptest.Options{Script: replyingAt(smtptest.RCPT, smtptest.Reply{Line: noSuchUser})})
		m := serve(t, relay, settings{"DATABASE": database}, submissionOn)
		invoice := []fields{{"filename": "invoice.txt", "content": []byte(strings.Repeat("paid ", 40_000))}}
		m.send(plain("form@example.net", fields{"reply_to": address, "text": "Ask " + address + " now", "attachments": invoice}))
		m.send(plain("code@example.net", fields{"subject": nil, "text": nil, "template": fields{"id": "login-code", "variables": fields{"code": address}}}))
		m.send(plain("alike@example.net", fields{"from": "x&bo@example.org", "reply_to": "jo_bo@example.org", "text": "Ask jo_bo@example.org"}))
		m.submitter("").send("From: app@example.com\r\nReply-To: Bo\r\n <"+address+">\r\nSubject: Raw\r\n\r\nSee "+address+"\r\n", 250)
		m.postBulk("email\nrow@example.net\n", fields{"subject": "News", "text": "By " + address + strings.Repeat("\nNews.", 100)}.String()).expect(http.StatusAccepted)
		testenv.Eventually(t, "all to be dead", isTrue(t, database, `SELECT count(*) = 5 AND NOT EXISTS (SELECT 1 FROM bulk_chunks) FROM results WHERE status = 'failed'`))

		if got := m.erase(address); got.Count != 0 || got.Remaining != nil {
			t.Errorf("got %+v", got)
		}
		if places := m.placesOf(" "+address, "<"+address, `"`+address); len(places) > 0 {
			t.Errorf("the address is still in %q", places)
		}
		relay.SetScript(nil)
		m.admin("POST /dead-letters/retry", `{"all":true}`)
		arrived := ""
		for _, message := range relay.Wait(5) {
			arrived += string(message.Data)
			if replyTo := message.Header("Reply-To"); replyTo != "" && message.From != "x&bo@example.org" {
				t.Errorf("%s is to reply to %s", message.To, replyTo)
			}
		}
		for _, want := range []string{"Ask [erased] now", "invoice.txt", "Ask jo_bo@example.org", "See [erased]", "By [erased]"} {
			if !strings.Contains(arrived, want) {
				t.Errorf("no mail has %q", want)
			}
		}
	})
}

func TestErasureTakesRowsOutOfStoredFilesAndSaysWhatRemains(t *testing.T) {
	onBulkDatabases(t, settings{"QUEUE_LIMIT": "2"}, func(t *testing.T, m *mailq, relay *smtptest.Server) {
		m.admin("POST /queue/pause", "")
		unsent := m.send(plain("ana@example.org", fields{"reply_to": "help@example.com"}))
		upload := func(file string, with fields) string {
			with["subject"], with["text"] = "News", "News"
			return m.acceptBulk(file, with.String())
		}
		text := upload("Made for bo@example.org\n\nEmail,Name\nBo@example.org,Bo Berg\n\"bo@example.org, Cy <cy@example.org>\"\njo_bo@example.org,Jo\n", fields{})
		workbook := upload(workbookOf(t, "cy@example.org", "bo@example.org", "di@example.org"), fields{"reply_to": "help@example.com"})
		forms := []string{"Bo Berg", "for bo@", "bo@example.org,", ">bo@"}
		if places := m.placesOf(forms[3]); !slices.Contains(places, "bulk_chunks.content") {
			t.Errorf("the workbook's row is only in %q to begin with", places)
		}

		var erasing sync.WaitGroup
		for _, address := range []string{"bo@example.org", "di@example.org"} {
			erasing.Go(func() {
				if got := m.erase(address); got.Remaining != nil {
					t.Errorf("of %s remains %+v", address, *got.Remaining)
				}
			})
		}
		erasing.Wait()
		if places := m.placesOf(append(forms, "di@example.org")...); len(places) > 0 {
			t.Errorf("the addresses are still in %q", places)
		}
		if got, want := fmt.Sprint(m.erase("help@example.com").Remaining), fmt.Sprintf("&{1 [%s] [%s]}", unsent, workbook); got != want {
			t.Errorf("there remains %s, want %s", got, want)
		}

		m.admin("POST /queue/resume", "")
		m.expectBulk(text, bulkJob{Status: "done", Rows: 3, Queued: 1, Rejected: 2, Sent: 1})
		m.expectBulk(workbook, bulkJob{Status: "done", Rows: 3, Queued: 1, Rejected: 2, Sent: 1})
		m.expectRejected(workbook, "3||the address was erased", "4||the address was erased")
		m.expectCopies(relay, map[string]int{"ana@example.org": 1, "jo_bo@example.org": 1, "cy@example.org": 1, "bo@example.org": 0, "di@example.org": 0})
	})
}
