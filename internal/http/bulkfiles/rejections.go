package bulkfiles

import (
	"context"
	"net/http"
	"strconv"

	"mailq/internal/bulk"
	"mailq/internal/queue"
	"mailq/internal/sheetsafe"
)

func offerCSV(w http.ResponseWriter, name string) {
	w.Header().Set("Content-Type", "text/csv; charset=utf-8")
	w.Header().Set("Content-Disposition", `attachment; filename="`+name+`"`)
	w.Header().Set("X-Content-Type-Options", "nosniff")
}

// ServeRejections answers with all of a job's rejected rows, as a CSV file.
func ServeRejections(ctx context.Context, w http.ResponseWriter, jobs *bulk.Jobs, id queue.ID) error {
	offerCSV(w, "rejected.csv")
	file, err := sheetsafe.NewWriter(w, "row", "address", "cause")
	if err != nil {
		return err
	}
	err = jobs.EachRejection(ctx, id, func(r bulk.Rejection) error { return file.Write(strconv.Itoa(r.Row), r.Address, r.Cause) })
	if err != nil {
		panic(http.ErrAbortHandler) // a list that is cut short must not pass for the whole
	}
	return file.Flush()
}
