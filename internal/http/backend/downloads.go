package backend

import (
	"io"
	"mime"

	"github.com/labstack/echo/v4"

	"mailq/internal/apps"
	"mailq/internal/http/gate"
	"mailq/internal/suppress"
)

// OfferDownload has a browser save the answer, and never show it.
func OfferDownload(c echo.Context, filename, contentType string) {
	header := c.Response().Header()
	header.Set(echo.HeaderContentType, contentType)
	header.Set(echo.HeaderContentDisposition, mime.FormatMediaType("attachment", map[string]string{"filename": filename}))
	header.Set(echo.HeaderXContentTypeOptions, "nosniff")
}

// ServeCSV answers with the file that write makes. If that fails before its first bytes have left, the error is the
// answer. After that, the handlers of errors break off the connection.
func ServeCSV(c echo.Context, filename string, write func(io.Writer) error) error {
	OfferDownload(c, filename, "text/csv; charset=utf-8")
	err := write(c.Response())
	if err != nil {
		c.Response().Header().Del(echo.HeaderContentType)
		c.Response().Header().Del(echo.HeaderContentDisposition)
	}
	return err
}

// ServeRejections answers with all the rejected rows of the bulk job that a request's path names.
func (s *Services) ServeRejections(c echo.Context) error {
	job, err := s.FindBulk(c)
	if err != nil {
		return err
	}
	s.Audit(c, apps.Exported, "rejected rows of "+job.ID.String())
	return ServeCSV(c, "rejected.csv", func(w io.Writer) error { return s.Bulk.WriteRejections(c.Request().Context(), job, w) })
}

// ServeRows answers with what has become of each row of the bulk job that a request's path names.
func (s *Services) ServeRows(c echo.Context) error {
	job, err := s.FindBulk(c)
	if err != nil {
		return err
	}
	s.Audit(c, apps.Exported, "rows of "+job.ID.String())
	return ServeCSV(c, "rows.csv", func(w io.Writer) error { return s.Bulk.WriteOutcomes(c.Request().Context(), job.ID, w) })
}

// ServeSuppressions answers with the matching suppressions.
func (s *Services) ServeSuppressions(c echo.Context, f suppress.Filter) error {
	return ServeCSV(c, "suppressions.csv", func(w io.Writer) error { return s.Suppressions.Export(c.Request().Context(), gate.Caller(c), f, w) })
}
