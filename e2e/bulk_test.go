package e2e

import (
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"mailq/internal/testenv/smtptest"
	"mailq/internal/testenv/storetest"
)

// onBulkDatabases gives a test a running mailq on each database.
func onBulkDatabases(t *testing.T, with settings, test func(t *testing.T, m *mailq, relay *smtptest.Server)) {
	t.Parallel()
	storetest.Databases(t, func(t *testing.T, database string) {
		relay := smtptest.Start(t, smtptest.Options{})
		test(t, serve(t, relay, bulkTemplates(t), settings{"DATABASE": database}, with), relay)
	})
}

func TestBadRowsAreRejectedAndTheRestGo(t *testing.T) {
	onBulkDatabases(t, nil, func(t *testing.T, m *mailq, relay *smtptest.Server) {
		const file = "Email,First Name,Zip,Locale\n" +
			"ana@example.org,\"Ana\nMaria\",1,\n" +
			"\n" +
			"=cmd(),X,,\n" +
			"ANA@example.org,Again,,\n" +
			"bo@example.org,,,\n" +
			"bo@example.org,Bo,,de-AT\n" +
			",Nobody,,\n" +
			"cy@example.org,Li,Cy,2,en\n" +
			"di@example.org,#N/A,,\n" +
			"ed@example.org,Ed\n"
		id := m.acceptBulk(file, `{"template": {"id": "letter", "variables": {"zip": "all"}}}`)
		m.expectBulk(id, bulkJob{Status: "done", Rows: 9, Queued: 3, Rejected: 6, Sent: 3})
		want := []string{"ana@example.org Hello Ana Maria|1|-", "bo@example.org Hallo Bo", "ed@example.org Hello Ed|all|-"}
		if got := addressesAndSubjects(relay.Messages()); !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
		m.expectRejected(id,
			`4|'=cmd()|"'=cmd()" is not an email address`,
			"5|ANA@example.org|the address is repeated from row 2",
			`6|bo@example.org|the column "First Name" is empty`,
			"8||the address is empty",
			"9|cy@example.org|the row has more cells than the header: put quotes around a cell that holds the separator",
			`10|di@example.org|the column "First Name" holds #N/A, a formula's error`)

		for _, route := range []string{"GET /bulk/" + id, "GET /bulk/" + id + "/rejected.csv", "POST /bulk/" + id + "/cancel"} {
			m.call(otherKey, route, "").expect(http.StatusNotFound)
		}
		if listed := m.call(appKey, "GET /emails", "").body; strings.Count(listed, `"priority":"low"`) != 3 {
			t.Errorf("not all mail is the key's own, and of low priority: %s", listed)
		}
	})
}

func TestARepeatedUploadStartsOneJob(t *testing.T) {
	onBulkDatabases(t, nil, func(t *testing.T, m *mailq, relay *smtptest.Server) {
		upload := func(rows int) response {
			body, contentType := bulkForm(customerList(rows), "email", bulkLetter)
			return m.call(appKey, "POST /bulk", body, "Content-Type", contentType, "Idempotency-Key", "march")
		}
		answers := make([]response, 4)
		var racers sync.WaitGroup
		for i := range answers {
			racers.Go(func() { answers[i] = upload(3) })
		}
		racers.Wait()
		id := parse[email](upload(3).expect(http.StatusAccepted)).ID
		for _, answer := range answers {
			if got := parse[email](answer.expect(http.StatusAccepted)).ID; got != id {
				t.Errorf("one upload started %s, another %s", got, id)
			}
		}
		upload(4).refused(http.StatusConflict, "invalid_idempotent_request", "Idempotency-Key")
		// Jobs run in turn, so a duplicate would have run before this one.
		m.expectBulk(m.startBulk("email,first name\nlast@example.org,L"), bulkJob{Status: "done", Rows: 1, Queued: 1, Sent: 1})
		m.drain()
		gotOnceEach(t, 4, relay)
	})
}

func TestBulkLeavesHalfTheQueueFreeAndResumesWhereItStopped(t *testing.T) {
	onBulkDatabases(t, settings{"QUEUE_LIMIT": "8"}, func(t *testing.T, m *mailq, relay *smtptest.Server) {
		m.admin("POST /queue/pause", "")
		id := m.startBulk(strings.Replace(customerList(20), "C2\n", "\n", 1) + "c1@example.org,Again\nc2@example.org,C2\n")
		m.expectBulk(id, bulkJob{Status: "running", Rows: 22, Queued: 4, Rejected: 1})
		m.send(plain("urgent@example.org"))
		m.stop()
		m.start().admin("POST /queue/resume", "")
		m.expectBulk(id, bulkJob{Status: "done", Rows: 22, Queued: 20, Rejected: 2, Sent: 20})
		m.expectRejected(id, `3|c2@example.org|the column "first name" is empty`, "22|c1@example.org|the address is repeated from row 2")
		m.drain()
		gotOnceEach(t, 21, relay)
	})
}

func TestCancelStopsAJobItsMailAndWhatASenderBringsBack(t *testing.T) {
	onBulkDatabases(t, settings{"QUEUE_LIMIT": "40", "WORKERS": "1"}, func(t *testing.T, m *mailq, relay *smtptest.Server) {
		held, canceled := make(chan struct{}), make(chan struct{})
		hold := sync.OnceFunc(func() { close(held); <-canceled })
		var tried sync.Map
		relay.SetScript(func(step smtptest.Step) (reply smtptest.Reply) {
			if _, again := tried.LoadOrStore(step.Recipient, true); step.Stage == smtptest.RCPT && !again && step.Recipient != "next@example.org" {
				hold()
				reply.Line = "451 4.2.0 Greylisted, try again later"
			}
			return reply
		})
		id, next := m.startBulk(customerList(100)), m.startBulk("email,first name\nnext@example.org,N")
		<-held
		m.expectBulk(id, bulkJob{Status: "running", Rows: 100, Queued: 20})
		m.expectBulk(next, bulkJob{Status: "waiting", Rows: 1})
		m.call(appKey, "POST /bulk/"+id+"/cancel", "").expect(http.StatusOK)
		close(canceled)
		m.expectBulk(id, bulkJob{Status: "canceled", Rows: 100, Queued: 20, Canceled: 100})
		m.expectBulk(next, bulkJob{Status: "done", Rows: 1, Queued: 1, Sent: 1})
		gotOnceEach(t, 1, relay)
	})
}

func TestAnErasedAddressGetsNoMailFromAJobUnderWay(t *testing.T) {
	onBulkDatabases(t, settings{"QUEUE_LIMIT": "2"}, func(t *testing.T, m *mailq, relay *smtptest.Server) {
		m.admin("POST /queue/pause", "")
		running := m.startBulk("email,first name\nc2@example.org,\nc1@example.org,A\nc2@example.org,B\nc3@example.org,C\n")
		waiting := m.startBulk(customerList(2))
		m.expectBulk(running, bulkJob{Status: "running", Rows: 4, Queued: 1, Rejected: 1})
		m.admin("POST /erase", `{"address": "C2@example.org"}`)
		m.admin("POST /queue/resume", "")
		m.expectBulk(waiting, bulkJob{Status: "done", Rows: 2, Queued: 1, Rejected: 1, Sent: 1})
		m.expectCopies(relay, map[string]int{"c1@example.org": 2, "c2@example.org": 0, "c3@example.org": 1})
		m.expectRejected(running, "4||the address was erased")
		m.expectRejected(waiting, "3||the address was erased")
	})
}

func TestADelayCountsFromTheUpload(t *testing.T) {
	t.Parallel()
	m := serve(t, smtptest.Start(t, smtptest.Options{}))
	id := m.acceptBulk(customerList(2), `{"subject": "Hi", "text": "Hi", "scheduled_at": "in 1 hour"}`)
	m.expectBulk(id, bulkJob{Status: "done", Rows: 2, Queued: 2})
	uploaded := parse[struct {
		At time.Time `json:"created_at"`
	}](m.admin("GET /bulk/"+id, "")).At
	mails := parse[emailList](m.admin("GET /emails", "")).Data
	if want := uploaded.Add(time.Hour); !mails[0].ScheduledAt.Equal(want) || !mails[1].ScheduledAt.Equal(want) {
		t.Errorf("scheduled at %v and %v, want %v", mails[0].ScheduledAt, mails[1].ScheduledAt, want)
	}
}

func TestARestoredBackupHoldsBulkMail(t *testing.T) {
	t.Parallel()
	relay, backup := smtptest.Start(t, smtptest.Options{}), filepath.Join(t.TempDir(), "backup.db")
	m := serve(t, relay, bulkTemplates(t), settings{"QUEUE_LIMIT": "2"})
	relay.Down()
	id := m.startBulk(customerList(5))
	m.expectBulk(id, bulkJob{Status: "running", Rows: 5, Queued: 1})
	m.expectRun("backup "+backup, 0)
	m.kill()
	relay.Up()
	restored := serve(t, relay, bulkTemplates(t), settings{"DATABASE": backup})
	restored.expectBulk(id, bulkJob{Status: "done", Rows: 5, Queued: 5})
	restored.admin("POST /bulk/"+id+"/cancel", "")
	restored.expectBulk(id, bulkJob{Status: "canceled", Rows: 5, Queued: 5, Canceled: 5})
	gotOnceEach(t, 0, relay)
}

func TestALongJobKilledMidwayQueuesEveryRowOnce(t *testing.T) {
	t.Parallel()
	const rows = 30_000 // several chunks of the stored file, and many commits
	relay := smtptest.Start(t, smtptest.Options{})
	// A job may fill half of the queue, so under this limit it cannot end before the kill.
	m := newMailq(t, via(relay), bulkTemplates(t), settings{"WORKERS": "1", "QUEUE_LIMIT": fmt.Sprint(2*rows - 2000)}).released().start()
	stall := standStill(t, relay, smtptest.DATA, smtptest.Reply{})
	id := m.startBulk(customerList(rows) + "c1@example.org,Again\n")
	m.awaitBulk(id, func(job bulkJob) bool { return job.Queued >= rows/2 })
	stall.waitFor(1)
	m.kill()
	m.settings["QUEUE_LIMIT"] = ""
	m.start()

	stall.waitFor(2)
	normal := m.send(plain("normal@example.org"))
	stall.end()
	m.waitFor(normal, "sent")
	m.admin("POST /queue/pause", "")
	if ahead := slices.IndexFunc(relay.Messages(), func(m smtptest.Message) bool { return m.To[0] == "normal@example.org" }); ahead > rows/20 {
		t.Errorf("a normal mail waited behind %d bulk mails", ahead)
	}
	m.awaitBulk(id, func(job bulkJob) bool { return job.Status == "done" })
	m.expectRejected(id, fmt.Sprint(rows+2, "|c1@example.org|the address is repeated from row 2"))
	m.stop()

	var messages, distinct int
	must(t, direct(t, m.settings["DATABASE"]).QueryRow(`SELECT count(*), count(DISTINCT recipients) FROM messages WHERE bulk_id <> 0`).Scan(&messages, &distinct))
	if messages != rows || distinct != rows {
		t.Errorf("%d messages to %d addresses, want %d", messages, distinct, rows)
	}
}
