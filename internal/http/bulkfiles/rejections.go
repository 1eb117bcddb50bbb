package bulkfiles

import (
	"context"
	"io"
	"net/http"
	"time"

	"mailq/internal/bulk"
	"mailq/internal/sheetsafe"
)

func offerCSV(w http.ResponseWriter, name string) {
	w.Header().Set("Content-Type", "text/csv; charset=utf-8")
	w.Header().Set("Content-Disposition", `attachment; filename="`+name+`"`)
	w.Header().Set("X-Content-Type-Options", "nosniff")
}

// ServeRejections answers with all of a job's rejected rows, as a CSV file.
func ServeRejections(ctx context.Context, w http.ResponseWriter, jobs *bulk.Jobs, job bulk.Job) error {
	offerCSV(w, "rejected.csv")
	file, err := sheetsafe.NewWriter(w, "row", "address", "cause")
	if err != nil {
		return err
	}
	err = jobs.EachRejection(ctx, job, func(r bulk.Rejection) error { return file.Write(r.RowName(), r.Address, r.Cause) })
	if err != nil {
		panic(http.ErrAbortHandler) // a list that is cut short must not pass for the whole
	}
	return file.Flush()
}

// ServeRows answers with what has become of each of a job's rows, as a CSV file.
func ServeRows(ctx context.Context, w http.ResponseWriter, jobs *bulk.Jobs, job bulk.Job) error {
	var file *sheetsafe.Writer
	begin := func() (err error) {
		if file == nil {
			offerCSV(w, "rows.csv")
			file, err = sheetsafe.NewWriter(w, "row", "address", "status", "cause", "email_id", "at")
		}
		return err
	}
	err := jobs.EachOutcome(ctx, job.ID, func(o bulk.Outcome) error {
		var id, at string
		if o.Email != 0 {
			id = o.Email.String()
		}
		if !o.At.IsZero() {
			at = o.At.UTC().Format(time.RFC3339)
		}
		if err := begin(); err != nil {
			return err
		}
		return file.Write(o.Row, o.Address, o.Status, o.Cause, id, at)
	})
	if err != nil && file != nil {
		panic(http.ErrAbortHandler) // as for rejected rows
	} else if err == nil {
		err = begin()
	}
	if err != nil {
		return err
	}
	return file.Flush()
}

// ServeLeftOut returns what answers with the file of the rows that would get no mail.
func ServeLeftOut(w http.ResponseWriter) func(io.Reader) error {
	return func(file io.Reader) error {
		offerCSV(w, "left-out.csv")
		_, err := io.Copy(w, file)
		return err
	}
}
