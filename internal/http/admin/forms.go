package admin

import (
	"fmt"
	"net/http"
	"net/url"

	"github.com/labstack/echo/v4"

	"mailq/internal/input"
)

// These bound every request but an upload, which its handler must bound. Anyone may post the sign-in form.
const maxForm, maxSignInForm = 1 << 20, 8 << 10

// readForm returns the fields of a POST.
func readForm(c echo.Context) (url.Values, error) { return readFormUpTo(c, maxForm) }

func readFormUpTo(c echo.Context, limit int64) (url.Values, error) {
	request := c.Request()
	request.Body = http.MaxBytesReader(c.Response().Writer, request.Body, limit)
	if request.ContentLength > limit || request.ParseForm() != nil {
		return nil, &refusal{http.StatusBadRequest, fmt.Sprintf("The form is damaged, or larger than %d KB.", limit>>10)}
	}
	return request.Form, nil
}

// An action does what a form asks for.
type action func(echo.Context, url.Values) (redirect, error)

// act makes the handler for a form. If that has the time at which it was shown, a double click runs the action once.
// Without that time, a second post may be meant.
func (s *site) act(do action) echo.HandlerFunc {
	return func(c echo.Context) error {
		form, err := readForm(c)
		if err != nil {
			return err
		}
		outliveClient(c)
		var end redirect
		if form.Has(asOfField) {
			end, err = s.repeats.once(c, form, do)
		} else {
			end, err = do(c, form)
		}
		if err != nil {
			return err
		}
		return end.follow(c)
	}
}

// A formState is what was typed into a page's form, and why that was refused.
type formState struct {
	Typed   url.Values
	Refused refusal
}

// withEmptyForm is the handler that shows a page before its form is posted.
func withEmptyForm(showPage func(echo.Context, formState) error) echo.HandlerFunc {
	return func(c echo.Context) error { return showPage(c, formState{}) }
}

// actOrShow is act for a form that may be refused. Its page is then shown again, with what was typed.
func (s *site) actOrShow(do action, showPage func(echo.Context, formState) error) echo.HandlerFunc {
	act := s.act(do)
	return func(c echo.Context) error {
		err := act(c)
		if input.IsError(err) {
			return showPage(c, formState{c.Request().Form, *describe(err)})
		}
		return err
	}
}
