//go:build linux

package main

import (
	"bytes"
	"context"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"time"

	"github.com/xuri/excelize/v2"
)

const rowRate metric = "rows queued/s"

func (t *trial) bulkCSV(ctx context.Context) error  { return t.bulk(ctx, "customers.csv", writeCSV) }
func (t *trial) bulkXLSX(ctx context.Context) error { return t.bulk(ctx, "customers.xlsx", writeXLSX) }

// bulk uploads a sheet of t.count rows, and times it from the start of the upload. Mail is sent all the while.
func (t *trial) bulk(ctx context.Context, filename string, write func(io.Writer, iter.Seq[[]string]) error) error {
	first := t.sink.tally.reserve(t.count)
	var sheet bytes.Buffer
	if err := write(&sheet, customers(first, t.count)); err != nil {
		return err
	}
	spec, _ := json.Marshal(email{From: sender, Template: &templateUse{ID: templateID}, Attachments: t.payload.attachments()})
	form := newUpload(filename, sheet.Bytes(), map[string]string{"email": string(spec)})
	return t.timeDelivery(ctx, t.figures, func() (time.Time, error) {
		began := time.Now()
		job, err := decode[identified](t.api.upload(ctx, "/bulk", form))
		if err != nil {
			return began, err
		}
		t.sink.tally.accept(first, t.count)
		err = t.awaitQueued(ctx, job.ID)
		t.figures.add(rowRate, float64(t.count)/time.Since(began).Seconds())
		return began, err
	})
}

func (t *trial) awaitQueued(ctx context.Context, id string) error {
	// Asking costs the server something, so a longer job is asked less often.
	interval := max(20*time.Millisecond, time.Duration(t.count)*time.Microsecond/2)
	return poll(ctx, interval, func() (bool, error) {
		job, err := decode[bulkJob](t.api.get(ctx, "/bulk/"+id))
		if err != nil || job.Queued >= t.count {
			return true, err
		}
		if job.Rejected > 0 || !slices.Contains([]string{"waiting", "running"}, job.Status) {
			return true, fmt.Errorf("the job is %s, with %d of %d rows queued and %d rejected", job.Status, job.Queued, t.count, job.Rejected)
		}
		return false, nil
	})
}

// customers yields a header and n rows.
func customers(first, n int) iter.Seq[[]string] {
	return func(yield func([]string) bool) {
		more := yield([]string{"Email", "Name", "URL"})
		for serial := first; more && serial < first+n; serial++ {
			to := address(serial)
			more = yield([]string{to, to[:nameLength], fmt.Sprintf("https://app.example.com/o/%x", serial)})
		}
	}
}

func writeCSV(w io.Writer, rows iter.Seq[[]string]) error {
	return csv.NewWriter(w).WriteAll(slices.Collect(rows))
}

// writeXLSX keeps text in a table of shared strings, as Excel does and excelize's stream writer does not.
func writeXLSX(w io.Writer, rows iter.Seq[[]string]) error {
	book := excelize.NewFile()
	n := 0
	for row := range rows {
		n++
		if err := book.SetSheetRow("Sheet1", fmt.Sprintf("A%d", n), &row); err != nil {
			return err
		}
	}
	return errors.Join(book.Write(w), book.Close())
}
