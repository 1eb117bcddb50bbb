package e2e

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"mailq/internal/testenv"
	"mailq/internal/testenv/smtptest"
	"mailq/internal/testenv/storetest"
)

type endpoint struct {
	ID, Endpoint, Status, App string
	ReadOnly                  bool   `json:"read_only"`
	SigningSecret             string `json:"signing_secret"`
}

// addEndpoint takes headers as name, value, ….
func (m *mailq) addEndpoint(events string, headers ...string) (*standIn, endpoint) {
	m.t.Helper()
	app := startStandIn(m.t, func(*http.Request, []byte) error { return nil })
	request := fields{"endpoint": app.url, "events": strings.Fields(events)}
	return app, parse[endpoint](m.call(adminKey, "POST /webhooks", request.String(), headers...).expect(http.StatusCreated))
}

func (m *mailq) endpoints(headers ...string) []endpoint {
	m.t.Helper()
	return parse[struct{ Data []endpoint }](m.call(adminKey, "GET /webhooks", "", headers...).expect(http.StatusOK)).Data
}

func TestResendsNodeSDKMakesListsAndVerifiesWebhooks(t *testing.T) {
	t.Parallel()
	runNode(t, "webhooks.js", "", dev(t).url, adminKey, appKey)
}

func TestEachEndpointGetsTheEventsOfItsAppThatItAskedFor(t *testing.T) {
	t.Parallel()
	m := dev(t, submissionOn)
	all, _ := m.addEndpoint("email.sent email.scheduled")
	own, ofApp := m.addEndpoint("email.sent", "X-Mailq-App", "app")
	others, ofOther := m.addEndpoint("email.failed", "X-Mailq-App", "other")

	// What django-anymail sends, and reads back (anymail/webhooks/resend.py).
	const metadata = `{"user": 12}`
	labelled := m.send(fields{"to": "ada@example.org", "template": fields{"id": "welcome"}, "headers": fields{"X-Metadata": metadata}, "scheduled_at": "in 200ms"}.String())
	m.send(plain("large@example.org", fields{"text": strings.Repeat("Too large to come with its job. ", 10_000), "headers": fields{"X-Size": "large"}}))
	m.submitter("").send("From: app@example.com\r\nX-Order: 7\r\nSubject: Submitted\r\n\r\nHello\r\n", 250)
	m.sendAs(otherKey, plain("reject@example.org"))
	m.sendAs(adminKey, plain("admin@example.org"))

	type event struct {
		Type string
		Data struct {
			EmailID    string `json:"email_id"`
			TemplateID string `json:"template_id"`
			App        string
			Headers    []struct{ Name, Value string }
		}
	}
	expect := func(app *standIn, want ...string) {
		t.Helper()
		var got []string
		for _, post := range app.received() {
			e := postedAs[event](t, post)
			words := []string{e.Type, e.Data.App, e.Data.TemplateID}
			for _, header := range e.Data.Headers {
				words = append(words, header.Name+"="+header.Value)
			}
			if got = append(got, strings.Join(strings.Fields(strings.Join(words, " ")), " ")); e.Data.TemplateID != "" && e.Data.EmailID != labelled {
				t.Errorf("got %s", post.body)
			}
		}
		if slices.Sort(got); !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	all.wait(5)
	own.wait(3)
	others.wait(1)
	if seen := m.endpoints("X-Mailq-App", "app"); len(seen) != 1 || seen[0].ID != ofApp.ID || seen[0].App != "app" {
		t.Errorf("the app has %+v", seen)
	}
	for _, method := range []string{"GET", "PATCH", "DELETE"} {
		m.call(adminKey, method+" /webhooks/"+ofOther.ID, "{}", "X-Mailq-App", "app").expect(404)
	}
	m.stop()
	sent := []string{"email.sent app X-Order=7", "email.sent app X-Size=large", "email.sent app welcome X-Metadata=" + metadata}
	expect(all, append([]string{"email.scheduled app welcome X-Metadata=" + metadata, "email.sent"}, sent...)...)
	expect(own, sent...)
	expect(others, "email.failed other")
}

func TestEndpointsAreRefusedManagedByPageAndKeptAcrossARestart(t *testing.T) {
	t.Parallel()
	app, toApp := withWebhooks(t)
	m := serve(t, smtptest.Start(t, smtptest.Options{}), toApp)
	for body, mention := range map[string]string{
		`{"endpoint":"http://example.com/x","events":["email.sent"]}`:      "endpoint must start with https://",
		`{"endpoint":"ftp://localhost/x","events":["email.sent"]}`:         "endpoint is not a URL",
		`{"endpoint":"http://localhost:99999","events":["email.sent"]}`:    "endpoint is not a URL",
		`{"endpoint":"http://localhost/#\u0000","events":["email.sent"]}`:  "endpoint is not a URL",
		`{"endpoint":"http://localhost","events":[]}`:                      "at least one",
		`{"endpoint":"http://localhost","events":["email.send"]}`:          `events[0]: "email.send"`,
		`{"endpoint":"http://localhost","events":["domain.a b"]}`:          "events[0]",
		`{"endpoint":"http://localhost","events":["email.sent"],"url":""}`: "url",
	} {
		m.call(adminKey, "POST /webhooks", body).refused(422, "validation_error", mention)
	}
	m.call(adminKey, "POST /webhooks", `{"events":["email.sent"]}`).refused(422, "missing_required_field", "endpoint")

	setting := m.endpoints()[0]
	for _, route := range []string{"DELETE /webhooks/ID", "PATCH /webhooks/ID", "POST /webhooks/ID/signing-secret/rotate"} {
		m.call(adminKey, strings.Replace(route, "ID", setting.ID, 1), `{"events":["email.sent"]}`).refused(422, "validation_error", "MAILQ_WEBHOOK_URL")
	}
	m.call(adminKey, "PATCH /webhooks/"+setting.ID, `{"status":"off"}`).refused(422, "validation_error", "status")

	stored := startStandIn(t, func(*http.Request, []byte) error { return nil })
	m.adminForm("/admin/webhooks", "endpoint=http://example.com/<b>&events=email.sent").expect(422).showing("must start with https://", "http://example.com/<b>")
	m.adminForm("/admin/webhooks", "app=app&events=email.sent&endpoint="+url.QueryEscape(stored.url)).showing("whsec_", "0 waiting")
	app.answerWith(answering(410, ""))
	m.send(plain("ada@example.org"))
	m.waitForDeadIn("webhook", 1)
	stored.wait(1)
	m.stop()
	m.start()

	m.send(plain("bob@example.org"))
	stored.wait(2)
	m.adminPage("/admin/webhooks", "Disabled", "It answered 410 Gone", "1 failed")
	shown := m.adminPage("/admin/webhooks/"+setting.ID, "Enable").body + m.admin("GET /webhooks/"+setting.ID, "").body + m.admin("GET /audit", "").showing("webhook.create").body
	if now := m.endpoints()[1]; now.Status != "disabled" || !now.ReadOnly || strings.Contains(shown, hookToken) || strings.Contains(shown, webhookSecret) {
		t.Errorf("the setting's endpoint is %+v, or a secret shows:\n%s", now, shown)
	}
	m.expectNowhere(app.url, webhookSecret)
	app.answerWith(nil)
	m.adminForm("/admin/webhooks/"+setting.ID+"/status", "status=enabled").expect(200)
	m.send(plain("cy@example.org"))
	if posts := app.wait(2); !strings.Contains(posts[1].body, "cy@example.org") {
		t.Errorf("got %s", posts[1].body)
	}
	page := "/admin/webhooks/" + m.endpoints()[0].ID
	m.adminForm(page, "events=email.failed&endpoint="+url.QueryEscape(stored.url)).showing(`value="email.failed" checked`)
	m.adminForm(page+"/rotate", "").expect(200)
	m.adminForm(page+"/delete", "").expect(200)
	m.call(adminKey, "GET "+page, "").expect(404)
}

func TestAnEndpointMadeOnOneNodeHearsFromAnotherAndItsEventsGoWithIt(t *testing.T) {
	t.Parallel()
	database := storetest.Postgres(t)
	nodes, _ := startNodes(t, 2, database)
	app, made := nodes[0].addEndpoint("email.sent")
	nodes[1].admin("GET /webhooks/"+made.ID, "")
	nodes[0].stop()
	m := nodes[1]
	m.send(plain("ada@example.org"))
	app.wait(1)

	app.answerWith(answering(429, "", "Retry-After", "3600"))
	m.send(plain("bob@example.org"))
	m.send(plain("cy@example.org", fields{"headers": fields{"X-Inviter": "bob@example.org"}}))
	m.drain()
	m.erase("bob@example.org")
	m.expectNowhere("bob@example.org")
	m.adminPage("/admin/webhooks", "1 waiting")
	m.admin("DELETE /webhooks/"+made.ID, "")
	testenv.Eventually(t, "its events to go", isTrue(t, database, `SELECT count(*) = 0 FROM jobs`))
}
