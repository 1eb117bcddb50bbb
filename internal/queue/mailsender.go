package queue

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"mailq/internal/mail"
	"mailq/internal/mail/relay"
	"mailq/internal/store"
)

// largeMailBudget bounds the payload bytes of the large messages that one relay's senders hold at once.
// Each relay has its own, or one that hangs would keep it from the others.
const largeMailBudget = 32 << 20

// A Mailer makes the outlets of the Mail lane.
type Mailer struct {
	composer *mail.Composer
	buffers  sync.Pool
}

// NewMailer sends what composer builds.
func NewMailer(composer *mail.Composer) *Mailer {
	return &Mailer{composer: composer, buffers: sync.Pool{New: func() any { return new(bytes.Buffer) }}}
}

// Outlet has a sender for each connection that the relay may have.
func (m *Mailer) Outlet(r *relay.Relay) Outlet {
	budget := semaphore.NewWeighted(largeMailBudget)
	return Outlet{Lane: Mail, Name: r.Name, Senders: r.Connections, Relay: r, Send: func(ctx context.Context, feed *Feed) {
		s := &mailSender{Mailer: m, relay: r, budget: budget, feed: feed}
		for job := feed.Next(); job != nil; job = feed.Next() {
			s.deliver(ctx, job)
		}
	}}
}

type mailSender struct {
	*Mailer
	relay  *relay.Relay
	budget *semaphore.Weighted
	feed   *Feed
}

// A letter is a job that has been rendered for one session.
type letter struct {
	*relay.Transaction
	job        *Job
	recipients []*Recipient // in the order of Transaction.To
	buffer     *bytes.Buffer
}

// deliver sends a job, and all that follow it without a gap.
func (s *mailSender) deliver(ctx context.Context, job *Job) {
	if job.Size > store.MaxInline {
		share := min(int64(job.Size), largeMailBudget)
		if s.budget.Acquire(ctx, share) != nil {
			s.feed.Release(job)
			return
		}
		defer s.budget.Release(share)
	}
	for redial := false; job != nil; redial = true {
		session, err := s.relay.Session(ctx, redial)
		if failure := (*relay.Failure)(nil); errors.As(err, &failure) && failure.Trouble != relay.TooManyConnections {
			s.feed.Report(job, s.stepAside(job, failure, 0))
			return
		} else if err != nil {
			s.feed.Release(job)
			return
		}
		job = s.stream(session, job)
	}
}

// stream keeps one session busy. If the session proves stale, it returns the job that needs a new one.
func (s *mailSender) stream(session *relay.Session, first *Job) (stranded *Job) {
	defer session.Release()
	if !s.feed.MayStart(first) { // dialling takes time
		s.feed.Release(first)
		return nil
	}
	var next *letter
	for current := s.render(session, first); current != nil; current, next = next, nil {
		if session.Begin(current.Transaction) {
			next = s.follower(session, current.job)
			if !session.Finish(current.Transaction, next.transaction()) {
				s.release(current, next)
				return nil
			}
		}
		s.recycle(current)
		if current.Stale() {
			stranded = current.job
		} else {
			// Commit before the next dot: a crash can then repeat only that one.
			s.feed.Report(current.job, s.judge(session, current))
		}
		if session.Lost() {
			s.release(next)
			break
		}
	}
	return stranded
}

func (s *mailSender) release(letters ...*letter) {
	for _, l := range letters {
		if l != nil {
			s.feed.Release(l.job)
		}
	}
}

// follower is the letter whose envelope can leave with job's dot. It never waits for one.
func (s *mailSender) follower(session *relay.Session, job *Job) *letter {
	if travelsAlone(job) || !session.CanOverlap() {
		return nil
	}
	next := s.feed.Ready()
	if next == nil {
		return nil
	}
	if travelsAlone(next) {
		s.feed.Keep(next)
		return nil
	}
	return s.render(session, next)
}

// travelsAlone is true of a large job, which needs its share of the budget, and of one that may be what kills
// connections, which must not leave its neighbour in doubt.
func travelsAlone(job *Job) bool {
	return job.Size > store.MaxInline || job.history().Doubts > 0 || job.history().Strikes.Count > 0
}

func (l *letter) transaction() *relay.Transaction {
	if l == nil {
		return nil
	}
	return l.Transaction
}

// render builds the whole message before any of it is sent. If that settles the job, it returns nil.
func (s *mailSender) render(session *relay.Session, job *Job) *letter {
	payload, err := s.feed.Payload(job)
	if err != nil {
		s.feed.Report(job, Outcome{Verdict: Postpone, Cause: "The message could not be read from the database", Wait: time.Second})
		return nil
	}
	l := &letter{job: job, recipients: job.history().waiting(), buffer: s.buffers.Get().(*bytes.Buffer)}
	if err := s.build(session, l, payload); err != nil {
		s.feed.Report(job, Outcome{Verdict: Retry, Reason: Render, Cause: "The message no longer renders", Reply: err.Error()})
		return nil
	}
	if l.Hopeless() {
		s.feed.Report(job, s.judge(session, l))
		return nil
	}
	return l
}

// build is where a message's own content runs through templates and libraries, so a panic here is the message's.
func (s *mailSender) build(session *relay.Session, l *letter, payload []byte) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic while building the message: %v", cause)
		}
	}()
	message, err := mail.Unmarshal(payload)
	if err != nil {
		return err
	}
	needs, err := s.composer.Build(l.buffer, message, session.Wire(l.job.Date))
	to := make([]string, len(l.recipients))
	for i, r := range l.recipients {
		to[i] = r.Address
	}
	l.Transaction = session.Prepare(message.Sender, to, l.buffer.Bytes(), needs)
	l.Wanted = func() bool { return s.feed.MayFinish(l.job) }
	if l.Hopeless() { // what the relay rules out will not build either, and a retry would not help
		return nil
	}
	return err
}

func (s *mailSender) recycle(l *letter) {
	if l.buffer.Cap() <= 4*store.MaxInline {
		l.buffer.Reset()
		s.buffers.Put(l.buffer)
	}
}
