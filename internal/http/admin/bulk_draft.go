package admin

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"mailq/internal/bulk"
	"mailq/internal/http/bulkfiles"
	"mailq/internal/input"
	"mailq/internal/mail"
	"mailq/internal/mail/template"
	"mailq/internal/queue"
	"mailq/internal/sheet"
)

// uploadList makes a draft of a file. Nothing is sent until its last step is confirmed.
func (s *site) uploadList(c echo.Context) error {
	app := ""
	id, err := func() (queue.ID, error) {
		form, err := bulkfiles.ReadForm(c.Response().Writer, c.Request(), "app")
		if err != nil {
			return 0, err
		}
		defer form.Close()
		app = form.Value("app")
		if form.Caller, err = s.Apps.ActFor(c.Request().Context(), callerOf(c), app); err != nil {
			return 0, err
		}
		form.Email = typed{}.email()
		return s.Bulk.NewDraft(c.Request().Context(), form.Upload, nil)
	}()
	if isFault(err) {
		return s.showBulkJobs(c, app, &refusal{describe(err).Status, plainly(err)})
	} else if err != nil {
		return err
	}
	return c.Redirect(http.StatusSeeOther, stepPath(id, listStep))
}

// withDraft leads to the job's own page once it has been started.
func (s *site) withDraft(handle func(echo.Context, bulk.Draft) error) echo.HandlerFunc {
	return func(c echo.Context) error {
		ctx := c.Request().Context()
		caller, id, err := s.bulkCaller(c)
		if err != nil {
			return err
		}
		for {
			d, err := s.Bulk.Draft(ctx, caller, id)
			if errors.Is(err, queue.ErrNotFound) {
				if _, err := s.Bulk.Get(ctx, caller, id); err == nil {
					return ending{bulkPath(id), warning("This list has been sent already.")}.follow(c)
				}
			}
			if err != nil {
				return err
			}
			if err = handle(c, d); !errors.Is(err, bulk.ErrChanged) {
				return err
			}
			if caller, _, err = s.bulkCaller(c); err != nil { // the change may have been of its app
				return err
			}
		}
	}
}

// typed is what the forms of a draft held, by the names of their fields. Those of a variable end in its name.
type typed map[string]string

const columnField, textField, blankField = "column:", "text:", "blank:"

func (t typed) take(form url.Values, names ...string) {
	for _, name := range names {
		t[name] = strings.TrimSpace(form.Get(name))
	}
}

func (t typed) takeFields(form url.Values) {
	for _, variable := range form["variable"] {
		t.take(form, columnField+variable, textField+variable, blankField+variable)
	}
	t.take(form, "decimal")
}

func (t typed) forgetColumns() {
	maps.DeleteFunc(t, func(name, _ string) bool { return strings.HasPrefix(name, columnField) })
}

func (t typed) applyTo(o *bulk.Options) {
	o.Email, o.Decimal, o.Markdown, o.Columns = t.email(), t["decimal"], "", map[string]string{}
	if t["template"] == "" {
		o.Markdown = t["markdown"]
	}
	for name, heading := range t {
		if variable, ok := strings.CutPrefix(name, columnField); ok {
			o.Columns[variable] = heading
		}
	}
}

func (t typed) email() []byte {
	e := mail.Email{From: t["from"], Subject: t["subject"], Topic: t["topic"], Template: &mail.TemplateRef{ID: t["template"], Variables: template.Variables{}}}
	if t["reply_to"] != "" {
		e.ReplyTo = mail.Addresses{t["reply_to"]}
	}
	for name, text := range t {
		if variable, ok := strings.CutPrefix(name, textField); ok && (text != "" || t[blankField+variable] != "") {
			e.Template.Variables[variable] = text
		}
	}
	if at, err := t.sendTime(); err == nil && !at.IsZero() {
		e.ScheduledAt = at.Format(time.RFC3339)
	}
	encoded, _ := json.Marshal(e) // plain data, so it cannot fail
	return encoded
}

// sendTime is zero for mail that goes at once.
func (t typed) sendTime() (time.Time, error) {
	if t["at"] == "" {
		return time.Time{}, nil
	}
	zone, err := time.LoadLocation(t["zone"])
	if err != nil {
		return time.Time{}, input.Invalidf("%s is not a time zone such as Europe/Berlin or America/New_York", input.Excerpt(t["zone"]))
	}
	at, err := time.ParseInLocation("2006-01-02T15:04", strings.Replace(t["at"], " ", "T", 1), zone)
	if err != nil {
		return at, input.Invalidf("%s is not a time such as 2030-01-31 09:00", input.Excerpt(t["at"]))
	}
	return at, nil
}

// isFault tells what a person can mend from what is mailq's trouble.
func isFault(err error) bool {
	return errors.As(err, new(*input.Error)) || errors.As(err, new(*refusal))
}

var (
	fieldPrefix = regexp.MustCompile(`^(email: )?(file: |sheet: |topic: )?`)
	plainWords  = strings.NewReplacer(
		"from is required, since MAILQ_FROM is not set", "enter the sender's address", "file is required, as an upload with a file name", "choose a file",
		"from: ", "the sender: ", "reply_to[0]: ", "the address for replies: ", "reply_to: ", "the address for replies: ",
		"scheduled_at: ", "the time: ", "message: ", "in the message, ", "subject: ", "in the subject, ", "subject is required", "enter a subject")
)

// plainly words a fault for somebody who has never seen the API.
func plainly(err error) string {
	if choice, ok := errors.AsType[*sheet.ChoiceError](err); ok {
		return choice.Plain
	}
	text := plainWords.Replace(fieldPrefix.ReplaceAllString(err.Error(), ""))
	if rest, ok := strings.CutPrefix(text, "it "); ok {
		text = "the file " + rest
	}
	return strings.TrimSuffix(capitalized(cmp.Or(text, "?")), ".") + "."
}

func (t typed) checkMessage() error {
	switch {
	case t["template"] != "":
		return nil
	case strings.TrimSpace(t["markdown"]) == "":
		return input.Invalidf("write a message, or choose a template")
	case t["subject"] == "":
		return input.Invalidf("enter a subject")
	}
	return nil
}

func (t typed) checkTime(now time.Time) error {
	at, err := t.sendTime()
	if err == nil && !at.IsZero() && at.Before(now) {
		return input.Invalidf("the time that you chose has passed: choose a later one, or clear it to send at once")
	}
	return err
}
