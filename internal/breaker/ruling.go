package breaker

import "time"

const (
	// reviewAfter gives a refusal time to turn out to be everyone's, or a throttle.
	reviewAfter = 2 * time.Second
	// retrials come back to back, which a relay that refuses every other message cannot both refuse.
	retrials = 2
	// triesAlone make a 5xx final when there is no other mail to compare with.
	triesAlone = 6
	// provenAfter so many recipients have failed their retrials with one reply, the next need none.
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

// A proof is what trials have shown of a reply.
type proof struct {
	convicted int
	failed    int       // retrials
	drawn     time.Time // when the latest send began that drew it for the first time
	since     time.Time
}

func (b *Breaker) noteTrial(now time.Time, s Streak) {
	p := b.proofs[s.Reply]
	if p.since = earlier(p.since, now); s.Tries == 1 {
		p.drawn = s.Last
	} else if s.Retrials > 0 {
		p.failed++
	}
	b.proofs[s.Reply] = p
}

func (b *Breaker) review(now time.Time, job int64, excused bool) {
	b.reviews = append(b.reviews, Review{job, excused, now.Add(reviewAfter)})
}

func (b *Breaker) isThrottle(now time.Time, s Streak) bool {
	return s.Limit || s.Permanent && now.Sub(b.throttles[s.Reply]) < memory
}

// Rule decides a refusal that has just been recorded.
func (b *Breaker) Rule(now time.Time, stream Stream, s Streak) Ruling {
	b.mu.Lock()
	defer b.mu.Unlock()
	_, outletRipens := b.ripening[""]
	_, streamRipens := b.ripening[stream.Group()]
	switch {
	case b.isThrottle(now, s):
		return Spare
	case s.Permanent && s.Retrials > 0 && s.Retrials < retrials:
		return Again
	case outletRipens || streamRipens:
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
	passed, proof := b.passed("", s.Last), b.proofs[s.Reply]
	s.Prompt = s.Prompt || passed && !s.Excused && now.Sub(s.Since) < reviewAfter+2*quiet
	// Where several were refused for a while, a quota that lets single messages by looks just like bad mail, until
	// more gets through.
	alone := b.runs[""] == nil || len(b.runs[""].refusals) <= 1
	switch {
	case !s.Permanent || s.Tries == 0:
		return BackOff
	case b.isThrottle(now, *s), b.down != nil, b.narrowestPause(stream.Group().To(address)) != nil:
		return Again
	case s.Retrials >= retrials && now.Sub(s.Last) >= reviewAfter && (s.Prompt || passed || alone):
		// A reply that keeps coming may be a quota just below the traffic, which a few more tries would show.
		if proof.drawn.After(s.Since) && proof.failed < provenAfter*retrials && s.Retrials < triesAlone-1 {
			return Again
		}
		proof.convicted, proof.since = proof.convicted+1, earlier(proof.since, now)
		b.proofs[s.Reply] = proof
		return Final
	case s.Prompt && proof.convicted >= provenAfter:
		return Final
	case passed && s.Retrials < retrials, s.Tries == 1:
		return Again
	default:
		return BackOff
	}
}
