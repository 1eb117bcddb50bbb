package admin

import (
	"math"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"mailq/internal/http/gate"
	"mailq/internal/queue"
)

// tryNow leads to the overview, with what that needs to follow the mail that was pending.
func (s *site) tryNow(c echo.Context) error {
	ctx, began := c.Request().Context(), s.Queue.Now()
	oldest, _, err := s.Outbox.List(ctx, gate.Caller(c), queue.Filter{Lane: queue.Mail, Status: queue.Pending, Before: 1}, 1)
	if err != nil {
		return err
	}
	if _, err := s.Flush(c); err != nil {
		return err
	}
	s.Queue.ProbeNow() // or the next page could take the last probe's failure for this one's
	from := ""
	if len(oldest) > 0 {
		from = oldest[0].ID.String()
	}
	return c.Redirect(http.StatusSeeOther, link("/admin", "tried", timestamp(began), "from", from))
}

// A flushResult is how "Try now" has gone so far.
type flushResult struct {
	Sent, Failed, PutOff, Waiting int
	Relays                        []queue.RelayHealth // those that still take no mail
	Probing                       bool
}

// flushShownFor is as long as a relay may take to answer. After that it is old news.
const flushShownFor = 2 * time.Minute

// flushResultOf is nil unless the request follows "Try now".
func (s *site) flushResultOf(c echo.Context, relays []queue.RelayHealth) (*flushResult, error) {
	began := readTimestamp(c.QueryParam("tried"))
	if s.Queue.Now().Sub(began) > flushShownFor {
		return nil, nil //nolint:nilnil // there is none
	}
	t := &flushResult{}
	for _, relay := range relays {
		switch {
		case relay.Up():
		case relay.Stopped == nil || !relay.Stopped.NextProbe.After(time.Now()):
			t.Probing = true
		default:
			t.Relays = append(t.Relays, relay)
		}
	}
	oldest, err := queue.ParseID(c.QueryParam("from"))
	if err != nil {
		return t, nil //nolint:nilerr // no mail was pending
	}
	for status, count := range map[queue.Status]*int{queue.Sent: &t.Sent, queue.Failed: &t.Failed, queue.Delayed: &t.PutOff, queue.Pending: &t.Waiting} {
		filter := queue.Filter{Lane: queue.Mail, Status: status, Before: oldest - 1, Until: began, OutcomeSince: began}
		if status == queue.Pending {
			filter.OutcomeSince = time.Time{}
		}
		if *count, err = s.Outbox.Count(c.Request().Context(), gate.Caller(c), filter, math.MaxInt); err != nil {
			return nil, err
		}
	}
	t.Waiting = max(t.Waiting-t.PutOff, 0)
	return t, nil
}

// Verdict sums it up.
func (t flushResult) Verdict() badge {
	switch {
	case len(t.Relays) > 0:
		return badge{"Tried, but a relay still takes no mail", "bad"}
	case t.Failed > 0:
		return badge{"Tried, and some mail has failed", "bad"}
	case t.PutOff > 0:
		return badge{"Tried, but mail was put off again", "warn"}
	case t.Probing || t.Waiting > 0:
		return badge{"Trying now…", "queued"}
	default:
		return badge{"Tried, and it worked", "good"}
	}
}
