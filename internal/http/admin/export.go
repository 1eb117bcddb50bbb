package admin

import (
	"cmp"
	"mime"
	"strconv"

	"github.com/labstack/echo/v4"

	"mailq/internal/outbox"
	"mailq/internal/queue"
	"mailq/internal/sheetsafe"
)

// exportFailed streams a row for each recipient that failed, so the file can serve as a list of bad addresses.
func (s *site) exportFailed(c echo.Context) error {
	const batch = 1000
	ctx, filter := c.Request().Context(), readSearch(c.QueryParams()).filter()
	records, more, err := s.Outbox.List(ctx, callerOf(c), filter, batch)
	if err != nil {
		return err
	}
	offerDownload(c, "failed-sends.csv", "text/csv; charset=utf-8")
	sheet, err := sheetsafe.NewWriter(c.Response(), "id", "failed_at", "recipient", "from", "subject", "attempts", "reason", "cause", "reply")
	for err == nil {
		if err = writeFailures(sheet, records); err != nil || !more {
			break
		}
		filter.After = records[len(records)-1].ID
		records, more, err = s.Outbox.List(ctx, callerOf(c), filter, batch)
	}
	return err
}

func writeFailures(sheet *sheetsafe.Writer, records []outbox.Record) error {
	for _, r := range records {
		recipients := failedRecipients(r)
		if len(recipients) == 0 {
			recipients = []queue.Recipient{{}} // alerts and webhooks have none
		}
		for _, to := range recipients {
			err := sheet.Write(r.ID.String(), iso(r.UpdatedAt), to.Address, r.Summary.From, r.Summary.Subject,
				strconv.Itoa(len(r.Attempts)), string(r.Reason), cmp.Or(to.Cause, r.Cause), cmp.Or(to.Reply, r.Reply()))
			if err != nil {
				return err
			}
		}
	}
	return sheet.Flush()
}

func failedRecipients(r outbox.Record) (failed []queue.Recipient) {
	for _, to := range r.Recipients {
		if to.Status == queue.Failed {
			failed = append(failed, to)
		}
	}
	return failed
}

// offerDownload has the browser save the answer, and never show it.
func offerDownload(c echo.Context, filename, contentType string) {
	header := c.Response().Header()
	header.Set(echo.HeaderContentType, contentType)
	header.Set(echo.HeaderContentDisposition, mime.FormatMediaType("attachment", map[string]string{"filename": filename}))
}
