package inbox

import (
	"regexp"
	"strings"
)

const (
	reach      = 120 // bytes around a word, within which other words count as near it
	labelReach = 24  // bytes before a word, which may hold its label
)

const (
	codeWord = `(?:codes?\b|c[oó]digo|codice|\bkod|код|コード|[码碼]|코드|\bpin\b|\botp\b|one-time password)`
	currency = `(?:\p{Sc}|\b(?:USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|SEK|NOK|DKK|kr)\b)`
)

var (
	// Dates, decimals, phone numbers and addresses are one word each, so that no piece of them looks like a code.
	wordPattern = regexp.MustCompile(`\d{1,4}(?: \d{2,4})+\b|\w+(?:[-+.,/@]\w+)*`)
	blanks      = regexp.MustCompile(`[\p{Zs}\t]+`)

	digitsShape = regexp.MustCompile(`^(?:\d{4,8}|\d{3}[ -]\d{3}|\d{4} \d{4})$`)
	yearShape   = regexp.MustCompile(`^(?:19|20)\d\d$`)
	upperShape  = regexp.MustCompile(`^(?:[A-Z0-9]{4,12}|[A-Z0-9]{3,6}(?:-[A-Z0-9]{3,6}){1,3})$`)
	// lowerShape is any case but upper, in which ordinary words come too.
	lowerShape = regexp.MustCompile(`(?i)` + upperShape.String())
	// No word has letters between digits, or five consonants running.
	unwordlike = regexp.MustCompile(`(?i)\d[a-z]+\d|[a-z]\d+[a-z]+$|[b-df-hj-np-tv-xz]{5}`)
	calledCode = regexp.MustCompile(`(?i)^ (?:is|as) (?:your|the)\b[^.\n]*` + codeWord)

	mentionsCode   = regexp.MustCompile(`(?i)` + codeWord + `|\benter\b`)
	introducesCode = regexp.MustCompile(`(?i)` + codeWord + `(?: is:?| ?[:：])$`)
	otherBefore    = regexp.MustCompile(`(?i)(?:(?:` + currency + `|©|\b(?:suite|box|order|invoice|zip code|postal code|postcode):?) ?|[#+])$`)
	otherAfter     = regexp.MustCompile(`^(?: ?(?:` + currency + `|[%円元])|[.,]\d|(?: [A-Z]\w+){1,3} (?:St|Street|Rd|Road|Ave|Avenue)\b)`)
)

// findCodes returns the one-time codes in some texts. Where the mail speaks of a code, only what stands near those
// words counts; otherwise any number of the right shape does.
func findCodes(texts ...string) []string {
	var named, unnamed []string
	for _, text := range texts {
		text = blanks.ReplaceAllString(urlPattern.ReplaceAllString(text, "…"), " ")
		mentions := mentionsCode.FindAllStringIndex(text, -1)
		for _, at := range wordPattern.FindAllStringIndex(text, -1) {
			from, to := max(0, at[0]-reach), min(len(text), at[1]+reach)
			for len(mentions) > 0 && mentions[0][1] < from {
				mentions = mentions[1:]
			}
			w := word{text[from:at[0]], text[at[0]:at[1]], text[at[1]:to], len(mentions) > 0 && mentions[0][0] < to}
			switch code := strings.ReplaceAll(w.text, " ", ""); {
			case w.nearCodeWord && w.couldBeCode():
				named = append(named, code)
			case digitsShape.MatchString(w.text) && w.couldBeCode():
				unnamed = append(unnamed, code)
			}
		}
	}
	if len(named) > 0 {
		return named
	}
	return unnamed
}

// word is a piece of text and its surroundings.
type word struct {
	before, text, after string
	nearCodeWord        bool
}

func (w word) couldBeCode() bool {
	digits := digitsShape.MatchString(w.text)
	switch {
	case !digits && !lowerShape.MatchString(w.text), otherBefore.MatchString(label(w.before)), otherAfter.MatchString(w.after):
		return false
	case !digits && !upperShape.MatchString(w.text):
		return w.isLowerCaseCode()
	case w.nearCodeWord && w.introduced():
		return true
	case yearShape.MatchString(w.text):
		return w.nearCodeWord && w.aloneOnLine()
	}
	// Capitals alone are more often shouting, and digits with dashes a phone number.
	return digits || strings.ContainsAny(w.text, "0123456789") && w.text != strings.ToLower(w.text)
}

// isLowerCaseCode needs more evidence than a code in capitals: "your code is ready" and "valid for 10min" hold none.
func (w word) isLowerCaseCode() bool {
	hasDigit := strings.ContainsAny(w.text, "0123456789")
	switch {
	case w.introduced():
		return hasDigit || unwordlike.MatchString(w.text) || w.text == strings.ToLower(w.text) && w.endsLine() && strings.HasSuffix(strings.TrimSpace(w.before), ":")
	case hasDigit:
		return w.aloneOnLine() || unwordlike.MatchString(w.text) || calledCode.MatchString(w.after)
	default:
		return false
	}
}

func (w word) endsLine() bool {
	restOfLine, _, _ := strings.Cut(w.after, "\n")
	return strings.TrimSpace(restOfLine) == ""
}

// introduced reports whether the word follows "code is" or the like, or stands alone below a colon.
func (w word) introduced() bool {
	lead := strings.TrimRight(w.before, " \n*\"")
	return introducesCode.MatchString(label(lead)) || strings.HasSuffix(lead, ":") && w.aloneOnLine()
}

func label(before string) string { return before[max(0, len(before)-labelReach):] }

func (w word) aloneOnLine() bool {
	return w.endsLine() && strings.TrimSpace(w.before[strings.LastIndexByte(w.before, '\n')+1:]) == ""
}
