package e2e

import (
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"mailq/internal/testenv/smtptest"
)

func TestABadRequestIsRefusedWithItsCauseAndQueuesNothing(t *testing.T) {
	t.Parallel()
	const metricsKey, ada, unknownID = "metrics-key-for-the-tests", "ada@example.org", "0123456789abcdef"
	relay := smtptest.Start(t, smtptest.Options{})
	m := serve(t, relay, settings{"METRICS_KEY": metricsKey})
	good := plain(ada)
	headers := fields{}
	for i := range 101 {
		headers[fmt.Sprint("X-", i)] = "x"
	}
	templated := func(id, variables string) string {
		return fmt.Sprintf(`{"to":%q,"template":{"id":%q,"variables":%s}}`, ada, id, variables)
	}
	attached := func(files ...fields) string { return plain(ada, fields{"attachments": files}) }

	for mention, body := range map[string]string{
		"not valid JSON":                `{"to": "ada@example.org",}`,
		"more text follows":             good + good,
		"the request is empty":          "",
		"must be an object":             batchOf(good),
		"to is given twice":             `{"to":"a@example.org","to":"b@example.org"}`,
		`to[1]: "ana@@example.org"`:     plain("", fields{"to": []string{ada, "ana@@example.org"}}),
		"from: ":                        plain(ada, fields{"from": "nobody"}),
		`unknown field "replyTo"`:       plain(ada, fields{"replyTo": ada}),
		"subject must be a string":      plain(ada, fields{"subject": 7}),
		`"no-such"`:                     templated("no-such", "{}"),
		`variable "url"`:                templated("confirm-email", `{"name":"Ada"}`),
		"32":                            templated("welcome", strings.Repeat(`{"a":`, 33)+"1"+strings.Repeat("}", 33)),
		"scheduled_at: ":                plain(ada, fields{"scheduled_at": "soon"}),
		"priority: ":                    plain(ada, fields{"priority": "urgent"}),
		"expires_in: ":                  plain(ada, fields{"expires_in": "-1m"}),
		"attachments[0].path":           attached(fields{"filename": "a.pdf", "path": "a.pdf"}),
		"attachments[0].content":        attached(fields{"filename": "a.pdf", "content": "not base64!"}),
		"attachments has more than 100": attached(slices.Repeat([]fields{{"content": "AA=="}}, 101)...),
		"cc has more than 50":           plain(ada, fields{"cc": slices.Repeat([]string{ada}, 51)}),
		"headers has more than 100":     plain(ada, fields{"headers": headers}),
	} {
		m.call(appKey, "POST /emails", body).refused(422, "validation_error", mention)
	}
	for mention, body := range map[string]string{
		"to is":                  plain(""),
		"subject is":             plain(ada, fields{"subject": nil}),
		"html, text or template": plain(ada, fields{"text": ""}),
	} {
		m.call(appKey, "POST /emails", body).refused(422, "missing_required_field", mention)
	}
	for mention, body := range map[string]string{
		"emails[1]: to[0]":   batchOf(good, plain("nobody")),
		"more than 100":      batchOf(slices.Repeat([]string{good}, 101)...),
		"the batch is empty": "[]",
		"must be an array":   good,
	} {
		m.call(appKey, "POST /emails/batch", body).refused(422, "validation_error", mention)
	}
	m.call(appKey, "POST /emails/batch", batchOf(good), "X-Batch-Validation", "lax").refused(422, "validation_error", "x-batch-validation")
	m.call(appKey, "POST /emails", good, "Idempotency-Key", strings.Repeat("k", 257)).refused(422, "validation_error", "Idempotency-Key")

	for query, mention := range map[string]string{
		"limit=0": "limit", "limit=101": "limit", "after=x": "after", "status=opened": "status", "q=50%": "percent-encoded",
		"state=sent": `"state"`, "q=a&q=b": "twice", "after=" + unknownID + "&before=" + unknownID: "only one",
	} {
		m.call(appKey, "GET /emails?"+query, "").refused(422, "validation_error", mention)
	}
	m.call(appKey, "GET /emails/"+unknownID, "").refused(404, "not_found", "id")
	m.call(appKey, "POST /emails/x/cancel", "").refused(404, "not_found", "id")
	m.call(appKey, "PATCH /emails/"+unknownID, "{}").refused(422, "missing_required_field", "scheduled_at")
	m.call(appKey, "GET /letters", "").refused(404, "not_found", "/openapi.yaml")
	m.call(appKey, "DELETE /emails", "").refused(405, "method_not_allowed", "/openapi.yaml")
	m.call(adminKey, "GET /outbox", "").refused(404, "not_found", "/openapi.yaml")

	m.call("", "POST /emails", good).refused(401, "missing_api_key", "Authorization: Bearer")
	m.call("", "POST /emails", good, "Authorization", appKey).refused(401, "missing_api_key", "Authorization: Bearer")
	m.call(appKey+"x", "POST /emails", good).refused(403, "invalid_api_key", "not valid")
	m.call(metricsKey, "POST /emails", good).refused(401, "restricted_api_key", "/emails")
	for _, route := range []string{
		"GET /dead-letters", "POST /dead-letters/retry", "POST /dead-letters/delete", "POST /queue/pause", "POST /queue/resume",
		"POST /queue/flush", "POST /erase",
	} {
		m.call(appKey, route, "").refused(401, "restricted_api_key", "admin key")
		m.call(metricsKey, route, "").refused(401, "restricted_api_key", "admin key")
	}

	if queued := m.listedIDs(adminKey, "/emails"); len(queued) > 0 || len(relay.Messages()) > 0 {
		t.Errorf("queued %v, sent %d", queued, len(relay.Messages()))
	}
}

// upload starts a POST /emails. A length of -1 makes it chunked.
func (m *mailq) upload(body io.Reader, length int64) response {
	request, _ := http.NewRequest(http.MethodPost, m.url+"/emails", io.NopCloser(body))
	request.Header.Set("Authorization", "Bearer "+appKey)
	request.ContentLength = length
	return m.do(request)
}

// blanks is JSON's white space, without end.
type blanks struct{}

func (blanks) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = ' '
	}
	return len(p), nil
}

func TestSizeLimits(t *testing.T) {
	t.Parallel()
	const megabyte = 1 << 20
	relay := smtptest.Start(t, smtptest.Options{})
	m := newMailq(t, via(relay)).released().start()
	withFile := func(size int) string {
		return `{"to":"ada@example.org","subject":"Big","text":"x","scheduled_at":"in 1 day","attachments":[{"filename":"a.bin","content":"` +
			base64.StdEncoding.EncodeToString(make([]byte, size)) + `"}]}`
	}

	m.call(appKey, "POST /emails", withFile(30*megabyte)).refused(413, "payload_too_large", "30 MB")
	half := withFile(15 * megabyte)
	m.call(appKey, "POST /emails/batch", batchOf(half, half), "X-Batch-Validation", "permissive").refused(413, "payload_too_large", "30 MB")
	m.upload(blanks{}, 128*megabyte+1).refused(413, "payload_too_large", "128 MB")
	m.upload(blanks{}, -1).refused(413, "payload_too_large", "128 MB")
	if queued := m.listedIDs(adminKey, "/emails"); len(queued) > 0 {
		t.Errorf("queued %v", queued)
	}

	m.upload(strings.NewReader(withFile(30*megabyte-100)), -1).expect(202)

	// A chunked upload that stalls does not hold up the next.
	medium := withFile(2 * megabyte)
	stalled, writer := io.Pipe()
	answered := make(chan response)
	go func() { answered <- m.upload(stalled, -1) }()
	_, _ = io.WriteString(writer, medium[:2*megabyte])
	m.upload(strings.NewReader(medium), -1).expect(202)
	_, _ = io.WriteString(writer, medium[2*megabyte:])
	_ = writer.Close()
	(<-answered).expect(202)
}
