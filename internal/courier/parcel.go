package courier

import (
	"bytes"
	"errors"
	"fmt"
	"sync"

	"mailq/internal/breaker"
	"mailq/internal/budget"
	"mailq/internal/mail"
	"mailq/internal/mail/relay"
	"mailq/internal/queue"
)

// A parcel is a job that has been built for one session.
type parcel struct {
	*relay.Transaction
	job    *queue.Job
	buffer *bytes.Buffer
}

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func (p *parcel) transaction() *relay.Transaction {
	if p == nil {
		return nil
	}
	return p.Transaction
}

func (p *parcel) recycle() {
	if p.buffer.Cap() <= 4*budget.Small {
		p.buffer.Reset()
		buffers.Put(p.buffer)
	}
}

// pack builds the whole message before any of it is sent. If that settles the job, it returns nil.
func (c *courier) pack(session *relay.Session, job *queue.Job) *parcel {
	p := &parcel{job: job, buffer: buffers.Get().(*bytes.Buffer)}
	var err error
	switch built := c.feed.Build(job, func() { err = c.build(session, p) }); {
	case !built:
	case errors.Is(err, queue.ErrUnavailable), errors.Is(err, queue.ErrNotFound):
		c.feed.Report(job, queue.Unreadable())
	case err != nil:
		c.feed.Report(job, queue.Outcome{Reason: queue.Render, Fault: &breaker.Fault{Cause: "The message no longer renders", Reply: err.Error()}})
	case p.Hopeless():
		c.report(p)
	default:
		return p
	}
	return nil
}

// build is where a message's own content runs through templates and libraries, so a panic here is the message's.
func (c *courier) build(session *relay.Session, p *parcel) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic while building the message: %v", cause)
		}
	}()
	payload, err := c.feed.Payload(p.job)
	if err != nil {
		return err
	}
	message, err := c.composer.Open(payload, func(hash mail.Hash) ([]byte, error) { return c.feed.Content(p.job, hash) })
	if err != nil {
		return err
	}
	wire := session.Wire(p.job.Date)
	wire.Stamp = c.stamper.Headers(p.job.ID, message)
	if wire.UnsubscribeURL, err = c.composer.UnsubscribeURL(message, p.job.Owner, int64(p.job.ID)); err != nil {
		return err
	}
	needs, err := c.composer.Build(p.buffer, message, wire)
	to := p.job.Pending()
	p.Transaction = session.Prepare(message.Sender, to[:min(len(to), c.maxRecipients)], p.buffer.Bytes(), needs)
	p.Retrial = p.job.Suspect()
	p.Wanted = func() bool { return c.feed.MayFinish(p.job) } // which holds the dot back until the last outcome is on disk
	if p.Hopeless() {                                         // what the relay rules out will not build either, and a retry would not help
		return nil
	}
	return err
}
