package breaker

import (
	"hash/fnv"
	"strconv"
	"strings"
	"unicode"
)

// Blame is whose fault a failure looks like, before any evidence.
type Blame int

const (
	// Own is plainly the message's or the recipient's.
	Own Blame = iota
	// Unclear could be anyone's.
	Unclear
	// Unanswered could be anyone's too, but a few in a row are plainly the outlet's.
	Unanswered
	// Lost is Unanswered at the last step, so the message may have arrived.
	Lost
	// Outlet is plainly the outlet's, unless the same message draws it again after other mail has got through.
	Outlet
	// Limit is a rate limit or a quota, for which no message is ever blamed.
	Limit
	// Down means that no connection could be opened.
	Down
	// Nobody is to blame, and the message simply goes on.
	Nobody
)

// A Step is how much of a message the other side knew when it refused.
type Step int

const (
	Sender    Step = iota
	Recipient      // it refused this recipient alone
	Envelope
	Content
)

// A Fault is a refusal, or the lack of an answer.
type Fault struct {
	Blame     Blame
	Step      Step
	Permanent bool   // if it is the message's own, another try is no use
	Reply     string // the other side's words, which may quote an address
	Code      string // the part of Reply that is fit for logs and alerts
	Cause     string // plain words, the same for all faults of a kind
	Advice    string // what to do if it pauses mail
}

// without returns f, or a copy with only the reply's code if the reply quotes an address.
func (f *Fault) without(address string) *Fault {
	if !strings.Contains(strings.ToLower(f.Reply), strings.ToLower(address)) {
		return f
	}
	blanked := *f
	blanked.Reply = f.Code
	return &blanked
}

// A signature tells replies apart, but not by the ids, numbers and addresses that they quote.
type signature struct {
	Code  uint32 `json:"code"`
	Words uint32 `json:"words"` // 0 for a reply whose words vary from one try to the next
}

func (f *Fault) signature(outlet string) (s signature) {
	hash := fnv.New32a()
	hash.Write([]byte(outlet + " " + f.Code + " " + strconv.Itoa(int(f.Step))))
	s.Code = hash.Sum32()
	for word := range strings.FieldsSeq(f.Reply) {
		if word = strings.TrimRight(word, ".,:;!"); !strings.ContainsFunc(word, func(r rune) bool { return !unicode.IsLetter(r) }) {
			hash.Write([]byte(word))
		}
	}
	s.Words = hash.Sum32()
	return s
}
