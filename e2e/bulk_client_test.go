package e2e

import (
	"encoding/csv"
	"fmt"
	"mime/multipart"
	"net/http"
	"strings"
	"testing"

	"mailq/internal/testenv"
)

const bulkLetter = `{"template": {"id": "letter"}}`

// bulkTemplates has a template whose subject shows every variable.
func bulkTemplates(t *testing.T) settings {
	folder := t.TempDir()
	saveFiles(t, folder, map[string]string{
		"letter/subject.txt":    "Hello {{.first_name}}|{{.zip}}|{{.dueDate}}",
		"letter/body.txt":       "Hello",
		"letter/template.json":  `{"priority": "high", "defaults": {"zip": "-", "dueDate": "-"}}`,
		"letter/de/subject.txt": "Hallo {{.first_name}}",
	})
	return settings{"TEMPLATES": folder}
}

// bulkForm takes further fields as name, value, …. Each form has a boundary of its own.
func bulkForm(file string, others ...string) (body, contentType string) {
	var encoded strings.Builder
	form := multipart.NewWriter(&encoded)
	part, _ := form.CreateFormFile("file", "list") // writes to memory cannot fail
	_, _ = part.Write([]byte(file))
	for i := 0; i < len(others); i += 2 {
		_ = form.WriteField(others[i], others[i+1])
	}
	_ = form.Close()
	return encoded.String(), form.FormDataContentType()
}

func (m *mailq) postBulk(file, email string, others ...string) response {
	body, contentType := bulkForm(file, append(others, "email", email)...)
	return m.call(appKey, "POST /bulk", body, "Content-Type", contentType)
}

// acceptBulk returns the id of a job that must be accepted.
func (m *mailq) acceptBulk(file, request string, others ...string) string {
	m.t.Helper()
	return parse[email](m.postBulk(file, request, others...).expect(http.StatusAccepted)).ID
}

func (m *mailq) startBulk(file string, others ...string) string {
	m.t.Helper()
	return m.acceptBulk(file, bulkLetter, others...)
}

type bulkJob struct {
	Status                                         string
	Rows, Queued, Rejected, Sent, Failed, Canceled int
}

// bulkJob also checks that each row is in one count.
func (m *mailq) bulkJob(id string) bulkJob {
	m.t.Helper()
	answer := m.call(appKey, "GET /bulk/"+id, "").expect(http.StatusOK)
	job, more := parse[bulkJob](answer), parse[struct{ Waiting, Suppressed int }](answer)
	if more.Waiting < 0 || more.Waiting+more.Suppressed+job.Sent+job.Failed+job.Rejected+job.Canceled != job.Rows {
		m.t.Errorf("the counts do not add up: %s", answer.body)
	}
	return job
}

func (m *mailq) awaitBulk(id string, reached func(bulkJob) bool) {
	m.t.Helper()
	var job bulkJob
	defer func() {
		if m.t.Failed() {
			m.t.Logf("the bulk job was last %+v", job)
		}
	}()
	testenv.Eventually(m.t, "the bulk job", func() bool {
		job = m.bulkJob(id)
		return reached(job)
	})
}

func (m *mailq) expectBulk(id string, want bulkJob) {
	m.t.Helper()
	m.awaitBulk(id, func(job bulkJob) bool { return job == want })
}

// expectRejected takes each row of rejected.csv with its cells joined by "|".
func (m *mailq) expectRejected(id string, want ...string) {
	m.t.Helper()
	body := m.call(appKey, "GET /bulk/"+id+"/rejected.csv", "").expect(http.StatusOK).body
	rows, err := csv.NewReader(strings.NewReader(body)).ReadAll()
	must(m.t, err)
	var got []string
	for _, row := range rows[1:] {
		got = append(got, strings.Join(row, "|"))
	}
	if got, want := strings.Join(got, "\n"), strings.Join(want, "\n"); got != want {
		m.t.Errorf("rejected rows:\n%s\nwant:\n%s", got, want)
	}
}

// customerList has the rows c1@example.org to cN@example.org.
func customerList(n int) string {
	var list strings.Builder
	list.WriteString("email,first name\n")
	for i := 1; i <= n; i++ {
		fmt.Fprintf(&list, "c%d@example.org,C%d\n", i, i)
	}
	return list.String()
}
