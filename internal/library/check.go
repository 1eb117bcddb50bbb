package library

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/google/uuid"

	"mailq/internal/input"
	"mailq/internal/mail"
	"mailq/internal/mail/template"
)

const (
	maxSize         = 512 << 10 // of one version, with its translations
	maxVariables    = 200       // that are declared or have a fallback
	maxName         = 200
	maxTranslations = 50
	maxReplyTo      = 50
	maxPerApp       = 500
	maxPublished    = 256 << 20 // of the whole server, since every node holds it in memory
)

// namePattern fits an alias, and an id.
var namePattern = regexp.MustCompile(`^[A-Za-z0-9][\w.-]{0,99}$`)

// check tidies a template, and refuses what even a draft may not be.
func (t *Template) check() (err error) {
	if t.Name, err = input.Name(t.Name, maxName); err != nil {
		return err
	}
	t.Alias, t.From = strings.TrimSpace(t.Alias), strings.TrimSpace(t.From)
	switch {
	case t.Alias != "" && !namePattern.MatchString(t.Alias):
		return input.Invalidf("alias: %s is not a word such as order-shipped: use up to 100 of a to z, digits, dots, hyphens and underscores", input.Excerpt(t.Alias))
	case uuid.Validate(t.Alias) == nil:
		return input.Invalidf("alias: it must not look like an id")
	case len(t.ReplyTo) > maxReplyTo:
		return input.TooMany("reply_to", maxReplyTo)
	}
	for i, address := range append([]string{t.From}, t.ReplyTo...) {
		field := "reply_to"
		if i == 0 {
			field = "from"
		}
		if strings.Contains(address, "{{") {
			return input.Invalidf("%s: an address cannot hold a variable", field)
		} else if _, err := mail.ParseAddress(address); err != nil && (i > 0 || address != "") {
			return input.Invalidf("%s: %v", field, err)
		}
	}
	return checkSize(t.Document)
}

func checkSize(d template.Document) error {
	switch {
	case len(d.Translations) > maxTranslations:
		return input.TooMany("translations", maxTranslations)
	case max(len(d.Declared), len(d.Defaults)) > maxVariables:
		return input.TooMany("variables", maxVariables)
	case len(encode(d)) > maxSize:
		return input.TooLargef("the template is over %d KB with its translations: link to its pictures, and do not embed them", maxSize>>10)
	}
	return nil
}

func (l *Library) checkAmongOthers(ctx context.Context, t, before Head) error {
	heads, err := l.store.Templates(ctx)
	inApp, published := 0, t.SourceSize
	for _, other := range slices.DeleteFunc(heads, func(other Head) bool { return other.ID == t.ID }) {
		published += other.SourceSize
		if other.App != t.App {
			continue
		}
		inApp++
		if t.Alias != "" && strings.EqualFold(other.Alias, t.Alias) {
			return input.Invalidf("alias: the template %q has %q already", other.Name, other.Alias)
		}
	}
	switch {
	case before.Version == 0 && inApp >= maxPerApp:
		return input.Invalidf("there are %d templates already, which is the most for an app: delete one first", maxPerApp)
	case published > maxPublished && t.SourceSize > before.SourceSize:
		return input.Invalidf("the server's published templates would be over %d MB together: delete some first", maxPublished>>20)
	}
	return err
}

// Compile makes a version of a draft, with the folder's partials as they are now. Faults in its text are template.Problems.
func (l *Library) Compile(t Template) (*template.Version, error) {
	if err := checkSize(t.Document); err != nil {
		return nil, err
	}
	name := t.Key()
	if !namePattern.MatchString(name) { // it is yet to be saved
		name = "draft"
	}
	return l.composer.Templates().Compile(name, t.Document)
}

// Warnings tells which emails that are taken today would be refused once a draft is published. The version that it
// replaces may be the server's or the folder's, if it has their name as its alias.
func (l *Library) Warnings(t Template) (warnings []string) {
	inUse := l.composer.TemplatesFor(t.App)
	name := t.Alias
	if t.PublishedVersion > 0 {
		name = t.ID
	}
	old, oldErr := inUse.Version(name)
	next, nextErr := l.Compile(t)
	if cmp.Or(oldErr, nextErr) != nil {
		return nil
	}
	if names := next.NeedsBeyond(old); len(names) > 0 {
		warnings = append(warnings, fmt.Sprintf("This version needs the %s %s, which the one in use does not. Mail without %s will be refused, unless you add a fallback.",
			english.PluralWord(len(names), "variable", ""), english.WordSeries(names, "and"), english.PluralWord(len(names), "it", "them")))
	}
	before := old.Document()
	if before.Subject != "" && t.Subject == "" {
		warnings = append(warnings, "This version has no subject. Mail without one of its own will be refused.")
	}
	return warnings
}

// HasOldPartials reports whether the folder's partials have changed since a template was published.
func (l *Library) HasOldPartials(head Head) bool {
	inUse := l.composer.TemplatesFor(head.App)
	version, err := inUse.Version(head.ID)
	return err == nil && !inUse.SharesPartialsWith(version)
}
