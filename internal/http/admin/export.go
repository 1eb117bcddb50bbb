package admin

import (
	"cmp"
	"io"
	"strconv"

	"github.com/labstack/echo/v4"

	"mailq/internal/apps"
	"mailq/internal/http/backend"
	"mailq/internal/http/gate"
	"mailq/internal/sheetsafe"
)

// exportFailed streams a row for each recipient whose failure matches, so the file can serve as a list of bad addresses.
func (s *site) exportFailed(c echo.Context) error {
	q, err := s.queryOf(c, readSearch(c.QueryParams()))
	if err != nil {
		return err
	}
	s.Audit(c, apps.Exported, apps.Of("failed sends", cmp.Or(gate.Caller(c).App(), ownerOf(q.App))))
	return backend.ServeCSV(c, "failed-sends.csv", func(w io.Writer) error { return s.writeFailures(c, q, w) })
}

func (s *site) writeFailures(c echo.Context, q query, w io.Writer) error {
	const batch = 1000
	file := sheetsafe.NewWriter(w, "id", "failed_at", "recipient", "from", "subject", "attempts", "reason", "cause", "reply", "app")
	for {
		records, more, err := s.Outbox.DeadLetters(c.Request().Context(), gate.Caller(c), q.filter, batch)
		if err != nil {
			return err
		}
		for _, r := range records {
			for _, f := range q.failures(r) {
				err := file.Write(r.ID.String(), iso(r.UpdatedAt), f.Address, r.Summary.From, r.Summary.Subject,
					strconv.Itoa(len(r.Attempts)), string(f.Reason), f.Cause, f.Reply, r.Owner)
				if err != nil {
					return err
				}
			}
		}
		if !more {
			return file.Flush()
		}
		q.filter.After = records[len(records)-1].ID
	}
}
