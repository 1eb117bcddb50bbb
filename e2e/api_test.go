package e2e

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"mailq/internal/testenv"
	"mailq/internal/testenv/smtptest"
	"mailq/internal/testenv/storetest"
)

func TestAPI(t *testing.T) {
	t.Parallel()
	storetest.Databases(t, func(t *testing.T, database string) {
		relay := smtptest.Start(t, smtptest.Options{})
		m := serve(t, relay, settings{"DATABASE": database})
		// They share one server, in this order: the first two list all of its mail.
		for _, part := range []struct {
			name string
			test func(*testing.T, *mailq, *smtptest.Server)
		}{
			{"lists page both ways and filter", listsPageBothWaysAndFilter},
			{"dead letters are listed, retried and deleted", deadLettersAreListedRetriedAndDeleted},
			{"a key reaches only its own mail", aKeyReachesOnlyItsOwnMail},
			{"a batch is whole, unless permissive", aBatchIsWholeUnlessPermissive},
			{"an idempotency key sends once", anIdempotencyKeySendsOnce},
			{"queue health shows mail that waits", queueHealthShowsMailThatWaits},
		} {
			t.Run(part.name, func(t *testing.T) { part.test(t, m.sharedWith(t), relay) })
		}
	})
}

func listsPageBothWaysAndFilter(t *testing.T, m *mailq, _ *smtptest.Server) {
	a := m.send(plain("ada+news@example.org", fields{"subject": "50% off für Größen"}))
	b := m.send(plain("Bob <bob@example.org>", fields{"bcc": "ada@example.org"}))
	c := m.send(plain("cy@example.net", fields{"scheduled_at": "in 1 hour"}))
	d := m.send(plain("di@example.net", fields{"scheduled_at": "in 1 hour"}))
	m.admin("POST /emails/"+d+"/cancel", "")
	m.drain()
	m.admin("POST /queue/pause", "")
	defer m.admin("POST /queue/resume", "")
	e := m.send(plain("ed@example.org"))

	for query, want := range map[string]struct {
		ids  []string
		more bool
	}{
		"limit=5":                  {[]string{e, d, c, b, a}, false},
		"limit=2":                  {[]string{e, d}, true},
		"limit=2&after=" + d:       {[]string{c, b}, true},
		"limit=2&after=" + b:       {[]string{a}, false},
		"limit=2&before=" + a:      {[]string{c, b}, true},
		"limit=2&before=" + c:      {[]string{e, d}, false},
		"before=" + e:              {},
		"status=sent":              {[]string{b, a}, false},
		"status=sent&after=" + b:   {[]string{a}, false},
		"status=scheduled":         {[]string{c}, false},
		"status=canceled":          {[]string{d}, false},
		"status=queued":            {[]string{e}, false},
		"status=failed":            {},
		"q=" + c:                   {[]string{c}, false},
		"q=ADA@example.org":        {[]string{b}, false},
		"q=ada+news@example.org":   {[]string{a}, false},
		"q=example.net":            {[]string{d, c}, false},
		"q=%25+OFF+F%C3%9CR":       {[]string{a}, false},
		"q=_":                      {},
		"q=%00%ff":                 {},
		"q=hello&status=scheduled": {[]string{c}, false},
	} {
		got := parse[emailList](m.call(appKey, "GET /emails?"+query, "").expect(200))
		if !slices.Equal(got.ids(), want.ids) || got.HasMore != want.more {
			t.Errorf("?%s lists %v, more: %v; want %+v", query, got.ids(), got.HasMore, want)
		}
	}
}

func deadLettersAreListedRetriedAndDeleted(t *testing.T, m *mailq, relay *smtptest.Server) {
	relay.SetScript(refusingByPrefix(map[string]string{"gone": "550 5.1.1 No such user"}))
	partly := m.send(plain("here@example.org, gone1@example.org"))
	second, third := m.send(plain("gone2@example.org")), m.send(plain("gone3@example.org"))
	m.drain()
	m.admin("POST /queue/pause", "")
	late := m.send(plain("gone4@example.org", fields{"expires_in": "1ms"}))
	m.waitFor(late, "failed")
	m.admin("POST /queue/resume", "")
	relay.SetScript(nil)

	m.expectListed(adminKey, "/dead-letters", late, third, second, partly)
	m.expectListed(adminKey, "/dead-letters?reason=rejected&limit=1&after="+third, second)
	m.expectListed(adminKey, "/dead-letters?q=gone1@example.org", partly)
	if got := m.email(partly); got.Reason != "rejected" || got.Recipients[0].Status != "sent" || got.Recipients[1].Reply != "550 5.1.1 No such user" {
		t.Errorf("the dead letter is %+v", got)
	}

	// A choice that is unclear must never be read as "everything".
	const all = `{"all":true}`
	m.call(adminKey, "POST /dead-letters/delete", `{}`).refused(422, "missing_required_field", "ids")
	m.call(adminKey, "POST /dead-letters/delete", `{"ids":["x"]}`).refused(422, "validation_error", "ids[0]")
	m.call(adminKey, "POST /dead-letters/delete", `{"all":true,"reason":"old"}`).refused(422, "validation_error", "reason")
	m.call(adminKey, "POST /dead-letters/delete?reson=expired", all).refused(422, "validation_error", "reson")
	m.call(adminKey, "POST /dead-letters/delete?q=50%", all).refused(422, "validation_error", "percent-encoded")
	m.call(adminKey, "POST /dead-letters/delete?reason=expired", `{"ids":["`+third+`"]}`).refused(422, "validation_error", "not with ids")

	m.admin("POST /dead-letters/delete?q=gone3", all).says(`{"count":1}`)
	m.call(adminKey, "GET /emails/"+third, "").expect(404)
	m.admin("POST /dead-letters/retry", `{"ids":["`+partly+`"]}`).says(`{"count":1,"skipped":0}`)
	m.waitFor(partly, "sent")
	m.admin("POST /dead-letters/retry", all).says(`{"count":1,"skipped":1}`)
	m.admin("POST /dead-letters/delete", `{"ids":["`+partly+`","`+late+`"]}`).says(`{"count":1}`)
	m.expectCopies(relay, map[string]int{
		"here@example.org": 1, "gone1@example.org": 1, "gone2@example.org": 1, "gone3@example.org": 0, "gone4@example.org": 0,
	})
	m.expectListed(adminKey, "/dead-letters")
}

func aKeyReachesOnlyItsOwnMail(t *testing.T, m *mailq, _ *smtptest.Server) {
	id := m.send(plain("private@example.org", fields{"scheduled_at": "in 1 hour"}))
	m.call(otherKey, "GET /emails/"+id, "").refused(404, "not_found", "")
	m.call(otherKey, "PATCH /emails/"+id, `{"scheduled_at":"in 1 second"}`).refused(404, "not_found", "")
	m.call(otherKey, "POST /emails/"+id+"/cancel", "").refused(404, "not_found", "")
	for _, query := range []string{"?q=" + id, "?q=private@example.org", "?q=private", "?status=scheduled&limit=1", "?limit=1"} {
		m.expectListed(otherKey, "/emails"+query)
		m.expectListed(appKey, "/emails"+query, id)
		m.expectListed(adminKey, "/emails"+query, id)
	}
	if event := m.email(id).LastEvent; event != "scheduled" {
		t.Errorf("the email is %s", event)
	}
}

func aBatchIsWholeUnlessPermissive(t *testing.T, m *mailq, relay *smtptest.Server) {
	m.call(appKey, "POST /emails/batch", batchOf(plain("strict@example.org"), plain("nobody"))).expect(422)
	permissive := func(emails ...string) response {
		return m.call(appKey, "POST /emails/batch", batchOf(emails...), "X-Batch-Validation", "permissive").expect(202)
	}
	const fault = `{"index":0,"message":"to is required"}`
	permissive(plain("")).says(`{"data":[],"errors":[` + fault + `]}`)
	mixed := permissive(plain(""), plain("lenient@example.org"))
	mixed.says(`{"data":[{"id":"` + parse[emailList](mixed).ids()[0] + `"}],"errors":[` + fault + `]}`)

	copies := map[string]int{"strict@example.org": 0, "lenient@example.org": 1}
	var emails []string
	for i := range 100 {
		to := fmt.Sprintf("batch%d@example.org", i)
		emails, copies[to] = append(emails, plain(to)), 1
	}
	full := permissive(emails...)
	if to := m.email(parse[emailList](full).ids()[42]).To; to[0] != "batch42@example.org" || !strings.Contains(full.body, `"errors":[]`) {
		t.Errorf("id 42 is for %v in %s", to, full.body)
	}
	m.expectCopies(relay, copies)
}

func anIdempotencyKeySendsOnce(t *testing.T, m *mailq, relay *smtptest.Server) {
	send := func(key, route, body string) response {
		return m.call(key, route, body, "Idempotency-Key", strings.Repeat("ü", 256))
	}
	send(appKey, "POST /emails", plain("nobody")).expect(422) // a refusal does not use the key up
	body := plain("once@example.org")
	answers := make([]response, 16)
	var callers sync.WaitGroup
	for i := range answers {
		callers.Go(func() { answers[i] = send(appKey, "POST /emails", body) })
	}
	callers.Wait()
	for _, answer := range answers {
		answer.expect(202).says(strings.TrimSpace(answers[0].body))
	}
	send(appKey, "POST /emails", plain("never@example.org")).refused(409, "invalid_idempotent_request", "Idempotency-Key")
	send(appKey, "POST /emails/batch", batchOf(body)).refused(409, "invalid_idempotent_request", "Idempotency-Key")
	if other := send(otherKey, "POST /emails", plain("theirs@example.org")).expect(202); other.body == answers[0].body {
		t.Error("another key name got the first one's id")
	}
	m.expectCopies(relay, map[string]int{"once@example.org": 1, "never@example.org": 0, "theirs@example.org": 1})
}

func queueHealthShowsMailThatWaits(t *testing.T, m *mailq, _ *smtptest.Server) {
	m.drain()
	m.call("", "GET /health/queue?max_age=1ns", "").expect(200) // scheduled mail is not late
	m.admin("POST /queue/pause", "")
	defer m.admin("POST /queue/resume", "")
	m.send(plain("held@example.org"))
	m.call("", "GET /health/queue?max_age=1h", "").expect(200)
	if got := parse[queueHealth](m.call("", "GET /health/queue?max_age=1ns", "").expect(503)); got.Pending != 1 || !got.Paused || got.RelaysUp != 1 {
		t.Errorf("health is %+v", got)
	}
	m.call("", "GET /health/queue?max_age=5", "").refused(422, "validation_error", "max_age")
	m.call("", "HEAD /health", "").expect(200).says("")
}

func TestARepeatGetsItsFirstAnswerAfterARestartANewSecretAndTheTemplateGoing(t *testing.T) {
	t.Parallel()
	storetest.Databases(t, func(t *testing.T, database string) {
		folder, relay := t.TempDir(), smtptest.Start(t, smtptest.Options{})
		saveFiles(t, folder, map[string]string{"note/subject.txt": "Note", "note/body.txt": "Noted"})
		m := serve(t, relay, settings{"DATABASE": database, "TEMPLATES": folder})
		const note = `{"to":"ada@example.org","template":{"id":"note"}}`
		repeatable := func(key string) [2]string {
			return [2]string{
				m.call(key, "POST /emails", note, "Idempotency-Key", "one").expect(202).body,
				m.call(key, "POST /emails/batch", batchOf(note, "{}"), "Idempotency-Key", "two", "X-Batch-Validation", "permissive").expect(202).body,
			}
		}
		first := repeatable(appKey)
		m.drain()
		m.stop()

		const newKey = "the-next-key-of-the-app"
		m.settings["TEMPLATES"], m.settings["API_KEYS"] = "", "app:"+newKey
		m.start()
		if again := repeatable(newKey); again != first {
			t.Errorf("the answers were %q, and now are %q", first, again)
		}
		m.call(newKey, "POST /emails", note, "Idempotency-Key", "three").refused(422, "validation_error", "note")
		m.expectCopies(relay, map[string]int{"ada@example.org": 2})
	})
}

func TestAKeyIsRotatedWithoutLosingItsMail(t *testing.T) {
	t.Parallel()
	const newKey = "the-next-key-of-the-app"
	folder := t.TempDir()
	saveFiles(t, folder, map[string]string{"keys": "app:" + appKey + ",app:" + newKey})
	m := serve(t, smtptest.Start(t, smtptest.Options{}), settings{"API_KEYS": "", "API_KEYS_FILE": filepath.Join(folder, "keys")})
	id := m.send(plain("ada@example.org"))
	m.expectListed(newKey, "/emails", id)

	saveFiles(t, folder, map[string]string{"keys": "app:" + newKey + "\n"})
	m.hangUp("reloaded templates")
	m.call(appKey, "GET /emails", "").refused(403, "invalid_api_key", "")
	m.expectListed(newKey, "/emails", id)
}

func TestMetricsNeedAKeyAndLikeTheLogHoldNothingPrivate(t *testing.T) {
	t.Parallel()
	const metricsKey = "metrics-key-for-the-tests"
	m := serve(t, smtptest.Start(t, smtptest.Options{}), settings{"METRICS_KEY": metricsKey, "LOG_LEVEL": "debug"})
	m.waitFor(m.send(plain("ada@example.org", fields{"subject": "Confidential", "text": "Confidential"})), "sent")
	m.call("", "GET /metrics", "").expect(401)
	m.call(appKey, "GET /metrics", "").refused(401, "restricted_api_key", "/metrics")
	var metrics string
	testenv.Eventually(t, "the send to be counted", func() bool {
		metrics = m.call(metricsKey, "GET /metrics", "").expect(200).body
		return strings.Contains(metrics, `mailq_sent_total{lane="mail"} 1`+"\n")
	})
	if !strings.Contains(m.admin("GET /metrics", "").body, "mailq_accept_seconds_count 1\n") || strings.Contains(metrics, "example.org") {
		t.Errorf("the metrics are:\n%s", metrics)
	}
	for _, private := range []string{"Confidential", appKey, adminKey, metricsKey} {
		if strings.Contains(metrics+m.log(), private) {
			t.Errorf("%q is in the metrics or the log", private)
		}
	}
}
