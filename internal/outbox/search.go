package outbox

import (
	"context"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/net/idna"
	"golang.org/x/text/cases"
	"golang.org/x/text/language"

	"mailq/internal/apps"
	"mailq/internal/idn"
	"mailq/internal/input"
	"mailq/internal/mail"
	"mailq/internal/queue"
	"mailq/internal/store"
)

// longestSearch is a header's line, which holds any address, subject or Message-ID worth typing.
const longestSearch = 998

// A Search is what a person typed to find mail.
type Search struct {
	Text string // without what came along when it was copied
	// Address is set if Text is a whole one. It then finds the mail to that address, and none that only looks like it.
	Address string
}

var (
	mailtoLink   = regexp.MustCompile(`(?i)^mailto:([^?]+)`)
	straySpace   = regexp.MustCompile(`\s*([@.])\s*`)
	domainAndDot = regexp.MustCompile(`^\S+\.\pL{2,}\.$`)
	// A relay's id has a digit, or capitals where a word has none.
	relayID = regexp.MustCompile(`^\S+[0-9A-Z]\S*$`)
)

// ParseSearch forgives what sticks to an address when it is copied from a mail, a link or a sentence.
func ParseSearch(typed string) (Search, error) {
	if len(typed) > longestSearch {
		return Search{}, input.Invalidf("q: a search may be at most %d bytes long", longestSearch)
	}
	text := strings.TrimSpace(typed)
	bare := strings.TrimFunc(text, func(r rune) bool {
		return unicode.In(r, unicode.White_Space, unicode.Cf, unicode.Pi, unicode.Pf) || strings.ContainsRune(`.,;:!?()[]<>"`, r)
	})
	if link := mailtoLink.FindStringSubmatch(bare); link != nil {
		if unescaped, err := url.PathUnescape(link[1]); err == nil && strings.TrimSpace(unescaped) != "" {
			text, bare = unescaped, unescaped
		}
	}
	for _, form := range []string{text, strings.TrimRight(text, ". "), bare, straySpace.ReplaceAllString(bare, "$1"), strings.Trim(bare, "'`")} {
		if address, err := mail.ParseAddress(form); err == nil && strings.Contains(mail.Domain(address.Spec), ".") {
			// The domain stays as it was typed, since that is how it stands in a Message-ID.
			if at := strings.Index(strings.ToLower(form), strings.ToLower(address.Spec)); at >= 0 && len(strings.ToLower(form)) == len(form) {
				return Search{form[at : at+len(address.Spec)], address.Spec}, nil
			}
			return Search{address.Spec, address.Spec}, nil
		}
	}
	if _, err := queue.ParseID(bare); err == nil || domainAndDot.MatchString(text) || strings.Contains(bare, "@") {
		text = bare
	}
	return Search{Text: text}, nil
}

// InPart takes even a whole address as text, which a sender or a longer address may hold.
func (s Search) InPart() Search { return Search{Text: s.Text} }

// spellings has the text as it was typed, and with its domain as the envelope spells it.
func (s Search) spellings() []string {
	domain := mail.Domain(s.Text)
	name := strings.Trim(domain, ".")
	ascii, err := idna.Lookup.ToASCII(name)
	if err != nil || strings.EqualFold(ascii, name) || ascii == "" {
		return []string{s.Text}
	}
	return []string{s.Text, strings.TrimSuffix(s.Text, domain) + strings.Replace(domain, name, ascii, 1)}
}

// Names reports whether the search is for this recipient of a record, rather than for something else about it.
func (s Search) Names(r Record, address string) bool {
	if s.Address != "" || s.Text == "" {
		return strings.EqualFold(s.Address, address) && address != ""
	}
	mailbox := address
	for _, written := range slices.Concat(r.Summary.To, r.Summary.Cc, r.Summary.Bcc) {
		if strings.HasSuffix(written, "<"+address+">") {
			mailbox = written
		}
	}
	return slices.ContainsFunc(s.spellings(), func(text string) bool {
		return strings.Contains(strings.ToLower(idn.BothSpellings(mailbox)), strings.ToLower(text))
	})
}

// Find narrows a filter by a search.
func (o *Outbox) Find(ctx context.Context, caller apps.Caller, f queue.Filter, s Search) (queue.Filter, error) {
	if id, err := queue.ParseID(s.Text); err == nil {
		if _, err := o.Get(ctx, caller, s.Text); err == nil {
			f.IDs = []queue.ID{id}
			return f, nil
		}
	}
	match := store.Match{store.HasMessageID("<" + strings.Trim(s.Text, "<>") + ">")}
	switch {
	case s.Text == "":
		return f, nil
	case s.Address != "":
		if known, err := o.HasMailTo(ctx, caller, f.Lane, s.Address); known || err != nil {
			f.Address = s.Address
			return f, err
		}
	default:
		for _, text := range s.spellings() {
			match = append(match, store.InSubjectOrAddress(text))
		}
		match = append(match, s.inMailboxes()...)
		if len(s.Text) >= 6 && relayID.MatchString(s.Text) && !strings.Contains(s.Text, "@") {
			match = append(match, store.InReply(s.Text))
		}
	}
	return with(f, match), nil
}

// HasMailTo reports whether the caller sees any message of a lane to an address.
func (o *Outbox) HasMailTo(ctx context.Context, caller apps.Caller, lane queue.Lane, address string) (bool, error) {
	count, err := o.Count(ctx, caller, queue.Filter{Lane: lane, Address: address}, 1)
	return count > 0, err
}

func with(f queue.Filter, match store.Match) queue.Filter {
	f.Matches = append(slices.Clip(f.Matches), match)
	return f
}

// inMailboxes finds the text in the sender and the other mailboxes of the header.
func (s Search) inMailboxes() (match store.Match) {
	// The database knows the case of ASCII letters only, so a name with others is tried in its usual forms.
	forms := append(s.spellings(), strings.ToLower(s.Text), cases.Title(language.Und).String(s.Text), strings.ToUpper(s.Text))
	seen := map[string]bool{}
	for _, form := range forms {
		if form = strings.Map(lowerASCII, form); !seen[form] {
			seen[form], match = true, append(match, store.InMailboxes(form))
		}
	}
	return match
}

func lowerASCII(r rune) rune {
	if r > unicode.MaxASCII {
		return r
	}
	return unicode.ToLower(r)
}

// From narrows a filter to a sender: a whole address, or else all at a domain.
func From(f queue.Filter, typed string) (queue.Filter, error) {
	if address, err := mail.ParseAddress(typed); err == nil {
		return with(f, store.Match{store.FromAddress(address.Spec)}), nil
	}
	address, err := mail.ParseAddress("anyone@" + strings.TrimPrefix(strings.TrimSpace(typed), "@"))
	if err != nil {
		return f, input.Invalidf("from: %s is neither an email address nor a domain", input.Excerpt(typed))
	}
	return with(f, store.Match{store.FromDomain(mail.Domain(address.Spec))}), nil
}

// Tagged narrows a filter to the mail with a tag, written as name:value. A name alone stands for any value.
func Tagged(f queue.Filter, typed string) (queue.Filter, error) {
	if typed == "" || typed[0] == ':' || len(typed) > longestSearch {
		return f, input.Invalidf("tag: %s is not name:value", input.Excerpt(typed))
	}
	var match store.Match
	if !strings.Contains(typed, ":") {
		match = store.Match{store.HasTagNamed(typed)}
	}
	for i, char := range typed {
		if char == ':' && len(match) < 8 { // a name may have colons too
			match = append(match, store.HasTag(typed[:i], typed[i+1:]))
		}
	}
	return with(f, match), nil
}
