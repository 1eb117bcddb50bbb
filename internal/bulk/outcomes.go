package bulk

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"time"

	"mailq/internal/apps"
	"mailq/internal/queue"
	"mailq/internal/sheet"
	"mailq/internal/sheetsafe"
)

// An outcome is what has become of a row. Its Status is the name of one of a job's counts.
type outcome struct {
	Row, Address, Status, Cause string
	Email                       queue.ID // zero unless the row was queued
	At                          time.Time
}

// withRow adds the number of a row to its mail's summary, which is kept and erased with the mail.
func withRow(summary []byte, number int) []byte {
	return append(strconv.AppendInt(append(summary[:len(summary)-1], `,"row":`...), int64(number), 10), '}')
}

func rowOf(summary []byte) int {
	var s struct{ Row int }
	_ = json.Unmarshal(summary, &s) // we wrote it
	return s.Row
}

// WriteOutcomes writes as CSV what has become of each of a job's rows.
func (j *Jobs) WriteOutcomes(ctx context.Context, id queue.ID, w io.Writer) error {
	file := sheetsafe.NewWriter(w, "row", "address", "status", "cause", "email_id", "at")
	err := j.eachOutcome(ctx, id, func(o outcome) error {
		var email, at string
		if o.Email != 0 {
			email = o.Email.String()
		}
		if !o.At.IsZero() {
			at = o.At.UTC().Format(time.RFC3339)
		}
		return file.Write(o.Row, o.Address, o.Status, o.Cause, email, at)
	})
	if err != nil {
		return err
	}
	return file.Flush()
}

// eachOutcome visits, in order, each of a job's rows that retention and erasure have left.
func (j *Jobs) eachOutcome(ctx context.Context, id queue.ID, visit func(outcome) error) error {
	job, unread, err := j.unreadRows(ctx, id)
	if err != nil {
		return err
	}
	if unread != nil {
		defer unread.Close()
	}
	mail := mailCursor{Jobs: j, job: job, visit: visit}
	err = j.eachRejection(ctx, id, func(r Rejection) error {
		if r.Row > job.LastRow {
			return nil
		} else if err := mail.upTo(ctx, r.Row); err != nil {
			return err
		}
		return visit(outcome{Row: rowName(job.Sheets, r.Row), Address: r.Address, Status: "rejected", Cause: r.Cause})
	})
	if err == nil {
		err = mail.upTo(ctx, job.LastRow)
	}
	if err != nil {
		return err
	}
	return eachUnread(ctx, job, unread, visit)
}

// A mailCursor goes through a job's mail, which was accepted in the order of its rows.
type mailCursor struct {
	*Jobs
	job   Job
	visit func(outcome) error
	page  []Mail
	after queue.ID
	ended bool
}

func (c *mailCursor) upTo(ctx context.Context, lastRow int) (err error) {
	for len(c.page) > 0 || !c.ended {
		if len(c.page) == 0 {
			if c.page, err = c.store.BulkMail(ctx, c.job.ID, c.after, pageSize); err != nil {
				return err
			}
			c.ended = len(c.page) < pageSize
			continue
		}
		m, number := c.page[0], rowOf(c.page[0].Summary)
		if number > lastRow && number <= c.job.LastRow {
			return nil
		}
		c.page, c.after = c.page[1:], m.ID
		if number > c.job.LastRow { // queued since the job was read
			continue
		}
		o := outcome{Address: m.Address, Status: "waiting", Cause: m.Cause, Email: m.ID, At: m.At}
		if m.Status.Final() {
			o.Status = string(m.Status)
		}
		if number > 0 { // mail from the first release has none
			o.Row = rowName(c.job.Sheets, number)
		}
		if err := c.visit(o); err != nil {
			return err
		}
	}
	return nil
}

// unreadRows copies the addresses of the rows that a job has not got to, so that a slow client does not keep its file
// open. The copy is nil if the file has gone.
func (j *Jobs) unreadRows(ctx context.Context, id queue.ID) (Job, *sheet.RowWriter, error) {
	for {
		file, fileErr := j.stored(ctx, apps.Caller{}, id, time.Time{})
		job, err := j.store.Bulk(ctx, "", id)
		if err != nil || errors.Is(fileErr, queue.ErrNotFound) {
			return job, nil, err
		} else if fileErr != nil {
			return job, nil, fileErr
		}
		out, err := sheet.NewRowWriter()
		if err != nil {
			return job, nil, err
		}
		err = j.inspectSheet(ctx, file, func(s *sheet.Sheet, r sheet.Row) error {
			if s.Count == 1 {
				out.WriteHeader(&sheet.Sheet{Header: []string{"address"}, AddressColumns: []int{0}})
			}
			if r.Number <= job.LastRow || r.TakenForHeader {
				return nil
			}
			return out.Write(sheet.Row{Number: r.Number, Cells: []string{r.Cell(s.AddressColumns[0])}, Erased: r.Erased})
		})
		// A file that was deleted or replaced meanwhile may have seemed to end early.
		again, againErr := j.stored(ctx, apps.Caller{}, id, time.Time{})
		changed := errors.Is(againErr, queue.ErrNotFound) || againErr == nil && again.stored != file.stored
		if err = cmp.Or(err, againErr); err == nil && !changed {
			return job, out, nil
		}
		out.Close()
		if !changed {
			return job, nil, err
		}
	}
}

func eachUnread(ctx context.Context, job Job, unread *sheet.RowWriter, visit func(outcome) error) error {
	o := outcome{Status: "waiting", Cause: job.Cause}
	if job.Status == Canceled || job.Status == Failed {
		o.Status = string(job.Status)
	}
	if unread == nil {
		if job.Unread() == 0 {
			return nil
		}
		o.Row, o.Cause = "after "+rowName(job.Sheets, job.LastRow), fmt.Sprintf("%d rows that were never queued, and are no longer kept", job.Unread())
		return visit(o)
	}
	content, err := unread.Finish()
	if err != nil {
		return err
	}
	s, err := sheet.OpenRowFile(content, "")
	if err != nil {
		return err
	}
	s.Count = 1 // or a copy with no rows would be refused as an empty list
	return s.Each(ctx, func(r sheet.Row) error {
		o.Row, o.Address = rowName(job.Sheets, r.Number), r.Cell(0)
		return visit(o)
	})
}
