package http

import (
	"cmp"
	"maps"
	"net/http"
	"net/url"

	"github.com/labstack/echo/v4"

	"mailq/internal/apps"
	"mailq/internal/http/gate"
	"mailq/internal/queue"
)

// deadLetterSelection names dead letters by id, or all that match the filters.
type deadLetterSelection struct {
	IDs    []string `json:"ids" max:"1000"`
	All    bool     `json:"all"`
	Q      string   `json:"q"`
	App    *string  `json:"app"`
	Bulk   string   `json:"bulk"`
	From   string   `json:"from"`
	Tag    string   `json:"tag"`
	Since  string   `json:"since"`
	Until  string   `json:"until"`
	Reason string   `json:"reason"`
	Lane   string   `json:"lane"`
}

type retried struct {
	Count   int `json:"count"`
	Skipped int `json:"skipped"`
}

// addTo puts the body's filters beside the query's, so that neither place is silently ignored.
func (choice deadLetterSelection) addTo(query url.Values) error {
	given := map[string]string{
		"q": choice.Q, "bulk": choice.Bulk, "from": choice.From, "tag": choice.Tag, "since": choice.Since, "until": choice.Until,
		"reason": choice.Reason, "lane": choice.Lane,
	}
	maps.DeleteFunc(given, func(_, value string) bool { return value == "" })
	if choice.App != nil {
		given["app"] = *choice.App
	}
	for name, value := range given {
		if query.Has(name) && query.Get(name) != value {
			return invalid("%s is given twice: in the query and in the body", name)
		}
		query.Set(name, value)
	}
	return nil
}

func (s *server) deadLetterFilter(c echo.Context) (queue.Filter, error) {
	filter := queue.Filter{Lane: cmp.Or(queue.Lane(c.QueryParam("lane")), queue.Mail), Reason: queue.Reason(c.QueryParam("reason"))}
	if err := cmp.Or(oneOf("reason", filter.Reason, queue.Reasons()), oneOf("lane", filter.Lane, s.Queue.Lanes())); err != nil {
		return filter, err
	}
	return s.filtered(c, filter)
}

func (s *server) listDeadLetters(c echo.Context) error {
	filter, err := s.deadLetterFilter(c)
	if err != nil {
		return err
	}
	return s.list(c, filter, s.Outbox.DeadLetters)
}

func (s *server) chosenDeadLetters(c echo.Context) (filter queue.Filter, err error) {
	choice, err := decode[deadLetterSelection](c)
	if err == nil {
		err = choice.addTo(c.QueryParams())
	}
	switch {
	case err != nil:
		return filter, err
	case choice.All && len(choice.IDs) > 0:
		return filter, invalid("ids and all: give only one of them")
	case choice.All:
		return s.deadLetterFilter(c)
	case len(choice.IDs) == 0:
		return filter, missing(`ids: name the dead letters, or say "all": true`)
	}
	for name := range c.QueryParams() {
		if name != "lane" && (name == "app" || c.QueryParam(name) != "") {
			return filter, invalid(`filters such as %s go with "all": true, not with ids`, name)
		}
	}
	for i, text := range choice.IDs {
		id, err := queue.ParseID(text)
		if err != nil {
			return filter, invalid("ids[%d]: %q is not an id", i, text)
		}
		filter.IDs = append(filter.IDs, id)
	}
	return filter, nil
}

func (s *server) retryDeadLetters(c echo.Context) error {
	filter, err := s.chosenDeadLetters(c)
	if err != nil {
		return err
	}
	count, skipped, err := s.Outbox.RetryDead(c.Request().Context(), gate.Caller(c), filter)
	if err != nil {
		return err
	}
	s.Audit(c, apps.RetriedDeadLetters, apps.Of(apps.Messages(count), gate.Caller(c).App()))
	return answer(c, http.StatusOK, retried{count, skipped})
}

func (s *server) deleteDeadLetters(c echo.Context) error {
	filter, err := s.chosenDeadLetters(c)
	if err != nil {
		return err
	}
	count, err := s.Outbox.DeleteDead(c.Request().Context(), gate.Caller(c), filter)
	if err != nil {
		return err
	}
	s.Audit(c, apps.DeletedDeadLetters, apps.Of(apps.Messages(count), gate.Caller(c).App()))
	return answer(c, http.StatusOK, counted{count})
}
