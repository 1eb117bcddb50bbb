package admin

import (
	"cmp"
	"mime"
	"strconv"

	"github.com/labstack/echo/v4"

	"mailq/internal/apps"
	"mailq/internal/outbox"
	"mailq/internal/sheetsafe"
)

// exportFailed streams a row for each recipient whose failure matches, so the file can serve as a list of bad addresses.
func (s *site) exportFailed(c echo.Context) error {
	const batch = 1000
	ctx := c.Request().Context()
	q, err := s.queryOf(c, readSearch(c.QueryParams()))
	if err != nil {
		return err
	}
	records, more, err := s.Outbox.DeadLetters(ctx, callerOf(c), q.filter, batch)
	if err != nil {
		return err
	}
	s.audit(c, apps.Exported, apps.Of("failed sends", cmp.Or(callerOf(c).App(), ownerOf(q.App))))
	offerDownload(c, "failed-sends.csv", "text/csv; charset=utf-8")
	sheet, err := sheetsafe.NewWriter(c.Response(), "id", "failed_at", "recipient", "from", "subject", "attempts", "reason", "cause", "reply", "app")
	for err == nil {
		if err = writeFailures(sheet, q, records); err != nil || !more {
			break
		}
		q.filter.After = records[len(records)-1].ID
		records, more, err = s.Outbox.DeadLetters(ctx, callerOf(c), q.filter, batch)
	}
	return err
}

func writeFailures(sheet *sheetsafe.Writer, q query, records []outbox.Record) error {
	for _, r := range records {
		for _, f := range q.failures(r) {
			err := sheet.Write(r.ID.String(), iso(r.UpdatedAt), f.Address, r.Summary.From, r.Summary.Subject,
				strconv.Itoa(len(r.Attempts)), string(f.Reason), f.Cause, f.Reply, r.Owner)
			if err != nil {
				return err
			}
		}
	}
	return sheet.Flush()
}

// offerDownload has the browser save the answer, and never show it.
func offerDownload(c echo.Context, filename, contentType string) {
	header := c.Response().Header()
	header.Set(echo.HeaderContentType, contentType)
	header.Set(echo.HeaderContentDisposition, mime.FormatMediaType("attachment", map[string]string{"filename": filename}))
}
