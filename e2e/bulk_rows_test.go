package e2e

import (
	"encoding/csv"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"mailq/internal/testenv/smtptest"
)

// bulkRows gives each row of rows.csv as its number, address and status.
func (m *mailq) bulkRows(id string) (rows [][]string) {
	m.t.Helper()
	rows, err := csv.NewReader(strings.NewReader(m.call(appKey, "GET /bulk/"+id+"/rows.csv", "").expect(http.StatusOK).body)).ReadAll()
	must(m.t, err)
	for i := range rows {
		rows[i] = rows[i][:3]
	}
	return rows[1:]
}

func TestEachRowIsInOneCountThroughPauseKillAndCancel(t *testing.T) {
	onBulkDatabases(t, settings{"QUEUE_LIMIT": "40", "WORKERS": "2", "MAX_ATTEMPTS": "1000"}, func(t *testing.T, m *mailq, relay *smtptest.Server) {
		const rows = 101
		relay.SetScript(func(step smtptest.Step) (reply smtptest.Reply) {
			var customer int
			if _, _ = fmt.Sscanf(step.Recipient, "c%d", &customer); step.Stage == smtptest.RCPT && customer == 3 {
				reply.Line = noSuchUser
			} else if step.Stage == smtptest.RCPT && customer > 32 {
				reply.Line = "451 4.2.0 Greylisted, try again later"
			}
			return reply
		})
		id := m.startBulk(strings.Replace(customerList(rows), "c2@example.org", "nobody", 1))
		statuses := func() map[string]int {
			t.Helper()
			counts, all := map[string]int{}, m.bulkRows(id)
			for i, row := range all {
				if counts[row[2]]++; row[0] != strconv.Itoa(i+2) || i != 1 && row[1] != "c"+strconv.Itoa(i+1)+"@example.org" {
					t.Fatalf("line %d of rows.csv is %q", i+1, row)
				}
			}
			if len(all) != rows {
				t.Fatalf("rows.csv has %d rows", len(all))
			}
			return counts
		}
		m.awaitBulk(id, func(job bulkJob) bool { statuses(); return job.Sent == 30 && job.Failed == 1 })
		m.admin("POST /bulk/"+id+"/pause", "")
		m.kill()
		if job := m.start().bulkJob(id); job.Status != "paused" || statuses()["waiting"] != rows-32 {
			t.Errorf("after the kill: %+v, %v", job, statuses())
		}
		m.admin("POST /bulk/"+id+"/resume", "")

		page := "/admin/bulk/" + id
		question := m.adminForm(page+"/cancel", "").showing("Cancel 69 unsent emails?")
		if m.bulkJob(id).Status == "canceled" {
			t.Error("it was canceled without a question")
		}
		m.adminForm(page+"/cancel", question.confirmation())
		m.awaitBulk(id, func(job bulkJob) bool { return job.Canceled == rows-32 })
		if got := statuses(); got["sent"] != 30 || got["failed"] != 1 || got["rejected"] != 1 || got["canceled"] != rows-32 {
			t.Errorf("rows.csv has %v", got)
		}
		m.adminForm("/admin/failed/retry", "all=1&bulk="+id)
		if m.bulkJob(id).Failed != 1 {
			t.Error("a canceled job's failure was queued again")
		}

		for _, address := range []string{"c1@example.org", "c101@example.org"} {
			m.admin("POST /erase", fields{"address": address}.String())
			if left, places := m.call(appKey, "GET /bulk/"+id+"/rows.csv", "").body, m.placesOf(address); strings.Contains(left, address) || len(places) > 0 || !strings.Contains(left, "c100@") {
				t.Errorf("after erasing %s, it is in %v, and rows.csv is\n%s", address, places, left)
			}
		}
	})
}

func TestAJobsPageSaysWhyItWaitsAndThatItsMailFailed(t *testing.T) {
	t.Parallel()
	relay := smtptest.Start(t, smtptest.Options{Script: refusingByPrefix(map[string]string{"gone": noSuchUser})})
	m := serve(t, relay)
	const message = `{"subject": "For {{.name}}", "text": "Hi", "headers": {"List-Unsubscribe": "<{{.unsub}}>"}}`
	start := func(address string) string {
		return m.acceptBulk("email,name,unsub\n"+address+",Ada,https://example.com/u/1\n", message)
	}
	comesToShow := func(id, text string) {
		t.Helper()
		m.awaitBulk(id, func(bulkJob) bool { return strings.Contains(m.adminPage("/admin/bulk/"+id).body, text) })
	}
	comesToShow(start("ada@example.org"), ">Done<")
	if got := relay.Messages()[0]; got.Subject() != "For Ada" || got.Header("List-Unsubscribe") != "<https://example.com/u/1>" {
		t.Errorf("the relay got %s", got.Data)
	}
	failed := start("gone@example.org")
	comesToShow(failed, ">Nothing sent<")
	m.adminPage("/admin/bulk/"+failed, "For {{.name}}", "/admin/failed?bulk="+failed)

	relay.Down()
	waiting := start("bo@example.org")
	comesToShow(waiting, "the relay is not taking this mail")
	m.admin("PATCH /apps/app", `{"paused": true}`)
	comesToShow(waiting, "Its app is paused")
	m.admin("POST /erase", `{"address": "bo@example.org"}`)
	m.expectBulk(waiting, bulkJob{Status: "done", Rows: 1, Queued: 1, Canceled: 1})
}
