package e2e

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/getkin/kin-openapi/routers/legacy"
)

// A contract makes calls, and checks them against the document that mailq serves.
type contract struct {
	*mailq
	router routers.Router
	unmet  map[*openapi3.Operation]bool // no call of these has succeeded yet
}

func newContract(m *mailq) *contract {
	document, err := openapi3.NewLoader().LoadFromData([]byte(m.call("", "GET /openapi.yaml", "").expect(200).body))
	must(m.t, err)
	document.Servers = nil
	c := &contract{mailq: m, unmet: map[*openapi3.Operation]bool{}}
	if c.router, err = legacy.NewRouter(document); err != nil {
		m.t.Fatal(err)
	}
	for _, item := range document.Paths.Map() {
		for _, operation := range item.Operations() {
			c.unmet[operation] = true
			for _, response := range operation.Responses.Map() {
				for _, media := range response.Value.Content {
					forbidOtherFields(media.Schema)
				}
			}
		}
	}
	return c
}

// forbidOtherFields makes an undocumented field a failure. The document itself leaves room for new ones.
func forbidOtherFields(schema *openapi3.SchemaRef) {
	if schema == nil {
		return
	}
	for _, property := range schema.Value.Properties {
		schema.Value.AdditionalProperties.Has = new(false)
		forbidOtherFields(property)
	}
	for _, choice := range schema.Value.OneOf {
		forbidOtherFields(choice)
	}
	forbidOtherFields(schema.Value.Items)
}

// check makes a call with the admin key, and then with none, which must be refused where the document says so.
func (c *contract) check(status int, route, body string, headers ...string) response {
	c.t.Helper()
	method, target, _ := strings.Cut(route, " ")
	request := httptest.NewRequest(method, target, strings.NewReader(body))
	request.Header.Set("Content-Type", "application/json")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	found, parameters, err := c.router.FindRoute(request)
	if err != nil {
		c.t.Fatalf("%s: %v", route, err)
	}
	options := &openapi3filter.Options{IncludeResponseStatus: true, AuthenticationFunc: openapi3filter.NoopAuthenticationFunc}
	input := &openapi3filter.RequestValidationInput{Request: request, PathParams: parameters, Route: found, Options: options}
	if status < 300 {
		delete(c.unmet, found.Operation)
		if err := openapi3filter.ValidateRequest(c.t.Context(), input); err != nil {
			c.t.Errorf("%s: %v", route, err)
		}
	}
	answer, keyless := c.call(adminKey, route, body, headers...).expect(status), c.call("", route, body, headers...)
	if needsKey := found.Operation.Security == nil; needsKey != (keyless.status == http.StatusUnauthorized) {
		c.t.Errorf("%s answers %d without a key", route, keyless.status)
	}
	for _, r := range []response{answer, keyless} {
		err := openapi3filter.ValidateResponse(c.t.Context(), &openapi3filter.ResponseValidationInput{
			RequestValidationInput: input, Status: r.status, Header: r.header, Body: io.NopCloser(strings.NewReader(r.body)), Options: options,
		})
		if err != nil {
			c.t.Errorf("%s: %v", route, err)
		}
	}
	return answer
}

func TestEveryCallAnswersAsOpenAPISays(t *testing.T) {
	t.Parallel()
	chat := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	t.Cleanup(chat.Close)
	c := newContract(dev(t, settings{"SLACK_WEBHOOK_URL": chat.URL}))
	create := func(route, body string, headers ...string) string {
		return parse[email](c.check(202, route, body, headers...)).ID
	}
	sent := create("POST /emails", plain("ada@example.org", fields{
		"from": "Shop <shop@example.com>", "cc": []string{"cc@example.org"}, "bcc": "bcc@example.org", "reply_to": "help@example.com",
		"html": `<a href="https://example.com">Code 123456</a>`, "headers": fields{"X-A": "b"}, "tags": []fields{{"name": "a", "value": "b"}},
		"priority": "high", "expires_in": "10m",
		"attachments": []fields{{"filename": "a.bin", "content": "AA=="}, {"content_id": "b", "content": []int{1}}},
	}), "Idempotency-Key", "one")
	later := create("POST /emails", `{"to":"bob@example.org","template":{"id":"welcome"},"locale":"de","scheduled_at":"in 1 hour"}`)
	failed := create("POST /emails", plain("reject@example.org"))
	c.check(202, "POST /emails/batch", batchOf(plain("cy@example.org")))
	c.check(202, "POST /emails/batch", batchOf(plain("nobody")), "X-Batch-Validation", "permissive")
	c.drain()
	for _, id := range []string{sent, later, failed} {
		c.check(200, "GET /emails/"+id, "")
	}
	file := parse[attachmentList](c.check(200, "GET /emails/"+sent+"/attachments?limit=2", "")).Data[1]
	c.check(200, "GET /emails/"+sent+"/attachments/"+file.ID, "")
	c.check(200, "GET "+strings.TrimPrefix(file.DownloadURL, c.url), "")
	c.check(202, "POST /emails/"+sent+"/resend", `{"to":"flo@example.org"}`)
	c.check(200, "GET /emails?limit=100&status=sent&q=example&after="+failed, "")
	c.check(200, "PATCH /emails/"+later, `{"scheduled_at":"in 2 hours"}`)
	c.check(200, "POST /emails/"+later+"/cancel", "")
	c.check(409, "POST /emails/"+sent+"/cancel", "")
	c.check(409, "POST /emails", plain("di@example.org"), "Idempotency-Key", "one")
	c.check(422, "POST /emails", "{}")
	c.check(422, "POST /emails", "[]")
	c.check(404, "GET /emails/x", "")

	c.check(202, "POST /alerts", `{"level":"error","title":"Disk","message":"Full","timestamp":"2030-01-31T09:00:00Z"}`)
	c.check(202, "POST /alerts", `{"template":{"id":"payment-alert","variables":{"amount":20,"email":"ada@example.org"}}}`)

	sheet := func(dryRun string) (body, contentType string) {
		return bulkForm("email,name\neve@example.org,Eve\nnobody,Nobody\n", "email", `{"template":{"id":"welcome"}}`, "dry_run", dryRun)
	}
	body, contentType := sheet("true")
	c.check(200, "POST /bulk", body, "Content-Type", contentType)
	body, contentType = sheet("false")
	job := create("POST /bulk", body, "Content-Type", contentType)
	c.awaitMail("to=eve@example.org")
	c.check(200, "GET /bulk/"+job, "")
	c.check(200, "GET /bulk/"+job+"/rejected.csv", "")
	c.check(200, "GET /bulk/"+job+"/rows.csv", "")
	c.check(200, "POST /bulk/"+job+"/pause", "")
	c.check(200, "POST /bulk/"+job+"/resume", "")
	c.check(200, "POST /bulk/"+job+"/cancel", "")

	c.check(200, "GET /inbox?to=ada@example.org&subject=hello&wait=1s&email_id="+sent, "")
	c.check(200, "GET /inbox/"+c.awaitMail("email_id="+sent).ID+"/raw", "")
	c.check(204, "DELETE /inbox", "")

	webhook := "/webhooks/" + parse[email](c.check(201, "POST /webhooks", `{"endpoint":"`+chat.URL+`","events":["email.sent"]}`)).ID
	c.check(200, "GET /webhooks?limit=1", "")
	c.check(200, "GET "+webhook, "")
	c.check(200, "PATCH "+webhook, `{"status":"disabled"}`)
	c.check(200, "POST "+webhook+"/signing-secret/rotate", "")
	c.check(200, "DELETE "+webhook, "")

	c.check(201, "POST /suppressions", `{"email":"gus@example.org","topic":"news"}`)
	c.check(201, "POST /suppressions/batch/add", `{"emails":["hal@example.org"]}`)
	c.check(200, "GET /emails/"+c.waitFor(create("POST /emails", plain("gus@example.org", fields{"topic": "news"})), "suppressed").ID, "")
	body, contentType = bulkForm("email\nivy@example.org\nnobody\n")
	c.check(200, "POST /suppressions/import", body, "Content-Type", contentType)
	c.check(200, "POST /suppressions/batch/remove", `{"emails":["hal@example.org"]}`)
	for _, route := range []string{
		"GET /suppressions?origin=manual", "GET /suppressions/gus@example.org", "GET /suppressions/export.csv", "DELETE /suppressions/gus@example.org",
		"GET /unsubscribe/preview", "POST /unsubscribe/preview",
	} {
		c.check(200, route, "")
	}

	c.check(201, "POST /templates", `{"name":"Note","alias":"note","html":"{{{A}}}","variables":[{"key":"A","type":"number","fallback_value":1}]}`)
	c.check(200, "PATCH /templates/note", `{"reply_to":"help@example.com","translations":{"de":{"subject":"Notiz"}}}`)
	for _, route := range []string{"POST /templates/note/publish", "POST /templates/note/duplicate", "GET /templates", "GET /templates/note", "DELETE /templates/note"} {
		c.check(200, route, "")
	}

	c.check(200, "GET /dead-letters?reason=rejected&lane=mail&q=reject&before="+sent, "")
	c.check(200, "POST /queue/pause", "")
	c.check(200, "POST /dead-letters/retry", `{"ids":["`+failed+`"]}`)
	c.check(200, "POST /dead-letters/delete", `{"all":true,"reason":"expired","q":"x","lane":"mail"}`)
	c.check(200, "GET /health/queue", "")
	c.check(503, "GET /health/queue?max_age=0s", "")
	c.check(200, "POST /queue/resume", "")
	c.check(200, "POST /queue/flush", "")
	c.check(201, "POST /apps", `{"name":"shop","rate":"10/s","daily_limit":5,"mode":"test","allow_to":["example.org"]}`)
	c.check(200, "PATCH /apps/shop", `{"rate":null,"paused":true}`)
	key := "/api-keys/" + parse[email](c.check(201, "POST /api-keys", `{"name":"shop"}`)).ID
	domain := "/domains/" + parse[email](c.check(201, "POST /domains", `{"name":"shop.example"}`, "X-Mailq-App", "shop")).ID
	c.check(200, "PATCH "+key, `{"name":"web"}`)
	c.check(200, "PATCH "+domain, `{}`)
	for _, route := range []string{
		"GET /apps", "GET /apps/shop", "GET /apps/app/usage?since=2027-01-01", "POST /apps/shop/cancel", "GET /api-keys?limit=2", "GET /domains",
		"POST " + domain + "/verify", "GET " + domain, "DELETE " + domain, "DELETE " + key, "DELETE /apps/shop", "GET /audit",
	} {
		c.check(200, route, "")
	}
	c.check(200, "POST /erase", `{"address":"ada@example.org"}`)
	for _, path := range []string{"/metrics", "/health", "/health/live", "/openapi.yaml"} {
		c.check(200, "GET "+path, "")
	}

	// `mailq dev` has no relay to take feedback for.
	c.mailq = newMailq(t, nowhere, settings{"SMTP_PROVIDER": "sendgrid", "SMTP_FEEDBACK_SECRET": "secret-for-the-feedback"}).start()
	c.check(200, "POST /feedback/smtp?secret=secret-for-the-feedback", `[]`)

	for operation := range c.unmet {
		t.Errorf("this test does not call %s", operation.OperationID)
	}
}
