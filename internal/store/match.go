package store

import (
	"strings"

	"github.com/goccy/go-json"
)

// A Match holds if any one of its clues does.
type Match []Clue

// A Clue is a test of a message's text: a condition that decides, and the terms that let the index pass over most
// messages. Every message that meets the condition has all the terms.
type Clue struct {
	condition string
	args      []any
	terms     []term
}

// A summary is searched as the JSON that it is stored as, where only the syntax has a bare quote. Its fields are in
// the order of mail.Summary.
const (
	beforeMessageID = `{"message_id":"`
	beforeSender    = `"from":"`
	afterSender     = `","to":`
	afterMailboxes  = `"subject":`
	beforeTag       = `{"name":"`
	openAngle       = `\u003c`
	closeAngle      = `\u003e`
	ampersand       = `\u0026`
	mailboxSyntax   = afterSender + `["` + openAngle + closeAngle + `"],"cc":null,"bcc":null,"reply_to":null,"`
)

// SQLite's LIKE is quicker than its exact search, so it goes first even where the letter case matters.
const (
	summaryLike = `{summary_text} {like_in_any_case} ? ESCAPE '!'`
	historyLike = `{history_text} {like_in_any_case} ? ESCAPE '!'`
)

// InSubjectOrAddress finds part of the subject or of a recipient's address, in any letter case.
func InSubjectOrAddress(text string) Clue {
	text = strings.ToLower(findable(text))
	return Clue{`{position}(m.search, ?) > 0`, []any{text}, gramsToFind(text, "")}
}

func inSubject(text string) Clue {
	text = searchable(text)
	return Clue{`{position}(m.search, ?) BETWEEN 1 AND {position}(m.search, ?)`, []any{text, "\n"}, gramsToFind(text, "")}
}

// toAddress finds a whole recipient address, in any letter case.
func toAddress(address string) Clue {
	address = strings.ToLower(findable(address))
	return Clue{`{position}(m.search || ?, ?) > 0`, []any{"\n", "\n" + address + "\n"}, addressTerms(nil, []byte("\n"+address))}
}

// InMailboxes finds part of the sender or of another mailbox in the header. ASCII letters match in either case.
func InMailboxes(text string) Clue {
	if syntax := mailboxSyntax + ampersand; strings.Contains(syntax, strings.ToLower(text)) { // it would find what nobody wrote
		return Clue{condition: `FALSE`, terms: []term{noTerm}}
	}
	text = inJSON(text)
	return Clue{summaryLike, []any{like(beforeSender, text, afterMailboxes)}, gramsToFind(string(lowerASCII(nil, text)), mailboxSyntax)}
}

// HasMessageID takes a whole Message-ID, with its angle brackets.
func HasMessageID(id string) Clue {
	start := []byte(beforeMessageID + inJSON(id) + `"`)
	return Clue{`substr(m.summary, 1, ?) = ?`, []any{len(start), start}, messageIDTerms(nil, start)}
}

// FromAddress finds the mail from a whole address.
func FromAddress(address string) Clue {
	address = inJSON(address)
	return fromEndingIn(address, beforeSender, openAngle, senderTerm(lowerASCII(nil, address)))
}

// FromDomain finds the mail from any address at a domain.
func FromDomain(domain string) Clue {
	return fromEndingIn("@"+domain, "", "", senderDomainTerm(lowerASCII(nil, domain)))
}

// fromEndingIn takes what must stand before the end, in a sender without a name and in one with.
func fromEndingIn(end, ifBare, ifNamed string, t term) Clue {
	return Clue{
		`CASE WHEN ` + summaryLike + ` THEN ` + summaryLike + ` OR ` + summaryLike + ` ELSE FALSE END`,
		[]any{like(end), like(ifBare + end + afterSender), like(ifNamed + end + closeAngle + afterSender)}, []term{t},
	}
}

// HasTagNamed finds a tag, whatever its value.
func HasTagNamed(name string) Clue { return hasTagJSON(beforeTag + inJSON(name) + `",`) }

// HasTag finds a tag with a value.
func HasTag(name, value string) Clue {
	return hasTagJSON(beforeTag + inJSON(name) + `","value":"` + inJSON(value) + `"}`)
}

func hasTagJSON(text string) Clue {
	return Clue{summaryLike + ` AND {position}({summary_text}, ?) > 0`, []any{like(text), text}, tagTerms(nil, []byte(text))}
}

// InReply finds how a word of a reply in the history starts, such as a relay's id for the message.
func InReply(word string) Clue {
	word = inJSON(word)
	starts := wordTerms(nil, []byte(word))
	// The history's own numbers and times follow none of these signs.
	const has = `{position}({history_text}, ?) > 0`
	return Clue{
		historyLike + ` AND (` + has + ` OR ` + has + ` OR ` + has + ` OR ` + has + `)`,
		[]any{like(word), " " + word, "=" + word, "[" + word, openAngle + word}, starts[max(len(starts)-1, 0):],
	}
}

// inJSON is text as it stands between the quotes of a JSON string.
func inJSON(text string) string {
	quoted, _ := json.Marshal(text) // a string, so it cannot fail
	return string(quoted[1 : len(quoted)-1])
}

var likeEscaper = strings.NewReplacer("!", "!!", "%", "!%", "_", "!_")

// like is the pattern for pieces of text in order, with anything around them.
func like(pieces ...string) string {
	var pattern strings.Builder
	for _, piece := range pieces {
		pattern.WriteString("%" + likeEscaper.Replace(findable(piece)))
	}
	return pattern.String() + "%"
}

func (s *selection) whereMatch(m Match) {
	var either selection
	for _, clue := range m {
		either.where(clue.condition, clue.args...)
	}
	s.where(`(`+strings.Join(append(either.conditions, `FALSE`), ` OR `)+`)`, either.args...)
}
