package admin

import (
	"encoding/json"
	"maps"
	"net/url"
	"strings"
	"time"

	"mailq/internal/bulk"
	"mailq/internal/input"
	"mailq/internal/mail"
	"mailq/internal/mail/template"
)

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
