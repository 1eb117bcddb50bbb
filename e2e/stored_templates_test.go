package e2e

import (
	"maps"
	"net/http"
	"strings"
	"testing"
	"time"

	"mailq/internal/testenv"
	"mailq/internal/testenv/smtptest"
	"mailq/internal/testenv/storetest"
)

func withTemplate(to, id string, variables fields, with ...fields) string {
	return plain(to, append([]fields{{"subject": nil, "text": nil, "template": fields{"id": id, "variables": variables}}}, with...)...)
}

// publish stores a template of an app, or of the server, and returns its id.
func (m *mailq) publish(app string, template fields) string {
	m.t.Helper()
	var headers []string
	if app != "" {
		headers = []string{"X-Mailq-App", app}
	}
	id := parse[email](m.call(adminKey, "POST /templates", template.String(), headers...).expect(http.StatusCreated)).ID
	m.admin("POST /templates/"+id+"/publish", "")
	return id
}

func TestResendsNodeSDKStoresATemplateAndSendsWithIt(t *testing.T) {
	t.Parallel()
	relay := smtptest.Start(t, smtptest.Options{})
	m := serve(t, relay)
	runNode(t, "templates.js", "", m.url, adminKey, appKey)
	m.expectCopies(relay, map[string]int{"ada@example.org": 1})
	mail := readMIME(t, relay.Messages()[0].Data)
	expectBodies(t, mail, "<b>Tea</b> & cake for 25", "<p>&lt;b&gt;Tea&lt;/b&gt; &amp; cake for 25</p>")
	for name, want := range map[string]string{"Subject": "Your <b>Tea</b> & cake", "From": "shop@example.com", "Reply-To": "help@example.com"} {
		if got := mail.GetHeader(name); !strings.Contains(got, want) {
			t.Errorf("%s is %q, want %q", name, got, want)
		}
	}
}

func TestStoredTemplatesAreEachAppsOwnAndRefuseWhatCannotWork(t *testing.T) {
	t.Parallel()
	relay := smtptest.Start(t, smtptest.Options{})
	m := serve(t, relay)
	_, shopKey := m.newKey("shop")
	subjectFor := func(key string) string {
		return m.email(m.sendAs(key, withTemplate("ada@example.org", "welcome", nil))).Subject
	}
	expect := func(ofApp, ofShop string) {
		t.Helper()
		if app, shop := subjectFor(appKey), subjectFor(shopKey); app != ofApp || shop != ofShop {
			t.Errorf("the subjects are %q and %q, want %q and %q", app, shop, ofApp, ofShop)
		}
	}
	m.call(adminKey, "POST /templates", `{"name":"Draft","alias":"welcome","html":"x"}`, "X-Mailq-App", "app").expect(http.StatusCreated)
	shops := m.publish("shop", fields{"name": "Ours", "alias": "welcome", "subject": "The shop's", "html": "x", "from": "own@shop.example"})
	expect("Welcome", "The shop's")
	m.publish("", fields{"name": "For all", "alias": "welcome", "subject": "The server's", "html": "x"})
	expect("The server's", "The shop's")
	m.call(appKey, "POST /emails", withTemplate("ada@example.org", shops, nil)).refused(422, "validation_error", "there is no template")

	job, jobType := bulkForm("email\nrow@example.org\n", "email", `{"template":{"id":"welcome"}}`)
	m.call(shopKey, "POST /bulk", job, "Content-Type", jobType).expect(http.StatusAccepted)
	testenv.Eventually(t, "the job's mail", func() bool { return len(mailTo(relay, "row@example.org")) == 1 })
	if from := readMIME(t, mailTo(relay, "row@example.org")[0].Data).GetHeader("From"); !strings.Contains(from, "own@shop.example") {
		t.Errorf("the job's mail is from %s", from)
	}
	m.giveDomain("other", "shop.example")
	m.call(shopKey, "POST /emails", withTemplate("ada@example.org", shops, nil)).refused(403, "domain_not_allowed", "shop.example")

	for mention, change := range map[string]fields{
		"html, line 2: this {{if}} has no {{end}}": {"html": "a\n{{if .b}}\nc\n"},
		"translations.de.subject, line 1":          {"translations": fields{"de": fields{"subject": "{{{a b}}}"}}},
		"not a language tag":                       {"translations": fields{"../x": fields{"subject": "x"}}},
		"more than 5 loops":                        {"html": strings.Repeat("{{range .a}}", 40) + strings.Repeat("{{end}}", 40)},
		`has "welcome" already`:                    {"alias": "Welcome"},
		"look like an id":                          {"alias": shops},
		"alias":                                    {"alias": "a/b"},
		"one line":                                 {"name": "a\x00b"},
		"from":                                     {"from": "nobody"},
		"priority":                                 {"priority": "soon"},
		"variables[0].key":                         {"variables": []fields{{"key": "a b", "type": "string"}}},
		"must be a number":                         {"variables": []fields{{"key": "a", "type": "number", "fallback_value": "x"}}},
	} {
		template := fields{"name": "x", "html": "x"}
		maps.Copy(template, change)
		m.call(adminKey, "POST /templates", template.String()).refused(422, "validation_error", mention)
	}
	m.call(adminKey, "POST /templates", `{"name":"x"}`).refused(422, "missing_required_field", "html")
	m.call(adminKey, "POST /templates", fields{"name": "x", "html": strings.Repeat("x", 513<<10)}.String()).refused(413, "payload_too_large", "512 KB")

	m.admin("DELETE /apps/shop", "")
	m.call(adminKey, "GET /templates/"+shops, "").expect(http.StatusNotFound)
	if trail := m.admin("GET /audit", "").body; !strings.Contains(trail, `"action":"template.publish","target":"version 1 of welcome of shop"`) {
		t.Errorf("the audit trail is %s", trail)
	}
}

func TestAPublishedEditReachesEveryNodeAndChangesNoAcceptedMail(t *testing.T) {
	t.Parallel()
	nodes, relays := startNodes(t, 2, storetest.Postgres(t))
	here, there := nodes[0], nodes[1]
	later := fields{"scheduled_at": "in 1 day"}
	awaitAnswer := func(text string) {
		t.Helper()
		testenv.Eventually(t, "the other node to follow", func() bool {
			return strings.Contains(there.call(appKey, "POST /emails", withTemplate("probe@example.org", "price", nil, later)).body, text)
		})
	}
	here.publish("", fields{"name": "Price", "alias": "price", "subject": "Price 10", "text": "You owe 10"})
	awaitAnswer(`{"id":`)
	accepted := there.send(withTemplate("ada@example.org", "price", nil, later))

	// The other node has only just looked, so each edit has the longest wait.
	variable := "DUE"
	testenv.AtBest(t, func() error {
		variable += "X"
		here.admin("PATCH /templates/price", `{"subject":"Price 99","text":"You owe 99 by {{{`+variable+`}}}"}`)
		here.admin("POST /templates/price/publish", "").showing("needs the variable " + variable)
		return testenv.Within(2*time.Second, "the other node", func() { awaitAnswer(variable) })
	})
	here.admin("DELETE /templates/price", "")
	here.sendNow(accepted)
	here.waitFor(accepted, "sent")
	expectSent(t, append(relays[0].Messages(), relays[1].Messages()...)[0], "Price 10", "You owe 10")
}
