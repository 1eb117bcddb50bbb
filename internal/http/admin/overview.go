package admin

import (
	"time"

	"github.com/labstack/echo/v4"

	"mailq/internal/http/backend"
	"mailq/internal/http/gate"
	"mailq/internal/queue"
)

type overviewView struct {
	queue.Health
	viewer
	Charts   []chart
	Delayed  int // of Pending, as far as they are counted
	Flush    *flushResult
	Feedback []feedbackView
	Unused   bool   // nothing was ever sent, as far as history knows
	Origin   string // for the example call
}

func (s *site) overview(c echo.Context) error {
	ctx := c.Request().Context()
	health, err := s.Queue.Health(ctx)
	if err != nil {
		return err
	}
	hour, err := s.Queue.Activity(ctx, time.Minute, 60)
	if err != nil {
		return err
	}
	day, err := s.Queue.Activity(ctx, 30*time.Minute, 48)
	if err != nil {
		return err
	}
	delayed, err := s.Outbox.Count(ctx, gate.Caller(c), queue.Filter{Lane: queue.Mail, Status: queue.Delayed}, countAtMost+1)
	if err != nil {
		return err
	}
	flushResult, err := s.flushResultOf(c, health.Relays)
	if err != nil {
		return err
	}
	feedback, err := s.feedbackViews(c)
	if err != nil {
		return err
	}
	return show(s, c, page{File: "overview", Title: "Overview", Section: "overview", Live: true}, overviewView{
		Health: health,
		viewer: viewerOf(c),
		Charts: []chart{
			chart{Title: "Last hour", Began: "1 h ago", Per: "a minute"}.of(hour),
			chart{Title: "Last day", Began: "24 h ago", Per: "in 30 min"}.of(day),
		},
		Delayed:  delayed,
		Flush:    flushResult,
		Feedback: feedback,
		Unused:   health.Pending+health.Scheduled+health.Sent+health.Dead == 0,
		Origin:   backend.Origin(c),
	})
}

func (s *site) setPaused(paused bool) echo.HandlerFunc {
	return func(c echo.Context) error {
		if err := s.SetPaused(c, paused); err != nil {
			return err
		}
		return done(c, "/admin", "")
	}
}
