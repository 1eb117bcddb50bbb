// Package template loads templates from folders, and fills them with variables.
package template

import (
	"slices"
	"strings"
	"unicode"

	"mailq/internal/mail/plaintext"
)

const maxRenderedBytes = 30 << 20

// Template is one template in one language. It is safe for concurrent use.
type Template struct {
	Name      string
	Priority  string    // high, normal, low or empty
	ExpiresIn string    // as an email's expires_in, or empty
	From      string    // for an email that has none, or empty
	ReplyTo   []string  // likewise
	Locales   []string  // its translations, named as their folders are
	Example   Variables // for previews
	Source    Source    // of this translation alone

	defaults            Variables
	uses                []string // top-level variables, sorted
	subject, html, text *part
}

// Rendered is a filled-in template. HTML is empty if the template has only a text body.
type Rendered struct {
	Subject, HTML, Text string
}

// Uses lists the top-level variables that the template uses, optional ones included.
func (t *Template) Uses() []string { return slices.Clone(t.uses) }

// Required lists the top-level variables that the template uses and has no default for.
func (t *Template) Required() []string {
	return slices.DeleteFunc(t.Uses(), func(name string) bool {
		_, optional := t.defaults[name]
		return optional
	})
}

// Try proves that Render would succeed, without building the bodies.
func (t *Template) Try(v Variables) (subject string, err error) {
	rendered, err := t.execute(v, false)
	return rendered.Subject, err
}

// Render fills in the template. Without a body.txt, Text is made from the HTML.
func (t *Template) Render(v Variables) (Rendered, error) {
	rendered, err := t.execute(v, true)
	if t.text == nil {
		rendered.Text = plaintext.FromHTML(rendered.HTML)
	}
	if strings.TrimSpace(rendered.Text) == "" {
		rendered.Text = "" // the file's last newline is no message
	}
	return rendered, err
}

func (t *Template) execute(v Variables, keepBodies bool) (r Rendered, err error) {
	v = v.WithDefaults(t.defaults)
	out := &output{room: maxRenderedBytes}
	if r.Subject, err = t.subject.render(out, v, true); err != nil {
		return Rendered{}, t.explain(err, v)
	}
	if r.HTML, err = t.html.render(out, v, keepBodies); err != nil {
		return Rendered{}, t.explain(err, v)
	}
	if r.Text, err = t.text.render(out, v, keepBodies); err != nil {
		return Rendered{}, t.explain(err, v)
	}
	r.Subject = subjectOnOneLine(r.Subject)
	return r, nil
}

func subjectOnOneLine(subject string) string {
	breaks := func(r rune) bool { return unicode.IsControl(r) || r == '\u2028' || r == '\u2029' }
	subject = strings.TrimSpace(subject)
	if !strings.ContainsFunc(subject, breaks) {
		return subject
	}
	return strings.Join(strings.FieldsFunc(subject, func(r rune) bool { return r == ' ' || breaks(r) }), " ")
}
