package breaker

import (
	"hash/fnv"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// Blame is whose fault a failure looks like, before any evidence.
type Blame int

const (
	// Own is plainly the message's or the recipient's.
	Own Blame = iota
	// Unclear could be anyone's.
	Unclear
	// Unanswered is the same, but a few running are plainly the outlet's.
	Unanswered
	// Lost is Unanswered at the last step, so the message may have arrived.
	Lost
	// Outlet is plainly the outlet's, unless the same message draws it again after other mail has got through.
	Outlet
	// Limit is the outlet rationing us, which no message is ever blamed for.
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

// A Streak is the tries in which one recipient of a message drew the same code, which is not plainly its own. It is
// stored with the message, so that it holds across restarts and nodes.
type Streak struct {
	Reply     signature `json:"reply"`
	Permanent bool      `json:"permanent,omitempty"`
	Limit     bool      `json:"limit,omitempty"`
	Since     time.Time `json:"since"` // when the first of them began
	Last      time.Time `json:"last"`
	Tries     int       `json:"tries"`
	Retrials  int       `json:"retrials,omitempty"` // those that came after other mail had got through
	Prompt    bool      `json:"prompt,omitempty"`   // other mail got through right after the first, so the outlet was working
	Excused   bool      `json:"excused,omitempty"`
}

// Begun reports whether there is a streak at all.
func (s *Streak) Begun() bool { return !s.Since.IsZero() }

// Excuse forgets the tries, since a pause has shown that they say nothing about the message. It returns how many
// they were.
func (s *Streak) Excuse() (tries int) {
	tries, s.Tries, s.Retrials, s.Since = s.Tries, 0, 0, s.Last
	s.Prompt, s.Excused = false, true
	return tries
}
