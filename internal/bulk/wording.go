package bulk

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"mailq/internal/input"
	"mailq/internal/mail"
	"mailq/internal/mail/template"
	"mailq/internal/sheet"
)

// writtenName is the template's name in mail whose body came with the job.
const writtenName = "bulk"

const maxVariables = 1000

// A wording is what a job's mail says, before any row fills it in.
type wording struct {
	email     *mail.Email
	version   *template.Version  // nil if the body is the same for all rows
	defaults  template.Variables // the request's own
	spellings map[string]string  // of the defaults' names, by NameKey
	// templateTitle is empty unless the request names a template.
	templateTitle string
	lines         []line
	fixed         []fieldText // the text that no row fills in
	uses          []string    // the variables of any translation
	required      []string    // those that the request's own locale cannot do without
	numbers       []string    // those that are taken for numbers
}

// A line is the subject or a header of the email, if it has placeholders.
type line struct {
	*template.Template
	value *string
}

// readWording uses the job's own version of its template, or the current one if it has none yet.
func readWording(file instructions, current *template.Set) (w *wording, err error) {
	w = &wording{spellings: map[string]string{}}
	if w.email, err = mail.Decode(file.Email); err != nil {
		return nil, err
	}
	e := w.email
	if e.Template != nil {
		w.defaults = e.Template.Variables
		if e.Template.ID == "" {
			e.Template = nil
		} else {
			w.templateTitle = cmp.Or(current.Title(e.Template.ID), e.Template.ID)
		}
	}
	hasBody := e.HasBody()
	switch {
	case e.Template != nil && hasBody:
		return nil, input.Invalidf("template cannot be combined with html or text")
	case file.Markdown != "" && (hasBody || e.Template != nil):
		return nil, input.Invalidf("markdown cannot be combined with a template, html or text")
	case len(file.Markdown) > maxMarkdown:
		return nil, input.TooLargef("message: it is longer than 64 KB")
	}
	var written template.Written
	if file.Placeholders {
		if written, err = w.readPlaceholders(file.Markdown); err != nil {
			return nil, err
		}
	}
	switch {
	case file.Template != nil:
		w.version, err = template.Compile(file.Template)
	case written.Name != "":
		if w.version, err = current.Write(written); err != nil {
			err = fmt.Errorf("%w; %s", err, howToWriteBraces)
		}
	case e.Template != nil:
		w.version, err = current.Version(e.Template.ID)
	}
	if err == nil && file.Placeholders && e.Template != nil {
		w.noteTemplate()
	}
	if written.Name != "" {
		e.Template, e.HTML, e.Text = &mail.TemplateRef{ID: writtenName, Variables: w.defaults}, "", nil
	}
	if err == nil {
		err = w.listVariables()
	}
	if err != nil {
		return nil, input.Invalidf("%v", err)
	}
	return w, nil
}

// readPlaceholders compiles the lines, and returns the body as a template if it needs to be one.
func (w *wording) readPlaceholders(markdown string) (written template.Written, err error) {
	e := w.email
	w.noteFixed()
	if written.Subject, err = w.addLine("subject", &e.Subject); err != nil {
		return written, err
	}
	for i, header := range e.Headers {
		if _, err := w.addLine(fmt.Sprintf("headers: %.100s", header.Name), &e.Headers[i].Value); err != nil {
			return written, err
		}
	}
	if markdown != "" {
		written.Name = writtenName
		written.HTML, err = w.inLayout(written.Subject, markdown)
		return written, err
	}
	var htmlErr, textErr error
	written.HTML, htmlErr = w.translate("html", e.HTML, asItIs)
	if e.Text != nil {
		written.Text, textErr = w.translate("text", cmp.Or(*e.Text, "\n"), asItIs) // a blank text is not sent
	}
	if strings.Contains(written.HTML, "{{") || strings.Contains(written.Text, "{{") {
		written.Name = writtenName
	}
	return written, cmp.Or(htmlErr, textErr)
}

func asItIs(action string) string { return action }

func (w *wording) addLine(field string, value *string) (source string, err error) {
	if source, err = w.translate(field, *value, asItIs); err != nil || !strings.Contains(source, "{{") {
		return source, err
	}
	compiled, err := template.Line(field, source)
	if err != nil {
		return "", input.Invalidf("%v; %s", err, howToWriteBraces)
	}
	w.lines = append(w.lines, line{compiled, value})
	return source, nil
}

// noteFixed lists the fields that are not filled in.
func (w *wording) noteFixed() {
	e := w.email
	w.fixed = []fieldText{{"from", e.From}, {"reply_to", strings.Join(e.ReplyTo, ",")}, {"cc", strings.Join(e.Cc, ",")}, {"bcc", strings.Join(e.Bcc, ",")}}
	for _, tag := range e.Tags {
		w.fixed = append(w.fixed, fieldText{"tags", tag.Value})
	}
	for _, file := range e.Attachments {
		w.fixed = append(w.fixed, fieldText{"attachments", string(file.Filename)})
	}
	for name, value := range w.defaults {
		w.spellings[sheet.NameKey(name)] = name
		w.fixed = append(w.fixed, fieldText{fmt.Sprintf("the value for %.60s", name), fmt.Sprintf("%q", value)}) // quoted, or a list would look like [name]
	}
}

func (w *wording) listVariables() error {
	var all []*template.Template
	for _, l := range w.lines {
		all, w.required = append(all, l.Template), append(w.required, l.Required()...)
	}
	if w.version != nil {
		found, err := w.version.Find(w.email.Locale)
		if err != nil {
			return err
		}
		w.required = append(w.required, found.Required()...)
		for _, locale := range append([]string{""}, found.Locales...) {
			if translation, err := w.version.Find(locale); err == nil {
				all = append(all, translation)
			}
		}
	}
	for _, t := range all {
		w.uses, w.numbers = append(w.uses, t.Uses()...), append(w.numbers, t.Numbers()...)
	}
	w.uses, w.required = slices.Compact(slices.Sorted(slices.Values(w.uses))), slices.Compact(slices.Sorted(slices.Values(w.required)))
	if len(w.uses) > maxVariables {
		return fmt.Errorf("the message uses more than %d variables", maxVariables)
	}
	return nil
}

// provide takes a variable that mailq fills in itself off the lists.
func (w *wording) provide(variable string) {
	is := func(name string) bool { return name == variable }
	w.uses, w.required = slices.DeleteFunc(w.uses, is), slices.DeleteFunc(w.required, is)
}

func (w *wording) fillLines(variables template.Variables) (err error) {
	if w.lines != nil {
		variables = variables.WithDefaults(w.defaults)
	}
	for _, l := range w.lines {
		var failure error
		*l.value, failure = l.Try(variables)
		err = cmp.Or(err, failure)
	}
	return err
}

// checkColumns refuses a sheet that cannot fill the mail of any row.
func (w *wording) checkColumns(header []string, c columns) error {
	lacking := slices.DeleteFunc(c.unfilled(w.required), func(name string) bool { return w.defaults[name] != nil })
	if len(lacking) == 0 {
		return w.checkFixed(header)
	}
	needs := "the message"
	if w.templateTitle != "" {
		needs = fmt.Sprintf("template %q", w.templateTitle)
	}
	if slices.Contains(lacking, mail.UnsubscribeVariable) {
		return input.Invalidf("topic: %s has an unsubscribe link, which needs a topic such as newsletter", needs)
	}
	return sheet.Choice(input.Invalidf("file: %s needs a column for %.300s, but the columns are %.300q: name one in columns, or, %s",
		needs, strings.Join(lacking, " and for "), strings.Join(header, ", "), howToWriteBraces),
		"Nothing fills in %.300s. Under Fields, choose a column or type a text for it.", strings.Join(lacking, " and "))
}
