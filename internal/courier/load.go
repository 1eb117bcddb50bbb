package courier

import (
	"mailq/internal/mail"
	"mailq/internal/queue"
)

// load fails with queue.ErrUnavailable or queue.ErrNotFound where the message is not to blame.
func (c *courier) load(job *queue.Job) (*mail.Message, error) {
	payload, err := c.feed.Payload(job)
	if err != nil {
		return nil, err
	}
	return c.composer.Open(payload, func(hash mail.Hash) ([]byte, error) { return c.feed.Content(job, hash) })
}
