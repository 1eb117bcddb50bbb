package e2e

import (
	"encoding/base64"
	"encoding/csv"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"mailq/internal/testenv"
	"mailq/internal/testenv/smtptest"
)

const (
	noSuchUser  = "550 5.1.1 No such user here"
	mailboxFull = "552 5.2.2 Mailbox over quota"
	formType    = "application/x-www-form-urlencoded"
)

// withFailedSends has sent to each address, through a relay that refuses gone… and full….
func withFailedSends(t *testing.T, addresses ...string) (*mailq, *smtptest.Server) {
	relay := smtptest.Start(t, smtptest.Options{Script: refusingByPrefix(map[string]string{"gone": noSuchUser, "full": mailboxFull})})
	m := serve(t, relay)
	for _, address := range addresses {
		m.send(plain(address))
	}
	m.drain()
	return m, relay
}

func TestAdminPagingReachesEveryFailedSendOnceAndLeadsBack(t *testing.T) {
	t.Parallel()
	m, _ := withFailedSends(t)
	batch := slices.Repeat([]string{plain("gone@example.org")}, 60)
	for range 2 {
		m.call(appKey, "POST /emails/batch", batchOf(batch...)).expect(http.StatusAccepted)
	}
	m.drain()
	const row, older, newer = `name="id" value="([\w-]+)"`, `rel="next" href="([^"]+)"`, `rel="prev" href="([^"]+)"`
	first := m.adminPage("/admin/failed?reason=rejected", "Retry all 120")
	second := m.adminPage(first.captures(older)[0])
	third := m.adminPage(second.captures(older)[0])
	ids := slices.Concat(first.captures(row), second.captures(row), third.captures(row))
	if slices.Sort(ids); len(ids) != 120 || len(slices.Compact(ids)) != 120 || third.captures(older) != nil {
		t.Errorf("three pages do not hold the 120 messages, each once: %v", ids)
	}
	for _, turn := range [][2]response{{third, second}, {second, first}} {
		if !slices.Equal(m.adminPage(turn[0].captures(newer)[0]).captures(row), turn[1].captures(row)) {
			t.Error("Newer does not lead to the page before")
		}
	}
}

func TestAdminDeletesOnlyWhatWasAskedAboutAndConfirmed(t *testing.T) {
	t.Parallel()
	m, _ := withFailedSends(t, "gone1@example.org", "gone2@example.org", "full@example.org")
	for _, action := range []string{"delete", "retry"} {
		m.adminForm("/admin/failed/"+action, "").expect(http.StatusBadRequest).showing("Tick some")
	}
	question := m.adminForm("/admin/failed/delete?q=gone", "all=1").showing("Delete 2 failed messages?")
	m.waitFor(m.send(plain("gone-since@example.org")), "failed")
	if dead := m.health().Dead; dead != 4 {
		t.Fatalf("%d dead letters before the answer, want 4", dead)
	}
	m.adminForm("/admin/failed/delete", question.confirmation()).showing("2 messages that", "full@example.org", "gone-since@example.org")
}

func TestAdminExportHasARowForEachFailedRecipientAndNoFormula(t *testing.T) {
	t.Parallel()
	m, _ := withFailedSends(t, "gone-unmatched@example.org")
	id := m.send(plain("", fields{"to": []string{"ok@example.org", "gone@example.org", "full@example.org"}, "subject": `=SUM(1,2) "Zoë"`}))
	m.waitFor(id, "failed")
	rows, err := csv.NewReader(strings.NewReader(m.adminPage("/admin/failed/export.csv?q=sum").body)).ReadAll()
	if err != nil || len(rows) != 3 {
		t.Fatalf("%v, rows %q", err, rows)
	}
	for i, want := range [][]string{
		{"gone@example.org", "app@example.com", `'=SUM(1,2) "Zoë"`, "1", "rejected", "The address does not exist", noSuchUser, "app"},
		{"full@example.org", "app@example.com", `'=SUM(1,2) "Zoë"`, "1", "rejected", "The mailbox is full", mailboxFull, "app"},
	} {
		if row := rows[i+1]; row[0] != id || !slices.Equal(row[2:], want) {
			t.Errorf("row %q, want %q", row, want)
		}
	}
}

func TestAdminShowsInlineImagesAndOnlyEverDownloadsAttachments(t *testing.T) {
	t.Parallel()
	m, picture := dev(t), []byte("not really a picture")
	id := m.send(plain("ana@example.org", fields{"html": `<img src="cid:logo@example.org">`, "attachments": []fields{
		{"filename": "Grüße.html", "content": []byte("<p>page</p>"), "content_type": "text/html"},
		{"filename": "logo.png", "content": picture, "content_id": "logo@example.org"},
	}}))
	m.waitFor(id, "sent")
	captured := m.adminPage("/admin/inbox", "ana@example.org").captures(`href="(/admin/inbox/\w+)" data-row`)[0]
	for _, base := range []string{"/admin/mail/" + id, captured} {
		m.adminPage(base+"/html", `src="data:image/png;base64,`+base64.StdEncoding.EncodeToString(picture)+`"`)
		m.adminPage(base+"?view=Headers", "Subject: Hello", "Grüße.html")
		m.adminPage(base+"/eml", "Message-ID: "+m.email(id).MessageID)
		file := m.adminPage(base+"/attachments/0", "<p>page</p>")
		if got := file.header.Get("Content-Type") + "; " + file.header.Get("Content-Disposition"); got != "application/octet-stream; attachment; filename*=utf-8''Gr%C3%BC%C3%9Fe.html" {
			t.Errorf("%s is served as %s", base, got)
		}
		m.call(adminKey, "GET "+base+"/attachments/2", "").expect(http.StatusNotFound)
	}
	m.adminForm("/admin/inbox/clear", "").showing("Waiting for mail")
}

func TestAdminCancelsScheduledMailOrSendsItNow(t *testing.T) {
	t.Parallel()
	m, relay := withFailedSends(t)
	later := fields{"scheduled_at": "in 3 hours"}
	canceled, hurried := m.send(plain("canceled@example.org", later)), m.send(plain("hurried@example.org", later))
	m.adminPage("/admin/mail?status=scheduled&q=canceled@example.org", canceled)
	m.adminPage("/admin/mail/"+canceled, "Scheduled to go")
	m.adminForm("/admin/mail/"+canceled+"/cancel", "").showing("Nobody got it")
	m.adminForm("/admin/mail/"+hurried+"/send-now", "").expect(http.StatusOK)
	m.waitFor(hurried, "sent")
	m.adminForm("/admin/mail/"+hurried+"/cancel", "").expect(http.StatusConflict).showing("too late")
	expectDelivered(t, relay, "hurried@example.org")
}

func TestAdminPreviewsATemplateInEachLanguageAndSendsATest(t *testing.T) {
	t.Parallel()
	relay := smtptest.Start(t, smtptest.Options{})
	m := serve(t, relay, settings{"TEMPLATES": helloTemplate(t)})
	paths := m.adminPage("/admin/templates").captures(`href="([^"]+)" data-row`)
	if len(paths) < 2 {
		t.Errorf("the list has only %q", paths)
	}
	for _, path := range paths {
		if strings.Contains(m.adminPage(path).body, "No preview") {
			t.Errorf("%s has no preview", path)
		}
	}
	frame := m.adminPage("/admin/templates?name=hello&locale=de", "Hallo [who]").captures(`<iframe src="([^"]+)"`)[0]
	m.adminPage(frame, "<p>Hallo [who]</p>")
	m.adminPage("/admin/templates?name=hello&variables=%7B", "not a JSON object")

	form := `name=hello&locale=de&variables={"who":"Ana"}&to=`
	m.adminForm("/admin/templates/send", form+"nobody").expect(http.StatusUnprocessableEntity).showing("not an email address", "Hallo Ana")
	m.adminForm("/admin/templates/send", form+"ana@example.org").expect(http.StatusOK).showing("Timeline")
	if subject := relay.Wait(1)[0].Subject(); subject != "Hallo Ana" {
		t.Errorf("the test's subject is %q", subject)
	}
}

func TestAdminSaysWhatIsWrongWithARelayAndWhatToDo(t *testing.T) {
	t.Parallel()
	const refusal = "535 5.7.8 <b>Wrong</b> password"
	relay := smtptest.Start(t, smtptest.Options{Auth: []string{"PLAIN"}, Script: replyingAt(smtptest.AUTH, smtptest.Reply{Line: refusal})})
	m := serve(t, relay, settings{"SMTP_USERNAME": "app", "SMTP_PASSWORD": "wrong"})
	id := m.send(plain("ana@example.org"))
	m.waitForLog(`"msg":"paused"`)
	for _, path := range []string{"/admin", "/admin/mail/" + id} {
		if strings.Contains(m.adminPage(path, refusal, "MAILQ_SMTP_PASSWORD", "Next probe").body, "<b>") {
			t.Errorf("%s takes the relay's words for markup", path)
		}
	}
}

func TestAdminExplainsThePauseOfARestoredBackup(t *testing.T) {
	t.Parallel()
	m, relay := withFailedSends(t)
	m.adminForm("/admin/pause", "").showing("Sending is paused")
	m.send(plain("ana@example.org"))
	backup := filepath.Join(t.TempDir(), "backup.db")
	m.expectRun("backup "+backup, 0)
	restored := serve(t, relay, settings{"DATABASE": backup})
	restored.adminPage("/admin", "restored backup")
	restored.adminForm("/admin/resume", "").showing("Pause sending")
	relay.Wait(1)
}

func TestAdminShowsAndRetriesAFailedAlert(t *testing.T) {
	t.Parallel()
	answers := make(chan int, 2)
	answers <- http.StatusBadRequest
	answers <- http.StatusOK
	close(answers)
	slack := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(max(<-answers, http.StatusOK)) }))
	t.Cleanup(slack.Close)
	m := serve(t, smtptest.Start(t, smtptest.Options{}), settings{"SLACK_WEBHOOK_URL": slack.URL + "/secret-path"})
	m.call(appKey, "POST /alerts", `{"level":"error","title":"Disk on fire","message":"Hurry"}`).expect(http.StatusAccepted)
	var ids []string
	testenv.Eventually(t, "the alert to fail", func() bool {
		ids = m.adminPage("/admin/failed").captures(`name="id" value="([\w-]+)"`)
		return len(ids) == 1
	})
	path := "/admin/mail/" + ids[0]
	if strings.Contains(m.adminPage(path, "Disk on fire", "400").body, "secret-path") {
		t.Error("the page shows the provider's URL")
	}
	m.call(adminKey, "GET "+path+"/eml", "").expect(http.StatusNotFound)
	m.adminForm("/admin/failed/retry", fmt.Sprintf("only=%s&back=%s", ids[0], path)).expect(http.StatusOK)
	testenv.Eventually(t, "the alert to be delivered", func() bool { return strings.Contains(m.adminPage(path).body, "Delivered") })
}
