package e2e

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"mailq/internal/testenv/smtptest"
)

// pressFor presses a button of the editor, which may or may not lead to another page.
func (b tab) pressFor(button, text string) {
	b.t.Helper()
	b.eval(fmt.Sprintf(`document.querySelector(%q).click()`, button))
	b.untilItSays(text)
}

func editingInBrowser(b tab) {
	relay := smtptest.Start(b.t, smtptest.Options{})
	m := serve(b.t, relay)
	subjectIn := func(locale string) string {
		return m.email(m.send(withTemplate("app@example.org", "welcome", fields{"name": "Bo", "team": "Red"}, fields{"locale": locale}))).Subject
	}
	b.signIn(m, "/admin/templates?name=welcome")
	b.click("#copy")
	b.fill("alias", "welcome")
	b.fill("subject", "Hi {{{name}}}")
	b.untilItSays("Hi Ada")
	b.until(`document.querySelector("#screen > iframe:only-child")?.name.startsWith("preview-")`)

	message := b.eval(`document.getElementById("html").value`)
	b.fill("html", "<p>One</p>\n<p>{{{first name}}}</p>")
	b.untilItSays("Message, line 2")
	b.pressFor("[data-line]", "")
	b.expect("the faulty line is selected", `(f => f.value.slice(f.selectionStart, f.selectionEnd))(document.activeElement) === "<p>{{{first name}}}</p>"`)
	b.click(`//a[.="All templates"]`)
	b.back()
	b.untilItSays("Message, line 2")
	b.sees("changes that you had not saved")

	b.fill("html", strings.Replace(message, "Thank you", "Many thanks", 1))
	b.fill("new_language", "de")
	b.pressFor("#translate", "Remove this translation")
	b.fill("subject", "Hallo {{{name}}}")
	b.fill("to", "me@example.org")
	b.eval(`(button => { button.click(); button.click() })(document.getElementById("test"))`)
	b.untilItSays("The test is queued")
	m.expectCopies(relay, map[string]int{"me@example.org": 1})
	if mail := readMIME(b.t, relay.Messages()[0].Data); mail.GetHeader("Subject") != "Hallo Ada" ||
		!strings.Contains(mail.Text, "Many thanks") || !strings.Contains(mail.HTML, "<!DOCTYPE") {
		b.t.Errorf("the test is %q: %s", mail.GetHeader("Subject"), mail.HTML)
	}
	b.pressFor("#publish", `takes the place of the template "welcome"`)
	b.pressFor("#agree", "Published. New mail")
	if main, german := subjectIn(""), subjectIn("de-AT"); main != "Hi Bo" || german != "Hallo Bo" {
		b.t.Errorf("the subjects are %q and %q", main, german)
	}

	b.fill("subject", "Hallo {{{team}}}")
	b.until(`!!document.getElementById("variable-team")`)
	m.admin("PATCH /templates/welcome", `{"subject":"Theirs"}`)
	b.pressFor("#publish", "needs the variable team")
	b.sees("admin key saved this template while you were editing")
	b.pressFor("#agree", "Version 3")
	if got := subjectIn("de"); got != "Hallo Red" {
		b.t.Errorf("after publishing, the subject is %q", got)
	}
	b.pressFor(`[value="restore 1"]`, "Rolled back")
	if got := subjectIn("de"); got != "Hallo Bo" {
		b.t.Errorf("after rolling back, the subject is %q", got)
	}
}

func TestTheEditorWorksWithoutItsScriptAndKeepsWhatIsRefused(t *testing.T) {
	t.Parallel()
	const key = "the-key-of-the-shops-editor"
	m := serve(t, smtptest.Start(t, smtptest.Options{}), settings{"OPERATORS": "eve:editor@app:" + key})
	post := func(path string, pairs ...string) response {
		form := url.Values{"document": {"{}"}, "name": {"Note"}, "subject": {"Hi"}, "html": {"<p>Typed {{{who}}}</p>"}, "as_of": {"1"}}
		for i := 0; i < len(pairs); i += 2 {
			form.Set(pairs[i], pairs[i+1])
		}
		return m.call(key, "POST /admin/templates/"+path, form.Encode(), "Content-Type", formType)
	}
	for mention, pairs := range map[string][]string{
		"name is required":   {"do", "save", "name", " "},
		"alias":              {"do", "save", "alias", "a b"},
		"reply_to":           {"do", "save", "reply_to", "a@example.org, nobody"},
		"line 1":             {"do", "publish", "subject", "{{"},
		"512 KB":             {"do", "save", "text", strings.Repeat("x", 600<<10)},
		"short code":         {"do", "translate", "new_language", "German!"},
		"not an email addre": {"do", "test", "to", "nobody"},
	} {
		post("new", pairs...).expect(http.StatusUnprocessableEntity).showing(mention, "<p>Typed {{{who}}}</p>")
	}
	post("new", "do", "save", "app", "other").expect(http.StatusNotFound)
	post("new/preview", "variable", "who", "example.who", "<Ada>").expect(http.StatusOK).showing("<p>Typed <Ada></p>")
	for range 2 {
		post("new", "do", "publish", "alias", "note", "variable", "who", "optional.who", "on", "fallback.who", "you").showing("Version 1")
	}
	if stored := parse[struct{ Data []struct{ App string } }](m.admin("GET /templates", "")).Data; len(stored) != 1 || stored[0].App != "app" {
		t.Errorf("a double click by an app's editor stored %+v", stored)
	}
	if text := *m.email(m.send(withTemplate("ada@example.org", "note", nil))).Text; !strings.Contains(text, "Typed you") {
		t.Errorf("the mail says %q", text)
	}
}
