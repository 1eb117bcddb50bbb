package http

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"mailq/internal/http/backend"
	"mailq/internal/http/gate"
	"mailq/internal/mail"
	"mailq/internal/queue"
	"mailq/internal/suppress"
)

const suppressionObject = "suppression"

var errNotSuppressed = &apiError{http.StatusNotFound, "not_found", "no suppression has this id or address"}

type dataOf[T any] struct {
	Data []T `json:"data"`
}

// suppressionFilter reads the query's origin and topic.
func suppressionFilter(c echo.Context) (f suppress.Filter, err error) {
	f.Origin = queue.Origin(c.QueryParam("origin"))
	if c.QueryParams().Has("topic") {
		topic, err := mail.ParseTopic(c.QueryParam("topic"))
		if err != nil {
			return f, err
		}
		f.Topic = &topic
	}
	return f, oneOf("origin", f.Origin, queue.Origins())
}

// namedSuppressions adds the id or address in the path.
func namedSuppressions(c echo.Context) (f suppress.Filter, err error) {
	if f, err = suppressionFilter(c); err != nil {
		return f, err
	}
	name := pathParam(c, "id")
	if strings.Contains(name, "@") {
		address, err := addressIn("the address", name)
		f.Address = address.Spec
		return f, err
	}
	if f.ID, err = queue.ParseID(name); err != nil {
		return f, errNotSuppressed
	}
	return f, nil
}

func addressIn(field, text string) (mail.Address, error) {
	if strings.TrimSpace(text) == "" {
		return mail.Address{}, missing(field + " is required")
	}
	address, err := mail.ParseAddress(text)
	if err != nil {
		return address, invalid("%s: %s", field, err)
	}
	return address, nil
}

func addressesIn(texts []string) (addresses []mail.Address, err error) {
	addresses = make([]mail.Address, len(texts))
	for i, text := range texts {
		if addresses[i], err = addressIn(fmt.Sprintf("emails[%d]", i), text); err != nil {
			return nil, err
		}
	}
	return addresses, nil
}

func (s *server) listSuppressions(c echo.Context) error {
	f, filterErr := suppressionFilter(c)
	p, pageErr := pageOf(c)
	if err := cmp.Or(filterErr, pageErr); err != nil {
		return err
	}
	if text := c.QueryParam("email"); text != "" {
		address, err := addressIn("email", text)
		if err != nil {
			return err
		}
		f.Address = address.Spec
	}
	f.After, f.Before = p.after, p.before
	entries, more, err := s.Suppressions.Find(c.Request().Context(), gate.Caller(c), f, p.limit)
	if err != nil {
		return err
	}
	return answer(c, http.StatusOK, listOf[suppress.Entry]{"list", more, orEmpty(entries)})
}

// getSuppression prefers, of an address's entries, one that is not limited to a topic.
func (s *server) getSuppression(c echo.Context) error {
	f, err := namedSuppressions(c)
	if err != nil {
		return err
	}
	entries, _, err := s.Suppressions.Find(c.Request().Context(), gate.Caller(c), f, 1000)
	if err != nil {
		return err
	} else if len(entries) == 0 {
		return errNotSuppressed
	}
	return answer(c, http.StatusOK, entries[max(slices.IndexFunc(entries, func(e suppress.Entry) bool { return e.Topic == "" }), 0)])
}

func (s *server) addSuppression(c echo.Context) error {
	request, err := decode[struct {
		Email string `json:"email"`
		Topic string `json:"topic"`
	}](c)
	if err != nil {
		return err
	}
	address, err := addressIn("email", request.Email)
	if err != nil {
		return err
	}
	ids, _, err := s.Suppressions.Add(c.Request().Context(), gate.Caller(c), request.Topic, address)
	if err != nil {
		return err
	}
	return answer(c, http.StatusCreated, reference{suppressionObject, ids[0]})
}

func (s *server) addSuppressions(c echo.Context) error {
	request, err := decode[struct {
		Emails []string `json:"emails" max:"100"`
		Topic  string   `json:"topic"`
	}](c)
	if err != nil {
		return err
	} else if len(request.Emails) == 0 {
		return missing("emails is required: it takes 1 to 100 addresses")
	}
	addresses, err := addressesIn(request.Emails)
	if err != nil {
		return err
	}
	ids, _, err := s.Suppressions.Add(c.Request().Context(), gate.Caller(c), request.Topic, addresses...)
	if err != nil {
		return err
	}
	var added dataOf[reference]
	for _, id := range ids {
		added.Data = append(added.Data, reference{suppressionObject, id})
	}
	return answer(c, http.StatusCreated, added)
}

func (s *server) liftSuppression(c echo.Context) error {
	f, err := namedSuppressions(c)
	if err != nil {
		return err
	}
	lifted, err := s.Suppressions.Lift(gate.Caller(c), f)
	if err != nil {
		return err
	} else if len(lifted) == 0 {
		return errNotSuppressed
	}
	return answer(c, http.StatusOK, deleted{suppressionObject, lifted[0].ID.String(), true})
}

// liftSuppressions answers with what it lifted, which leaves out whatever was not on the list.
func (s *server) liftSuppressions(c echo.Context) error {
	request, err := decode[struct {
		Emails []string `json:"emails" max:"100"`
		IDs    []string `json:"ids" max:"100"`
	}](c)
	switch {
	case err != nil:
		return err
	case len(request.Emails)+len(request.IDs) == 0:
		return missing("emails or ids is required: it takes 1 to 100 of them")
	case len(request.Emails) > 0 && len(request.IDs) > 0:
		return invalid("emails and ids: give only one of them")
	}
	addresses, err := addressesIn(request.Emails)
	if err != nil {
		return err
	}
	var filters []suppress.Filter
	for _, address := range addresses {
		filters = append(filters, suppress.Filter{Address: address.Spec})
	}
	for _, text := range request.IDs {
		if id, err := queue.ParseID(text); err == nil {
			filters = append(filters, suppress.Filter{ID: id})
		}
	}
	lifted, err := s.Suppressions.Lift(gate.Caller(c), filters...)
	if err != nil {
		return err
	}
	removed := dataOf[deleted]{[]deleted{}}
	for _, entry := range lifted {
		removed.Data = append(removed.Data, deleted{suppressionObject, entry.ID.String(), true})
	}
	return answer(c, http.StatusOK, removed)
}

func (s *server) exportSuppressions(c echo.Context) error {
	f, err := suppressionFilter(c)
	if err != nil {
		return err
	}
	return s.ServeSuppressions(c, f)
}

func (s *server) importSuppressions(c echo.Context) error {
	form, err := backend.ReadForm(c, "topic")
	if err != nil {
		return err
	}
	defer form.Close()
	result, err := s.Suppressions.Import(c.Request().Context(), form.Upload, form.Value("topic"))
	if err != nil {
		return err
	}
	return answer(c, http.StatusOK, result)
}
