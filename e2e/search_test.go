package e2e

import (
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"mailq/internal/testenv/smtptest"
	"mailq/internal/testenv/storetest"
)

func (m *mailq) expectFound(query string, want ...string) {
	m.t.Helper()
	var ids []string
	for _, found := range parse[emailList](m.admin("GET "+query, "")).Data {
		ids = append(ids, found.ID)
	}
	if !sameSet(ids, want) {
		m.t.Errorf("%s finds %v, want %v", query, ids, want)
	}
}

func TestSearchAndFiltersFindTheMailAndNoOther(t *testing.T) {
	t.Parallel()
	storetest.Databases(t, func(t *testing.T, database string) {
		relay := smtptest.Start(t, smtptest.Options{Script: func(step smtptest.Step) smtptest.Reply {
			if step.Stage == smtptest.Dot && step.Data.Subject() == "Invoice 100%" {
				return smtptest.Reply{Line: "250 2.0.0 Ok: queued as 4Zx9QbK1"}
			}
			return refusingByPrefix(repliesByPrefix)(step)
		}})
		m := serve(t, relay, bulkTemplates(t), settings{"DATABASE": database})
		ada := m.send(plain("Ada Lovelace <ada@example.org>", fields{
			"from": "Émile & Co <billing@shop.example>", "subject": "Invoice 100%", "tags": []fields{{"name": "kind", "value": "invoice"}},
		}))
		nada := m.sendAs(otherKey, plain("nada@example.org", fields{
			"reply_to": "Help <billing@shop.example>", "tags": []fields{{"name": "kind", "value": "invoice_copy"}},
			"headers": fields{"Message-ID": "<Order-7@Shop.example>"},
		}))
		idn := m.sendAs(adminKey, plain("gone@müller.de", fields{"from": "billing@shop.example"}))
		between := m.admin("GET /emails/"+idn, "").captures(`"created_at":"([^"]+)"`)[0]
		job := m.startBulk(customerList(1))
		m.awaitBulk(job, func(j bulkJob) bool { return j.Sent == 1 })
		m.drain()
		row := parse[emailList](m.admin("GET /emails?limit=1", "")).Data[0].ID

		for typed, want := range map[string][]string{
			"müller.de": {idn}, "MÜLLER": {idn}, "gone@müller.de.": {idn}, "gone@mül": {idn}, "üller.d": {idn},
			"'ada@example.org'":                 {ada},
			"mailto:ada@example.org?subject=Hi": {ada}, "ada@example.org.": {ada}, "ada @example. org": {ada}, "\u200b<ADA@example.org>,": {ada},
			"nada@exa": {nada}, "ada lovelace": {ada}, "émile & co": {ada}, "100%": {ada}, "1%0": nil, "Ada_Lovelace": nil,
			m.email(ada).MessageID: {ada}, strings.Trim(m.email(ada).MessageID, "<>"): {ada}, "Order-7@Shop.example": {nada},
			"4Zx9QbK1": {ada}, " " + nada + ".": {nada},
			// These are in the stored JSON of every mail.
			"null": nil, "reply_to": nil, "u003c": nil, "subject": nil, time.Now().UTC().Format(time.DateOnly): nil, "\x00": nil,
		} {
			m.visit("/admin/mail?q=" + url.QueryEscape(typed)).lists(want...)
			m.expectFound("/emails?q="+url.QueryEscape(typed), want...)
		}
		m.visit("/admin/mail?q=müller.de").says("gone@müller.de").saysNot("xn--")
		// A page also takes a whole address that got no mail as a part of others.
		m.visit("/admin/mail?q=da@example.org").lists(ada, nada).says("No mail is addressed to da@example.org")
		m.visit("/admin/mail?q=billing@shop.example").lists(ada, nada, idn)
		m.visit("/admin/mail?q=ada@example.org").follow("longer addresses").lists(ada, nada)

		for query, want := range map[string][]string{
			"q=da@example.org": nil, "app=app": {ada, row}, "app=other": {nada}, "app=": {idn}, "app=nobody": nil, "bulk=" + job: {row},
			"from=BILLING@shop.example": {ada, idn}, "from=shop.example": {ada, idn}, "from=ling@shop.example": nil, "from=hop.example": nil,
			"tag=kind:invoice": {ada}, "tag=kind": {ada, nada}, "tag=kind:": nil, "tag=invoice": nil,
			"since=" + between: {idn, row}, "until=" + between: {ada, nada}, "since=2020-01-01&until=9999-12-31": {ada, nada, idn, row},
			"until=0001-01-01": nil, "since=9999-12-31": nil, "app=app&from=shop.example&q=invoice&until=" + between: {ada},
		} {
			m.expectFound("/emails?"+query, want...)
		}
		m.visit("/admin/mail?app=other").lists(nada)
		m.visit("/admin/failed?app=:admin").lists(idn).says("admin key")
		m.visit("/admin/mail?bulk=" + job).lists(row)
		m.admin("GET /emails/"+nada, "").showing(`"app":"other"`)
		if found := parse[emailList](m.call(appKey, "GET /emails?app=other", "")); len(found.Data) > 0 {
			t.Errorf("one app finds another's mail: %+v", found)
		}

		for _, bad := range []string{"bulk=7", "from=@", "tag=:x", "since=yesterday", "until=2030-01-31T09:00:00", "q=" + strings.Repeat("x", 999)} {
			name, _, _ := strings.Cut(bad, "=")
			m.call(adminKey, "GET /emails?"+bad, "").expect(http.StatusUnprocessableEntity).showing(name + ": ")
			m.call(adminKey, "POST /dead-letters/delete?"+bad, `{"all":true}`).expect(http.StatusUnprocessableEntity)
		}
		m.call(adminKey, "POST /dead-letters/delete?app=app", `{"all":true,"app":""}`).expect(http.StatusUnprocessableEntity)
		m.call(adminKey, "POST /dead-letters/delete", `{"ids":["`+idn+`"],"tag":"a:b"}`).expect(http.StatusUnprocessableEntity)
		m.expectFound("/dead-letters?from=shop.example&since="+between, idn)
		for _, filter := range []string{`"app":"app"`, `"bulk":"` + job + `"`, `"from":"example.com"`, `"tag":"kind"`, `"until":"2020-01-01"`} {
			m.admin("POST /dead-letters/retry", `{"all":true,`+filter+`}`).showing(`"count":0`)
		}
		m.admin("POST /dead-letters/delete", `{"all":true,"app":""}`).showing(`"count":1`)
	})
}
