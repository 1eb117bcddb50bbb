package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/labstack/echo/v4"

	"mailq/internal/http/admin"
	"mailq/internal/http/backend"
	"mailq/internal/testenv"
	"mailq/internal/testenv/smtptest"
)

func TestTheTableOfRightsHasEveryRoute(t *testing.T) {
	document, err := openapi3.NewLoader().LoadFromFile("../internal/http/openapi.yaml") // another test checks it against the API's routes
	must(t, err)
	var routed, listed []string
	for path, item := range document.Paths.Map() {
		for method := range item.Operations() {
			routed = append(routed, method+" "+strings.NewReplacer("{", ":", "}", "").Replace(path))
		}
	}
	pages := echo.New()
	admin.Mount(pages, backend.Services{})
	for _, route := range pages.Routes() {
		if route.Method != echo.RouteNotFound {
			routed = append(routed, route.Method+" "+route.Path)
		}
	}
	for _, r := range rights {
		listed = append(listed, r.routes...)
	}
	for _, route := range slices.Concat(routed, listed) {
		if slices.Contains(routed, route) != slices.Contains(listed, route) {
			t.Errorf("%s is only routed, or only in the table", route)
		}
	}
}

// A holder is one kind of key.
type holder struct {
	kind, key string
	headers   []string
}

const secret = "confidential" // in all that the app "other" has

// setUpOther gives the app "other" one of each thing that a route can name, and returns their ids.
func (m *mailq) setUpOther() map[string]string {
	hook := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	m.t.Cleanup(hook.Close)
	create := func(route, body string, headers ...string) string {
		answer := m.call(adminKey, route, body, append(headers, "X-Mailq-App", "other")...)
		if answer.status >= http.StatusMultipleChoices {
			m.t.Fatalf("%s: %s", route, answer.body)
		}
		return parse[email](answer).ID
	}
	content := fields{"from": "a@" + secret + ".example", "subject": secret, "html": secret, "attachments": []fields{{"filename": secret, "content": "AA=="}}}
	later := fields{"scheduled_at": "in 1 day"}
	list := "email\n" + secret + "@example.org\n" + secret + "\n"
	job, jobType := bulkForm(list, "email", plain("", content, later, fields{"to": nil}))
	staged, stagedType := bulkForm(list, "app", "other")
	ids := map[string]string{
		"domain":    create("POST /domains", `{"name":"`+secret+`.example"}`),
		"key":       create("POST /api-keys", `{"name":"`+secret+`"}`),
		"mail":      create("POST /emails", plain("gone-"+secret+"@example.org", content)),
		"scheduled": create("POST /emails", plain(secret+"@example.org", content, later)),
		"bulk":      create("POST /bulk", job, "Content-Type", jobType),
		"staged":    m.call(adminKey, "POST /admin/bulk", staged, "Content-Type", stagedType).captures(`/admin/bulk/([\w-]+)/edit`)[0],
	}
	ids["template"] = create("POST /templates", fields{"name": secret, "alias": secret, "html": secret}.String())
	create("POST /templates/"+secret+"/publish", "")
	m.waitFor(ids["mail"], "failed")
	m.admin("PATCH /apps/other", `{"mode":"test"}`)
	ids["test mail"] = m.waitFor(create("POST /emails", plain(secret+"@example.org", content)), "sent").ID
	ids["suppression"] = create("POST /suppressions", `{"email":"left-`+secret+`@example.org"}`)
	ids["webhook"] = create("POST /webhooks", fields{"endpoint": hook.URL + "/" + secret, "events": []string{"email.failed"}}.String())
	testenv.Eventually(m.t, "the job to end", func() bool { return parse[bulkJob](m.admin("GET /bulk/"+ids["bulk"], "")).Status == "done" })
	return ids
}

func (m *mailq) stateOfOther(ids map[string]string) (state string) {
	for _, path := range []string{"/emails", "/apps/other", "/api-keys", "/domains", "/templates", "/webhooks/" + ids["webhook"], "/inbox", "/suppressions", "/bulk/" + ids["bulk"]} {
		state += m.call(adminKey, "GET "+path, "", "X-Mailq-App", "other").expect(http.StatusOK).body
	}
	m.adminPage("/admin/bulk/"+ids["staged"]+"/preview", "Nothing is sent yet")
	return state
}

// requestsFor are the ways to ask a route for the thing with an id: in its path, as a filter, and as a choice.
func requestsFor(route, id string) (requests [][2]string) {
	route = regexp.MustCompile(`:\w+`).ReplaceAllString(strings.NewReplacer(":id", id, ":name", "other").Replace(route), "0")
	form := url.Values{"count": {"99"}, "as_of": {fmt.Sprint(time.Now().Add(time.Hour).UnixMicro())}}.Encode()
	switch {
	case strings.HasPrefix(route, "GET"):
		return [][2]string{{route}, {route + "?app=other"}, {route + "?q=" + secret[1:]}, {route + "?all=1&app=other"}, {route + "?id=" + id}, {route + "?email_id=" + id}}
	case strings.Contains(route, " /admin"):
		return [][2]string{{route, form + "&all=1"}, {route, form + "&all=1&app=other&template=welcome"}, {route, form + "&id=" + id}}
	}
	for _, body := range []string{``, `{"all":true}`, `{"all":true,"app":"other"}`, `{"ids":["` + id + `"]}`, `{"paused":true}`, `{"scheduled_at":"in 1 min"}`, `{"name":"x"}`} {
		requests = append(requests, [2]string{route, body})
	}
	return requests
}

func TestEveryRouteTakesTheKeysThatItShouldAndShowsNoAppAnothers(t *testing.T) {
	t.Parallel()
	holders := []holder{{kind: "nobody"}, {kind: "wrong", key: "wrong"}, {kind: "metrics", key: "metrics-key-for-the-tests"}, {kind: "sender", key: appKey}}
	var entries []string
	for _, role := range []string{"support@app", "editor@app", "support", "editor", "admin"} {
		holders, entries = append(holders, holder{kind: role, key: "the-own-key-of-" + role}), append(entries, "the "+role+":"+role+":the-own-key-of-"+role)
	}
	holders = append(holders, holder{"admin-for-app", adminKey, []string{"X-Mailq-App", "app"}}, holder{kind: "admin-key", key: adminKey})
	relay := smtptest.Start(t, smtptest.Options{Script: refusingByPrefix(map[string]string{"gone": noSuchUser})})
	m := serve(t, relay, settings{"METRICS_KEY": "metrics-key-for-the-tests", "OPERATORS": strings.Join(entries, ",")})
	ids := m.setUpOther()
	before, clients := m.stateOfOther(ids), 0
	try := func(h holder, route, body string) response {
		clients++ // each from an address of its own, which the brake lets by
		return m.call(h.key, route, body, append(h.headers, "Content-Type", formType, "X-Forwarded-For", fmt.Sprintf("10.0.%d.%d", clients/256, clients%256))...)
	}
	each := func(visit func(r right, route string, h holder, allowed bool)) {
		for _, r := range rights {
			for _, route := range r.routes {
				for _, h := range holders {
					if ignoresHeader := strings.Contains(route, " /admin") && h.headers != nil; r.who != anyone && !ignoresHeader {
						visit(r, route, h, strings.Contains(r.who, " "+h.kind+" "))
					}
				}
			}
		}
	}
	isRefusal := func(answer response) bool {
		return answer.status == http.StatusUnauthorized || answer.status == http.StatusForbidden
	}

	each(func(r right, route string, h holder, allowed bool) {
		requests := requestsFor(route, ids[r.of])
		if isScoped := h.kind == "sender" || strings.HasSuffix(h.kind, "app"); allowed && !isScoped {
			return
		} else if !allowed {
			requests = requests[:1]
		}
		for _, request := range requests {
			answer := try(h, request[0], request[1])
			if strings.Contains(answer.body, secret) {
				t.Errorf("%s shows %s another app's: %.300s", request, h.kind, answer.body)
			}
			if refused := isRefusal(answer) || r.who == noKey && answer.status == http.StatusNotFound; !allowed && !refused ||
				allowed && (answer.status >= 500 || strings.Contains(route, "/:") && answer.status < 400) {
				t.Errorf("%s answers %s with %d: %.300s", request, h.kind, answer.status, answer.body)
			}
		}
	})
	if after := m.stateOfOther(ids); after != before {
		t.Errorf("the other app was changed from\n%s\nto\n%s", before, after)
	}
	for _, role := range []string{"support", "editor"} {
		for _, path := range []string{"/emails/", "/admin/mail/"} {
			own := m.send(plain("ada@example.org", fields{"text": "Code 123456"}))
			if answer := m.call("the-own-key-of-"+role, "GET "+path+own, "").expect(http.StatusOK); strings.Contains(answer.body, "Code 123456") {
				t.Errorf("%s shows %s a body", path, role)
			}
		}
	}
	each(func(r right, route string, h holder, allowed bool) {
		if request := requestsFor(route, ids[r.of])[0]; allowed {
			if answer := try(h, request[0], request[1]); isRefusal(answer) && !strings.Contains(answer.body, "may not send from") {
				t.Errorf("%s refuses %s: %.300s", request, h.kind, answer.body)
			}
		}
	})
}
