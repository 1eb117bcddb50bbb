package e2e

import (
	"errors"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/xuri/excelize/v2"

	"mailq/internal/testenv"
	"mailq/internal/testenv/smtptest"
)

func membersWorkbook(t *testing.T) string {
	book, path := excelize.NewFile(), filepath.Join(t.TempDir(), "Mitglieder.xlsx")
	defer book.Close()
	_, err := book.NewSheet("Genève")
	if err = errors.Join(err, book.SetSheetName("Sheet1", "Zürich"),
		book.SetCellStr("Zürich", "A1", "Mitglieder 2030"),
		book.SetSheetRow("Zürich", "A3", &[]string{"Nachname", "Vorname", "Elektronische Post"}),
		book.SetSheetRow("Zürich", "A4", &[]string{"Müller", "Jürgen", "juergen@example.org"}),
		book.SetSheetRow("Zürich", "A5", &[]string{"Meier", "*Zoë*", "zoe@example.org"}),
		book.SetSheetRow("Zürich", "A6", &[]string{"Keller", "Urs", "keine"}),
		book.SetSheetRow("Genève", "A1", &[]string{"Adresse mail", "Prénom"}),
		book.SetSheetRow("Genève", "A2", &[]string{"anais@example.org", "Anaïs"}),
		book.SetSheetRow("Genève", "A3", &[]string{"zoe@example.org", "Zoé"}),
		book.SaveAs(path),
	); err != nil {
		t.Fatal(err)
	}
	return path
}

func mailingInBrowser(b tab) {
	relay := smtptest.Start(b.t, smtptest.Options{})
	m := serve(b.t, relay, settings{"PUBLIC_URL": publicURL})
	b.open(m.url + "/admin/bulk")
	b.submit("[name=key]", adminKey)
	b.do(chromedp.SetUploadFiles("[name=file]", []string{membersWorkbook(b.t)}))
	b.click("#upload")
	b.sees("Only the people on “Zürich” get the mail", "Jürgen")
	b.follow(chromedp.SendKeys("select[name=sheet]", "A"))
	b.sees("All of them get the mail", "Anaïs")
	b.click("#next")

	b.do(chromedp.SendKeys("[name=subject]", "Party for {{name}}"), chromedp.SendKeys("[name=markdown]", "Dear "),
		chromedp.Click(`//button[.="Vorname"]`), chromedp.KeyEvent(", **do come**."))
	b.click("#next")
	b.sees("is a guess")
	b.eval("history.back()")
	b.until(`document.querySelector("[name=markdown]")?.value === "Dear {{Vorname}}, **do come**." && document.readyState === "complete"`)
	b.click("#next")
	b.click("#next")
	b.submit("[name=topic]", "parties")

	b.sees("3 of 5 rows will get this mail", "2 rows will be left out", "Party for Jürgen", "repeated from row Zürich!5")
	b.click("[rel=next]")
	b.submit("[name=to]", "me@example.org")
	b.sees("The test is on its way", "Party for *Zoë*")
	b.click("#start")
	b.comesToSee("5 of 5 rows finished")

	names := map[string]string{"juergen@example.org": "Jürgen", "zoe@example.org": "*Zoë*", "anais@example.org": "Anaïs", "me@example.org": "*Zoë*"}
	m.drain()
	gotOnceEach(b.t, len(names), relay)
	for _, message := range relay.Messages() {
		name, html, link := names[message.To[0]], readMIME(b.t, message.Data).HTML, strings.Trim(message.Header("List-Unsubscribe"), "<>")
		if message.Subject() != "Party for "+name || !strings.Contains(html, "Dear "+name+", <strong>do come</strong>.") ||
			!strings.HasPrefix(link, publicURL+"/unsubscribe/") || !strings.Contains(html, `href="`+link+`"`) {
			b.t.Errorf("%s got %q with the link %q:\n%s", message.To, message.Subject(), link, html)
		}
	}
}

func TestTheStepsWorkWithoutScriptAndSendOnlyWhatWasShown(t *testing.T) {
	t.Parallel()
	relay := smtptest.Start(t, smtptest.Options{})
	m := serve(t, relay)
	upload := func(file string) response {
		body, contentType := bulkForm(file)
		return m.call(adminKey, "POST /admin/bulk", body, "Content-Type", contentType)
	}
	var path string
	begin := func(file string) response {
		page := upload(file).expect(http.StatusOK)
		path = page.captures(`(/admin/bulk/[\w-]+)/edit`)[0]
		return page
	}
	leave := func(step, to string, pairs ...string) response {
		form := url.Values{"step": {step}, "go": {to}}
		for i := 0; i < len(pairs); i += 2 {
			form.Add(pairs[i], pairs[i+1])
		}
		return m.adminForm(path+"/edit", form.Encode()).expect(http.StatusOK)
	}
	start := func(review response) response {
		return m.adminForm(path+"/start", "seen="+review.captures(`name="seen" value="(\w+)"`)[0])
	}
	upload("\xff\xd8\xff\xe0\x00\x10JFIF").expect(http.StatusUnprocessableEntity).showing("The file is a picture")
	upload("name\nAna\n").expect(http.StatusUnprocessableEntity).showing("No column holds email addresses")

	const list = "Name;Privat;Arbeit;Ort\nJ\xfcrgen;a@example.org;b@example.org;K\xf6ln\nBo;c@example.org;d@example.org;\nCy;e@example.org;none;=1\n"
	begin(list).showing("Jürgen;a@", "Jьrgen;a@", "Cyrillic")
	leave("List", "Message", "address", "Arbeit")
	leave("Message", "Fields", "markdown", "Hi").showing("Enter a subject")
	leave("Message", "Fields", "subject", "Hi", "markdown", "In {Ort}").showing("{Ort} would be mailed as it is", "What should it say?")
	leave("Message", "", "subject", "For {{Name}}", "markdown", "In {{Wohnort}}, ", "insert", "{{Name}}").showing("In {{Wohnort}}, {{Name}}")
	leave("Fields", "Sender").showing("Nothing fills in wohnort")
	leave("Fields", "Sender", "variable", "wohnort", "column:wohnort", "Ort", "text:wohnort", "your town")
	leave("Sender", "Review", "from", "nobody").showing("The sender: ", `value="nobody"`)
	leave("Sender", "Review", "at", "2020-01-01T09:00").showing("has passed")
	stale := leave("Sender", "Review", "from", "old@müller.example").showing("<bdi>old@müller.example")
	review := leave("Sender", "Review").showing("Send 2 emails", "“Ort” is empty in 1 row, where “your town”", "no unsubscribe link")
	m.adminPage(path+"/preview/3", "In your town, Bo")
	m.adminPage(path+"/preview?row=4", "This row gets no mail")
	m.adminPage(path+"/left-out.csv", "Name,Privat,Arbeit,Ort", "4,Cy,e@example.org,none,'=1")
	start(stale).showing("Nothing is sent yet")
	m.expectListed(adminKey, "/emails")
	start(review)
	start(review)
	testenv.Eventually(t, "the page to show the end", func() bool { return strings.Contains(m.adminPage(path).body, "3 of 3 rows finished") })
	m.expectCopies(relay, map[string]int{"b@example.org": 1, "d@example.org": 1})

	begin(list)
	leave("List", "Message", "address", "Arbeit")
	leave("Message", "Fields", "subject", "For {{Name}}", "markdown", "In {{Wohnort}}, {{Name}}")
	question := start(leave("Fields", "Review", "variable", "wohnort", "blank:wohnort", "on").showing("has sent 2 emails")).showing("to this list again?")
	m.adminPage("/admin/bulk", "Not sent yet")
	m.adminForm(path+"/start", question.confirmation())
	testenv.Eventually(t, "the second round", func() bool { return len(relay.Messages()) == 4 })

	begin(list)
	m.adminForm(path+"/discard", "")
	m.call(adminKey, "POST "+path+"/start", "").expect(http.StatusNotFound)
}
