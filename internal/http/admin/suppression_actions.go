package admin

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/labstack/echo/v4"

	"mailq/internal/apps"
	"mailq/internal/http/backend"
	"mailq/internal/http/gate"
	"mailq/internal/input"
	"mailq/internal/mail"
	"mailq/internal/queue"
	"mailq/internal/suppress"
)

// readScope reads whose mail a form is about, and its answer to "all mail, or one topic".
func (s *site) readScope(c echo.Context, form url.Values) (caller apps.Caller, topic string, err error) {
	switch topic = strings.TrimSpace(form.Get("topic")); {
	case form.Get("stops") == "all" && topic != "":
		return caller, "", input.Invalidf("you chose all mail, but also named a topic")
	case form.Get("stops") != "all" && topic == "":
		return caller, "", input.Invalidf("choose all mail, or name the topic to stop")
	}
	caller, err = s.Apps.ActFor(c.Request().Context(), gate.Caller(c), form.Get("app"))
	return caller, topic, err
}

func (s *site) addSuppression(c echo.Context, form url.Values) (redirect, error) {
	caller, topic, err := s.readScope(c, form)
	if err != nil {
		return redirect{}, err
	}
	address, err := mail.ParseAddress(form.Get("email"))
	if err != nil {
		return redirect{}, input.Invalidf("%v", err)
	}
	_, added, err := s.Suppressions.Add(c.Request().Context(), caller, topic, address)
	end := redirect{link(suppressionsPath, "q", address.Spec), goodNews("Added. Mail that is waiting obeys it too.")}
	if added == 0 {
		end.notice = warning("It was on the list already.")
	}
	return end, err
}

func (s *site) importSuppressions(c echo.Context) error {
	view := suppressionsView{formState: formState{Typed: url.Values{}}}
	result, err := s.readImport(c, view.Typed)
	switch {
	case input.IsError(err):
		view.Refused = *describe(err)
	case err != nil:
		return err
	case result.Rejected == 0:
		return done(c, suppressionsPath, fmt.Sprintf("Imported: %s added, %s on the list already.", number(result.Added), number(result.Rows-result.Added)))
	default:
		view.Imported = &result
	}
	return s.showSuppressions(c, view)
}

func (s *site) readImport(c echo.Context, typed url.Values) (result suppress.Imported, err error) {
	fields := []string{"app", "stops", "topic", "charset"}
	form, err := backend.ReadForm(c, fields...)
	if err != nil {
		return result, err
	}
	defer form.Close()
	for _, name := range fields {
		typed.Set(name, form.Value(name))
	}
	var topic string
	if form.Caller, topic, err = s.readScope(c, typed); err != nil {
		return result, err
	}
	return s.Suppressions.Import(c.Request().Context(), form.Upload, topic)
}

var errLifted = &refusal{http.StatusNotFound, "There is no such suppression. It may have been lifted already."}

func (s *site) askToLift(c echo.Context) error {
	id, err := queue.ParseID(c.QueryParam("id"))
	if err != nil {
		return errLifted
	}
	found, _, err := s.Suppressions.Find(c.Request().Context(), gate.Caller(c), suppress.Filter{ID: id}, 1)
	if err != nil {
		return err
	} else if len(found) == 0 {
		return errLifted
	}
	entry := suppression{found[0]}
	q := question{
		Title: "Lift this suppression?", Yes: "Lift it", No: "Keep it", Back: ownPage(cmp.Or(c.QueryParam("back"), suppressionsPath)),
		Facts: [][2]string{{"Address", entry.Who()}, {"Why", entry.Why()}, {"Stops", entry.Stops()}, {"For", entry.Whose()}},
		Note:  "Mail that it has stopped is not sent now. Later mail is.",
	}
	if entry.Origin == queue.OriginComplaint || entry.Origin == queue.OriginUnsubscribe {
		q.Danger, q.Note = true, "The recipient chose this, so lift it only if they have asked. "+q.Note
	}
	return s.ask(c, "suppressions", q, s.Queue.Now())
}

func (s *site) lift(c echo.Context, form url.Values) (redirect, error) {
	id, err := queue.ParseID(form.Get("id"))
	if err != nil {
		return redirect{}, errLifted
	}
	lifted, err := s.Suppressions.Lift(gate.Caller(c), suppress.Filter{ID: id})
	end := redirect{cmp.Or(form.Get("back"), suppressionsPath), goodNews("Lifted.")}
	if len(lifted) == 0 {
		end.notice = warning(errLifted.Message)
	}
	return end, err
}
