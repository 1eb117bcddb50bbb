package e2e

import (
	"net/http"
	"slices"
	"strings"
	"testing"
)

func TestTheAuditTrailSaysWhoDidWhatAndHoldsNoErasedAddress(t *testing.T) {
	t.Parallel()
	const person, personsKey = "erased@example.org", "an-operators-own-key"
	m := dev(t, settings{"OPERATORS": person + ":admin:" + personsKey})
	failed, later := m.send(plain("reject@example.org")), m.send(plain(person, fields{"scheduled_at": "in 1 hour"}))
	m.waitFor(failed, "failed")
	m.call(appKey, "PATCH /emails/"+later, `{"scheduled_at":"in 2 hours"}`).expect(http.StatusOK) // an app's own work
	m.call(adminKey, "POST /apps", `{"name":"app"}`).expect(422)                                  // changes nothing
	m.signIn("")
	m.call(personsKey, "PATCH /apps/app", `{"mode":"test","allow_to":["`+person+`","kept@example.org"]}`).expect(http.StatusOK)
	key := parse[struct{ Token string }](m.call(adminKey, "POST /api-keys", `{"name":"for `+person+`"}`, "X-Mailq-App", "app"))
	m.giveDomain("app", "xn--bcher-kva.example")
	m.adminForm("/admin/pause", "")
	m.admin("POST /emails/"+later+"/cancel", "")
	m.admin("GET /admin/failed/export.csv?q="+person, "")
	m.admin("POST /dead-letters/delete", `{"all":true}`)
	m.erase(person)

	var got []string
	for _, entry := range slices.Backward(parse[struct {
		Data []struct{ Actor, Action, Target string }
	}](m.admin("GET /audit", "")).Data) {
		got = append(got, strings.TrimSpace(entry.Actor+": "+entry.Action+" "+entry.Target))
	}
	want := []string{
		"admin key: session.start", "[erased]: app.update app mode=test allow_to=(2)", "admin key: key.create " + key.Token[:7] + "… of app",
		"admin key: domain.create xn--bcher-kva.example of app", "admin key: queue.pause", "admin key: email.cancel " + later + " of app",
		"admin key: export", "admin key: dead-letters.delete 1 message", "admin key: address.erase 1 message",
	}
	if !slices.EqualFunc(got, want, strings.HasPrefix) {
		t.Errorf("the trail is\n%s", strings.Join(got, "\n"))
	}
	m.adminPage("/admin/audit", "domain.create", "bücher.example of app")
	m.admin("GET /apps/app", "").showing(`"allow_to":["kept@example.org"]`)
	if places := m.placesOf(person); len(places) > 0 {
		t.Errorf("the address is still in %v", places)
	}
}
