package admin

import (
	"net/url"
	"strconv"
	"time"

	"github.com/labstack/echo/v4"
)

// A question comes before an action on several messages, and before one that cannot be undone. It has a URL of its
// own, so that Back and Reload work. Its answer posts the form again, with the count that was named and the time up
// to which it was counted.
type question struct {
	Title   string
	Facts   [][2]string // what the messages were picked by
	Sample  []string
	Count   int
	Note    string
	Yes, No string
	Danger  bool
	Back    string
	Action  string
	Fields  url.Values
}

const (
	countField = "count"
	asOfField  = "as_of"
	sampleSize = 5
)

// More is how many the sample leaves out.
func (q question) More() int { return max(q.Count-len(q.Sample), 0) }

// addFact skips an empty value.
func (q *question) addFact(name, value string) {
	if value != "" {
		q.Facts = append(q.Facts, [2]string{name, value})
	}
}

func (s *site) ask(c echo.Context, section string, q question, asOf time.Time) error {
	q.Action, q.Fields = c.Request().URL.Path, c.Request().URL.Query()
	q.Fields.Set(countField, strconv.Itoa(q.Count))
	q.Fields.Set(asOfField, timestamp(asOf))
	return show(s, c, page{File: "question", Title: q.Title, Section: section}, q)
}

// isConfirmed reports whether a form answers a question that named as many messages as there now are, or more.
func isConfirmed(form url.Values, count int) bool {
	named, err := strconv.Atoi(form.Get(countField))
	return err == nil && count <= named && !readTimestamp(form.Get(asOfField)).IsZero()
}

func toQuestion(c echo.Context, form url.Values) redirect {
	return redirect{target: c.Request().URL.Path + "?" + form.Encode()}
}
