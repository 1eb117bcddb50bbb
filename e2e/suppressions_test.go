package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"mailq/internal/testenv"
	"mailq/internal/testenv/smtptest"
	"mailq/internal/testenv/storetest"
)

type suppression struct {
	ID, Email, Origin, App, Topic string
	SourceID                      string `json:"source_id"`
	CreatedAt                     string `json:"created_at"`
}

func (m *mailq) suppressionsOf(key string) []suppression {
	m.t.Helper()
	return parse[struct{ Data []suppression }](m.call(key, "GET /suppressions?limit=100", "").expect(http.StatusOK)).Data
}

func (m *mailq) importSuppressions(key, file string, others ...string) response {
	body, contentType := bulkForm(file, others...)
	return m.call(key, "POST /suppressions/import", body, "Content-Type", contentType)
}

// outcome sends an email, and returns its last event once it has ended.
func (m *mailq) outcome(key, body string) (event string) {
	m.t.Helper()
	id := m.sendAs(key, body)
	testenv.Eventually(m.t, "the email to end", func() bool {
		event = m.email(id).LastEvent
		return event != "queued"
	})
	return event
}

func TestResendsNodeSDKKeepsSuppressions(t *testing.T) {
	t.Parallel()
	runNode(t, "suppressions.js", "", dev(t).url, adminKey, appKey)
}

func TestASuppressionIsItsAppsOrEverybodysAndOutlastsErasure(t *testing.T) {
	t.Parallel()
	storetest.Databases(t, func(t *testing.T, database string) {
		relay := smtptest.Start(t, smtptest.Options{})
		m := serve(t, relay, settings{"DATABASE": database})
		m.call(appKey, "POST /suppressions", `{"email":"Own@example.org"}`).expect(http.StatusCreated)
		all := parse[email](m.call(adminKey, "POST /suppressions", `{"email":"all@example.org"}`).expect(http.StatusCreated)).ID
		var got []string
		for _, key := range []string{appKey, otherKey, adminKey} {
			got = append(got, fmt.Sprint(m.outcome(key, plain("own@example.org")), " ", m.outcome(key, plain("all@example.org")), " ", len(m.suppressionsOf(key))))
			for _, route := range []string{"GET /suppressions/" + all, "DELETE /suppressions/" + all, "DELETE /suppressions/all@example.org"} {
				if key != adminKey {
					m.call(key, route, "").refused(http.StatusNotFound, "not_found", "no suppression")
				}
			}
		}
		expectSame(t, "by app", strings.Join(got, ", "), "suppressed suppressed 1, sent suppressed 0, sent suppressed 2")
		expectSame(t, "at the relay", len(relay.Messages()), 2)

		m.erase("own@example.org")
		m.expectNowhere("own@example.org", "Own@example.org")
		expectSame(t, "the erased address", m.suppressionsOf(appKey)[0].Email, "")
		m.adminPage("/admin/suppressions?q=own@example.org", "An erased address")
		expectSame(t, "after erasure", m.outcome(appKey, plain("own@example.org")), "suppressed")
		m.admin("DELETE /suppressions/own@example.org", "")
		expectSame(t, "once lifted", m.outcome(appKey, plain("own@example.org")), "sent")
		audit := m.admin("GET /audit", "").showing("suppression.add", all, "suppression.lift").body
		expectSame(t, "an address in the audit trail", strings.Contains(audit, "@"), false)
	})
}

func TestAnExportImportsAsTheSameListAndBadInputChangesNothing(t *testing.T) {
	t.Parallel()
	m := dev(t)
	const source = "01a2b3c4d5e6f708"
	sheet := "E-mail;Origin;Topic;App;Created at;Source id\n" +
		"ana@example.org;bounce;ignored;app;2026-03-01 11:00:00.123456+0100;" + source + "\n" +
		"ana@example.org;unsubscribe;News;app;;\n" + "ANA@example.org;unsubscribe;news;app;;\n" +
		"+49@example.org;complaint;;:admin;yesterday;7\n" + "<'=quote@example.org>;Recipient;;;;\n" + "zoë@bücher.example;;offers;other;;\n" +
		"nobody;;;;;\n" + "bo@example.org;unsubscribe;;;;\n" + "bo@example.org;;two words;;;\n" + "bo@example.org;;;missing;;\n"
	m.importSuppressions(adminKey, sheet).expect(http.StatusOK).showing(`"rows":10,"added":5,"rejected":4`, `"row":8,"address":"nobody"`,
		"an unsubscribe needs a topic", "is not a name", `there is no app \"missing\"`)
	withoutIDs := func(m *mailq) (list []suppression) {
		for _, s := range m.suppressionsOf(adminKey) {
			s.ID = ""
			list = append(list, s)
		}
		return list
	}
	list := withoutIDs(m)
	expectSame(t, "the first row", list[4], suppression{"", "ana@example.org", "bounce", "app", "", source, "2026-03-01T10:00:00.123456Z"})
	expectSame(t, "an origin that is not mailq's", list[1].Email+list[1].Origin+list[1].App, "'=quote@example.orgmanual*")

	export, second := m.admin("GET /suppressions/export.csv", "").showing("\n'+49@").body, dev(t)
	second.importSuppressions(adminKey, export, "topic", "not-for-these").expect(http.StatusOK)
	if again := withoutIDs(second); !slices.Equal(again, list) {
		t.Errorf("got\n%v\nwant\n%v", again, list)
	}
	second.importSuppressions(appKey, export).expect(http.StatusOK).showing(`"rows":5,"added":0,"rejected":3`)
	second.importSuppressions(otherKey, m.call(appKey, "GET /suppressions/export.csv", "").body).expect(http.StatusOK).showing(`"rows":2,"added":2`)
	second.importSuppressions(appKey, workbookOf(t, "cy@example.org"), "topic", "news").expect(http.StatusOK).showing(`"added":1`)
	expectSame(t, "the form's topic", second.suppressionsOf(appKey)[0].Topic, "news")

	m.importSuppressions(adminKey, customerList(300)+"\"open@example.org\n").refused(422, "validation_error", "quote")
	m.importSuppressions(adminKey, "name\nAna\n").refused(422, "validation_error", "no address column")
	for _, c := range [][3]string{
		{"POST /suppressions", `{"email":"nobody"}`, "email:"},
		{"POST /suppressions", `{"email":"a@example.org","topic":"a b"}`, "topic:"},
		{"POST /suppressions", `{"email":"a@example.org","origin":"bounce"}`, "origin"},
		{"POST /suppressions/batch/add", `{"emails":["a@example.org","nobody"]}`, "emails[1]"},
		{"POST /suppressions/batch/add", fields{"emails": slices.Repeat([]string{"a@example.org"}, 101)}.String(), "100"},
		{"POST /suppressions/batch/remove", `{"emails":["ana@example.org"],"ids":["x"]}`, "only one"},
		{"DELETE /suppressions/ana@example.org?origin=bounced", "", "origin"},
		{"DELETE /suppressions/ana@example.org?app=other", "", "unknown parameter"},
	} {
		m.call(adminKey, c[0], c[1]).refused(422, "validation_error", c[2])
	}
	m.call(adminKey, "POST /suppressions/batch/remove", `{"emails":[]}`).refused(422, "missing_required_field", "emails or ids")
	expectSame(t, "the list is unchanged", slices.Equal(withoutIDs(m), list), true)
	m.admin("DELETE /suppressions/ana@example.org?origin=bounce", "")
	expectSame(t, "what is left", parse[suppression](m.admin("GET /suppressions/ana@example.org", "")).Topic, "news")
}

func TestTheSuppressionsPageAddsExplainsSearchesAndLifts(t *testing.T) {
	t.Parallel()
	m := dev(t)
	const path = "/admin/suppressions"
	m.adminForm(path, "email=ana@example.org").expect(422).showing("choose all mail, or name the topic", `value="ana@example.org"`)
	m.adminForm(path, "email=ana@example.org&stops=all&topic=news").expect(422)
	m.adminForm(path, "email=ana@example.org&stops=topic&topic=news&app=app").showing("Mail of the topic “news”", "for app")
	m.adminForm(path, "email=bo@example.org&stops=all").showing("All mail, password resets too", "for every app")
	body, contentType := bulkForm(customerList(60)+"<b>nobody\n", "stops", "all")
	m.call(adminKey, "POST "+path+"/import", body, "Content-Type", contentType).showing("60 added and 1 rejected", "62 suppressions")
	m.adminPage(m.adminPage(path).captures(`rel="next" href="([^"]+)"`)[0], "ana@example.org", "Newer")
	found := m.adminPage(path+"?q=C6", "2 suppressions")
	expectSame(t, "rows of the export", strings.Count(m.adminPage(found.captures(`id="export"[^>]* href="([^"]+)"`)[0]).body, "\n"), 3)

	id := m.waitFor(m.send(plain("bo@example.org")), "suppressed").ID
	m.adminPage("/admin/mail?status=suppressed", "bo@example.org")
	entry := m.adminPage(m.adminPage("/admin/mail/"+id, "The address is on the suppression list").captures(`href="(/admin/suppressions\?[^"]+)"`)[0])
	question := m.adminPage(entry.captures(`href="([^"]+/lift[^"]+)"`)[0], "Lift this suppression?", "bo@example.org")
	m.adminForm(path+"/lift", question.confirmation()).showing("No suppression matches")
	m.waitFor(m.send(plain("bo@example.org")), "sent")
}
