package e2e

import (
	"encoding/json"
	"fmt"
	"html"
	"io"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"mailq/internal/testenv"
)

// fields is a user's JSON object.
type fields map[string]any

func (f fields) String() string {
	encoded, _ := json.Marshal(f)
	return string(encoded)
}

// plain is a minimal valid email. The fields of with replace or add to its own.
func plain(to string, with ...fields) string {
	email := fields{"to": to, "subject": "Hello", "text": "Hello there"}
	for _, more := range with {
		maps.Copy(email, more)
	}
	return email.String()
}

type response struct {
	t      *testing.T
	status int // 0 if there was no answer; body then says why
	header http.Header
	body   string
}

var client = &http.Client{Timeout: testenv.Patience, Transport: &http.Transport{MaxIdleConnsPerHost: 64}}

// call takes a route such as "POST /emails", and headers as name, value, …. It never fails the test, so any
// goroutine may use it.
func (m *mailq) call(key, route, body string, headers ...string) response {
	method, path, _ := strings.Cut(route, " ")
	request, err := http.NewRequest(method, m.url+path, strings.NewReader(body))
	if err != nil {
		return response{t: m.t, body: err.Error()}
	}
	if key != "" {
		request.Header.Set("Authorization", "Bearer "+key)
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	return m.do(request)
}

func (m *mailq) do(request *http.Request) response {
	answer, err := client.Do(request)
	if err != nil {
		return response{t: m.t, body: err.Error()}
	}
	defer answer.Body.Close()
	text, _ := io.ReadAll(answer.Body)
	return response{m.t, answer.StatusCode, answer.Header, string(text)}
}

func (r response) expect(status int) response {
	r.t.Helper()
	if r.status != status {
		r.t.Fatalf("status %d, want %d: %.500s", r.status, status, r.body)
	}
	return r
}

// resendErrors are the names that resend-php throws for (src/Transporters/HttpTransporter.php, isResendError) and
// resend-dotnet can read (src/Resend/ErrorType.cs).
var resendErrors = strings.Fields(`application_error concurrent_idempotent_requests daily_quota_exceeded
	internal_server_error invalid_access invalid_api_key invalid_attachment invalid_from_address invalid_idempotency_key
	invalid_idempotent_request invalid_parameter invalid_region method_not_allowed missing_api_key missing_required_field
	monthly_quota_exceeded not_found rate_limit_exceeded restricted_api_key security_error validation_error`)

// refused checks an error's status and code, that its name is one of Resend's, and that its message mentions something.
func (r response) refused(status int, code, mention string) {
	r.t.Helper()
	got := parse[struct {
		StatusCode          int
		Name, Code, Message string
	}](r.expect(status))
	if got.StatusCode != status || got.Code != code || !strings.Contains(got.Message, mention) {
		r.t.Errorf("got %s, want %d %s that mentions %q", r.body, status, code, mention)
	}
	if !slices.Contains(resendErrors, got.Name) || got.Name != code && slices.Contains(resendErrors, code) {
		r.t.Errorf("the name in %s is not Resend's for it", r.body)
	}
}

func parse[T any](r response) (value T) {
	r.t.Helper()
	if err := json.Unmarshal([]byte(r.body), &value); err != nil {
		r.t.Fatalf("%v: %.500s", err, r.body)
	}
	return value
}

// admin makes a call that must answer 200.
func (m *mailq) admin(route, body string) response {
	m.t.Helper()
	return m.call(adminKey, route, body).expect(http.StatusOK)
}

// send returns the id of an email that must be accepted.
func (m *mailq) send(body string) string {
	m.t.Helper()
	return m.sendAs(appKey, body)
}

func (m *mailq) sendAs(key, body string) string {
	m.t.Helper()
	return parse[email](m.call(key, "POST /emails", body).expect(http.StatusAccepted)).ID
}

// email is the answer of GET /emails/{id}.
type email struct {
	ID            string
	MessageID     string `json:"message_id"`
	From, Subject string
	To, Cc, Bcc   []string
	HTML, Text    *string
	LastEvent     string `json:"last_event"`
	Reason, Cause string
	ScheduledAt   time.Time `json:"scheduled_at"`
	NextAttemptAt time.Time `json:"next_attempt_at"`
	Recipients    []struct{ Address, Status, Reply string }
	Attempts      []struct{ Relay, Reply string }
}

type emailList struct {
	HasMore bool `json:"has_more"`
	Data    []email
}

func (m *mailq) email(id string) email {
	m.t.Helper()
	return parse[email](m.admin("GET /emails/"+id, ""))
}

// waitFor returns an email once it has reached a last_event.
func (m *mailq) waitFor(id, event string) (found email) {
	m.t.Helper()
	testenv.Eventually(m.t, "email "+id+" to be "+event, func() bool {
		found = m.email(id)
		return found.LastEvent == event
	})
	return found
}

type queueHealth struct {
	Pending, Scheduled, Dead int
	Paused, Accepting        bool
	RelaysUp                 int `json:"relays_up"`
}

func (m *mailq) health() queueHealth {
	m.t.Helper()
	var answer response
	// mailq gives the database three seconds for this, which a busy machine can miss.
	testenv.Eventually(m.t, "the queue's health", func() bool {
		answer = m.call(adminKey, "GET /health/queue", "")
		return !strings.Contains(answer.body, "storage_unavailable")
	})
	if strings.Contains(answer.body, `"accepting":false`) {
		return parse[queueHealth](answer.expect(http.StatusServiceUnavailable))
	}
	return parse[queueHealth](answer.expect(http.StatusOK))
}

// drain waits until no mail is pending. After that, what the relay has is all that it will get.
func (m *mailq) drain() (health queueHealth) {
	m.t.Helper()
	for health = m.health(); health.Pending > 0; { // a long queue may take longer than any one wait
		before := health.Pending
		testenv.Eventually(m.t, "the queue to shrink", func() bool {
			health = m.health()
			return health.Pending <= before/2
		})
	}
	return health
}

func batchOf(emails ...string) string { return "[" + strings.Join(emails, ",") + "]" }

func (l emailList) ids() (ids []string) {
	for _, e := range l.Data {
		ids = append(ids, e.ID)
	}
	return ids
}

func (m *mailq) listedIDs(key, path string) []string {
	m.t.Helper()
	return parse[emailList](m.call(key, "GET "+path, "").expect(200)).ids()
}

// expectListed checks which ids a list call returns, and their order.
func (m *mailq) expectListed(key, path string, want ...string) {
	m.t.Helper()
	if got := m.listedIDs(key, path); !slices.Equal(got, want) {
		m.t.Errorf("GET %s lists %v, want %v", path, got, want)
	}
}

// says checks a whole answer.
func (r response) says(want string) {
	r.t.Helper()
	if got := strings.TrimSpace(r.body); got != want {
		r.t.Errorf("got %s, want %s", got, want)
	}
}

func (r response) showing(texts ...string) response {
	r.t.Helper()
	for _, text := range texts {
		if !strings.Contains(html.UnescapeString(r.body), text) {
			r.t.Fatalf("the page does not show %q:\n%s", text, r.body)
		}
	}
	return r
}

// captures returns the first group of each match in a page.
func (r response) captures(pattern string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(r.body, -1) {
		found = append(found, html.UnescapeString(match[1]))
	}
	return found
}

// sendNumbered sends one batch, to addresses that are numbered from first on.
func (m *mailq) sendNumbered(first, n int) (ids []string) {
	m.t.Helper()
	emails := make([]string, n)
	for i := range emails {
		emails[i] = plain(fmt.Sprintf("u%d@example.org", first+i))
	}
	return parse[emailList](m.call(appKey, "POST /emails/batch", batchOf(emails...)).expect(http.StatusAccepted)).ids()
}

func (m *mailq) sendNow(id string) {
	m.t.Helper()
	m.admin("PATCH /emails/"+id, `{"scheduled_at": "in 0s"}`)
}

func (m *mailq) findByAddress(address string) string {
	m.t.Helper()
	return parse[emailList](m.admin("GET /emails?q="+address, "")).Data[0].ID
}
