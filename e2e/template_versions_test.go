package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"mailq/internal/testenv/smtptest"
	"mailq/internal/testenv/storetest"
)

func priceTemplates(t *testing.T) (folder string) {
	folder = t.TempDir()
	saveFiles(t, folder, map[string]string{
		"price/subject.txt": "Price 10", "price/body.txt": `You owe 10, {{template "who" .}}`, "_partials/who.txt": "dear {{.first_name}}",
		"price/de/body.txt": `Macht 10, {{template "who" .}}`,
	})
	return folder
}

func raisePrice(t *testing.T, folder string) {
	saveFiles(t, folder, map[string]string{
		"price/subject.txt": "Price 99", "price/body.txt": `You owe 99 by {{.due}}, {{template "who" .}}`, "_partials/who.txt": "you",
		"price/de/body.txt": "Macht 99",
	})
}

func priceMail(to string, with ...fields) string {
	template := fields{"id": "price", "variables": fields{"first_name": "Ada", "due": "May"}}
	return plain(to, append([]fields{{"subject": nil, "text": nil, "template": template}}, with...)...)
}

func expectSent(t *testing.T, sent smtptest.Message, subject, text string) {
	t.Helper()
	mail := readMIME(t, sent.Data)
	if got := mail.GetHeader("Subject"); got != subject {
		t.Errorf("%s got the subject %q, want %q", sent.To[0], got, subject)
	}
	expectBodies(t, mail, text, "")
}

// expectShown checks the API, the admin page and the .eml.
func (m *mailq) expectShown(id, text string) {
	m.t.Helper()
	if got := m.email(id).Text; got == nil || *got != text {
		m.t.Errorf("the API shows %s, want %q", m.admin("GET /emails/"+id, "").body, text)
	}
	m.adminPage("/admin/mail/"+id, text)
	expectBodies(m.t, readMIME(m.t, []byte(m.admin("GET /admin/mail/"+id+"/eml", "").body)), text, "")
}

func TestMailGoesOutAndIsShownAsAcceptedAfterItsTemplateIsEditedOrRemoved(t *testing.T) {
	t.Parallel()
	storetest.Databases(t, func(t *testing.T, database string) {
		const accepted = "You owe 10, dear Ada"
		folder, relay, later := priceTemplates(t), smtptest.Start(t, smtptest.Options{}), fields{"scheduled_at": "in 1 day"}
		m := serve(t, relay, settings{"DATABASE": database, "TEMPLATES": folder})
		sent := m.waitFor(m.send(priceMail("sent@example.org")), "sent").ID
		noDueDate := fields{"template": fields{"id": "price", "variables": fields{"first_name": "Ada"}}}
		edited, removed := m.send(priceMail("edited@example.org", later, noDueDate)), m.send(priceMail("removed@example.org", later, fields{"locale": "de-AT"}))

		raisePrice(t, folder)
		m.hangUp("reloaded templates")
		m.expectShown(sent, accepted)
		m.sendNow(edited)
		expectSent(t, relay.Wait(2)[1], "Price 10", accepted)
		m.send(priceMail("new@example.org"))
		expectSent(t, relay.Wait(3)[2], "Price 99", "You owe 99 by May, you")

		m.stop()
		must(t, os.RemoveAll(filepath.Join(folder, "price")))
		m.start().sendNow(removed)
		expectSent(t, relay.Wait(4)[3], "Price 10", "Macht 10, dear Ada")
		m.expectShown(removed, "Macht 10, dear Ada")
		m.expectShown(edited, accepted)
	})
}

func TestANodeWithoutTheTemplateSendsAndShowsAnothersMail(t *testing.T) {
	t.Parallel()
	database, relay := settings{"DATABASE": storetest.Postgres(t)}, smtptest.Start(t, smtptest.Options{})
	accepting, bare := serve(t, relay, database, settings{"TEMPLATES": priceTemplates(t)}), serve(t, relay, database)
	id := accepting.send(priceMail("ada@example.org", fields{"scheduled_at": "in 1 day"}))
	bare.expectShown(id, "You owe 10, dear Ada")
	accepting.stop()
	bare.sendNow(id)
	expectSent(t, relay.Wait(1)[0], "Price 10", "You owe 10, dear Ada")
}

func TestABulkJobKeepsTheTemplateOfItsUpload(t *testing.T) {
	t.Parallel()
	storetest.Databases(t, func(t *testing.T, database string) {
		folder, relay := priceTemplates(t), smtptest.Start(t, smtptest.Options{})
		m := serve(t, relay, settings{"DATABASE": database, "TEMPLATES": folder, "QUEUE_LIMIT": "2"})
		m.admin("POST /queue/pause", "")
		upload := func(file string) string {
			return m.acceptBulk(file, `{"template": {"id": "price"}}`)
		}
		running, waiting := upload(customerList(5)), upload("email,first name,locale\nd@example.org,D,de\n")
		m.expectBulk(running, bulkJob{Status: "running", Rows: 5, Queued: 1})
		m.stop()
		raisePrice(t, folder)
		m.start().admin("POST /queue/resume", "")
		m.expectBulk(waiting, bulkJob{Status: "done", Rows: 1, Queued: 1, Sent: 1})
		for i, want := range []string{"You owe 10, dear C1", "You owe 10, dear C2", "You owe 10, dear C3", "You owe 10, dear C4", "You owe 10, dear C5", "Macht 10, dear D"} {
			expectSent(t, relay.Wait(6)[i], "Price 10", want)
		}
	})
}
