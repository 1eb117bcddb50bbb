package breaker

import "time"

const (
	// reviewAfter is the wait before a review, in which a refusal may turn out to be an outage or a throttle.
	reviewAfter = 2 * time.Second
	// retrials is how many tries a trial has. They are sent back to back, so that a relay which refuses every second
	// message lets one through.
	retrials = 2
	// triesAlone is how many tries make a 5xx final when there is no other mail to compare with.
	triesAlone = 6
	// provenAfter is how many recipients must fail their trials with one reply before further ones need no trial.
	provenAfter = 10
)

// A Ruling is what follows for a recipient that no pause holds.
type Ruling int

const (
	// BackOff treats the refusal as a 4xx.
	BackOff Ruling = iota
	// Spare costs no attempt: the reply comes and goes, or a pause may be about to start.
	Spare
	// Again tries once more at once, ahead of the queue.
	Again
	// Final makes the refusal the recipient's own.
	Final
)

// A Review asks for another look at a message that is backing off.
type Review struct {
	Job     int64
	Excused bool // a pause has shown that its refusals were not its own
	at      time.Time
}

// A trialRecord is what trials have shown of one reply.
type trialRecord struct {
	madeFinal int       // how many recipients it has failed for good
	failed    int       // how many retrials drew it again
	drawn     time.Time // when it was last a recipient's first refusal
	since     time.Time
}

func (b *Breaker) noteTrial(now time.Time, s Streak) {
	p := b.trials[s.Reply]
	if p.since = earlier(p.since, now); s.Tries == 1 {
		p.drawn = s.Last
	} else if s.Retrials > 0 {
		p.failed++
	}
	b.trials[s.Reply] = p
}

func (b *Breaker) review(now time.Time, job int64, excused bool) {
	b.reviews = append(b.reviews, Review{job, excused, now.Add(reviewAfter)})
}

func (b *Breaker) isThrottle(now time.Time, s Streak) bool {
	return s.Limit || s.Permanent && now.Sub(b.throttles[s.Reply]) < evidenceLasts
}

// Rule decides a refusal that has just been recorded.
func (b *Breaker) Rule(now time.Time, stream Stream, s Streak) Ruling {
	b.mu.Lock()
	defer b.mu.Unlock()
	_, outletPauseDue := b.pauseDue[""]
	_, streamPauseDue := b.pauseDue[stream.Group()]
	switch {
	case b.isThrottle(now, s):
		return Spare
	case s.Permanent && s.Retrials > 0 && s.Retrials < retrials:
		return Again
	case outletPauseDue || streamPauseDue:
		return Spare
	case s.Permanent && (s.Retrials == 0 && s.Tries >= triesAlone || s.Retrials >= triesAlone):
		return Final
	default:
		return BackOff
	}
}

// Reconsider decides a recipient whose review is due. BackOff leaves it as it is.
func (b *Breaker) Reconsider(now time.Time, stream Stream, address string, s *Streak) Ruling {
	b.mu.Lock()
	defer b.mu.Unlock()
	otherSent, record := b.succeededSince("", s.Last), b.trials[s.Reply]
	s.Prompt = s.Prompt || otherSent && !s.Excused && now.Sub(s.Since) < reviewAfter+2*quietPeriod
	// When several messages have been refused for a while, the cause may be a quota that lets single ones by. Only
	// further successes tell that from bad mail.
	alone := b.runs[""] == nil || len(b.runs[""].refusals) <= 1
	switch {
	case !s.Permanent || s.Tries == 0:
		return BackOff
	case b.isThrottle(now, *s), b.down != nil, b.narrowestPause(stream.Group().To(address)) != nil:
		return Again
	case s.Retrials >= retrials && now.Sub(s.Last) >= reviewAfter && (s.Prompt || otherSent || alone):
		// A reply that keeps coming may be a quota just below the traffic, which a few more tries would show.
		if record.drawn.After(s.Since) && record.failed < provenAfter*retrials && s.Retrials < triesAlone-1 {
			return Again
		}
		record.madeFinal, record.since = record.madeFinal+1, earlier(record.since, now)
		b.trials[s.Reply] = record
		return Final
	case s.Prompt && record.madeFinal >= provenAfter:
		return Final
	case otherSent && s.Retrials < retrials, s.Tries == 1:
		return Again
	default:
		return BackOff
	}
}
