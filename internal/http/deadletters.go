package http

import (
	"cmp"
	"net/http"

	"github.com/labstack/echo/v4"

	"mailq/internal/apps"
	"mailq/internal/outbox"
	"mailq/internal/queue"
)

// deadLetterChoice names dead letters by id, or all that match the filters.
type deadLetterChoice struct {
	IDs    []string `json:"ids" max:"1000"`
	All    bool     `json:"all"`
	Q      string   `json:"q"`
	Reason string   `json:"reason"`
	Lane   string   `json:"lane"`
}

type counted struct {
	Count int `json:"count"`
}

type retried struct {
	Count   int `json:"count"`
	Skipped int `json:"skipped"`
}

// deadLetterFilter takes each filter from the body or else from the query, so that neither place is silently ignored.
func (s *server) deadLetterFilter(c echo.Context, choice deadLetterChoice) (queue.Filter, error) {
	filter := queue.Filter{
		Lane:   queue.Lane(cmp.Or(choice.Lane, c.QueryParam("lane"), string(queue.Mail))),
		Reason: queue.Reason(cmp.Or(choice.Reason, c.QueryParam("reason"))),
	}
	err := cmp.Or(oneOf("reason", filter.Reason, queue.Reasons()), oneOf("lane", filter.Lane, s.Queue.Lanes()))
	return outbox.Search(filter, cmp.Or(choice.Q, c.QueryParam("q"))), err
}

func (s *server) listDeadLetters(c echo.Context) error {
	filter, err := s.deadLetterFilter(c, deadLetterChoice{})
	if err != nil {
		return err
	}
	return s.list(c, filter, s.Outbox.DeadLetters)
}

func (s *server) chosenDeadLetters(c echo.Context) (filter queue.Filter, err error) {
	choice, err := decode[deadLetterChoice](c)
	switch {
	case err != nil:
		return filter, err
	case choice.All && len(choice.IDs) > 0:
		return filter, invalid("ids and all: give only one of them")
	case choice.All:
		if filter, err = s.deadLetterFilter(c, choice); err != nil {
			return filter, err
		}
		return callerOf(c).Narrow(filter)
	case len(choice.IDs) == 0:
		return filter, missing(`ids: name the dead letters, or say "all": true`)
	case cmp.Or(choice.Q, choice.Reason, c.QueryParam("q"), c.QueryParam("reason")) != "":
		return filter, invalid(`q and reason go with "all": true, not with ids`)
	}
	for i, text := range choice.IDs {
		id, err := queue.ParseID(text)
		if err != nil {
			return filter, invalid("ids[%d]: %q is not an id", i, text)
		}
		filter.IDs = append(filter.IDs, id)
	}
	return callerOf(c).Narrow(filter)
}

func (s *server) retryDeadLetters(c echo.Context) error {
	filter, err := s.chosenDeadLetters(c)
	if err != nil {
		return err
	}
	count, skipped, err := s.Queue.RetryDead(c.Request().Context(), filter)
	if err != nil {
		return err
	}
	s.audit(c, apps.RetriedDeadLetters, apps.Of(apps.Messages(count), filter.Owner))
	return answer(c, http.StatusOK, retried{count, skipped})
}

func (s *server) deleteDeadLetters(c echo.Context) error {
	filter, err := s.chosenDeadLetters(c)
	if err != nil {
		return err
	}
	count, err := s.Queue.DeleteDead(c.Request().Context(), filter)
	if err != nil {
		return err
	}
	s.audit(c, apps.DeletedDeadLetters, apps.Of(apps.Messages(count), filter.Owner))
	return answer(c, http.StatusOK, counted{count})
}
