package bulkfiles

import (
	"context"
	"io"
	"net/http"

	"mailq/internal/apps"
	"mailq/internal/suppress"
)

// ServeSuppressions answers with the matching suppressions, as a CSV file.
func ServeSuppressions(ctx context.Context, w http.ResponseWriter, list *suppress.List, caller apps.Caller, f suppress.Filter) error {
	begun := false
	err := list.Export(ctx, caller, f, func() io.Writer {
		begun = true
		offerCSV(w, "suppressions.csv")
		return w
	})
	if err != nil && begun {
		panic(http.ErrAbortHandler) // a list that is cut short must not pass for the whole
	}
	return err
}
