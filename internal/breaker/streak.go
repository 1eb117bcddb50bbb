package breaker

import "time"

// A Streak is the tries in a row in which one recipient of a message drew the same code, where the fault was not
// plainly its own. It is stored with the message, so that it holds across restarts and nodes.
type Streak struct {
	Reply     signature `json:"reply"`
	Permanent bool      `json:"permanent,omitempty"`
	Limit     bool      `json:"limit,omitempty"`
	Since     time.Time `json:"since"` // when the first of them began
	Last      time.Time `json:"last"`
	Tries     int       `json:"tries"`
	Retrials  int       `json:"retrials,omitempty"` // the tries that were refused although other mail had got through
	Prompt    bool      `json:"prompt,omitempty"`   // other mail got through right after the first, so the outlet was working
	Excused   bool      `json:"excused,omitempty"`  // see Excuse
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

func (b *Breaker) extendStreak(s *Streak, f *Fault, began time.Time) {
	reply := f.signature(b.name)
	if isLimit := f.Blame == Limit; s.Reply.Code != reply.Code || s.Limit != isLimit {
		*s = Streak{Reply: reply, Permanent: f.Permanent && !isLimit, Limit: isLimit, Since: began}
	} else if b.succeededSince("", s.Since) {
		s.Retrials++
	}
	if s.Reply != reply {
		s.Reply.Words = 0
	}
	s.Tries, s.Last = s.Tries+1, began
}
