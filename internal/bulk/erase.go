package bulk

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"mailq/internal/apps"
	"mailq/internal/budget"
	"mailq/internal/input"
	"mailq/internal/mail"
	"mailq/internal/queue"
	"mailq/internal/store"
)

var errErased = errors.New("the address was erased")

// Erase takes an address's rows out of the stored files. It returns the jobs that still name it: in their mail to
// others, or in a file that there is no room to rewrite. It follows the queue's Erase, which keeps the rows from being sent.
func (j *Jobs) Erase(ctx context.Context, address string) (remaining []queue.ID, err error) {
	ctx = context.WithoutCancel(ctx)
	erased := mail.Erased{Is: func(spec string) bool { return strings.EqualFold(spec, address) }}
	err = j.store.ReviseBulkFiles(ctx, func(stored *store.StoredBulk) error {
		remaining = slices.DeleteFunc(remaining, func(id queue.ID) bool { return id == stored.ID }) // from an earlier visit
		named, err := j.eraseRows(ctx, stored, erased)
		if errors.Is(err, queue.ErrDiskFull) || errors.Is(err, budget.ErrNoTempSpace) || errors.As(err, new(*input.Error)) {
			named, err = true, nil
		}
		if named && err == nil {
			remaining = append(remaining, stored.ID)
		}
		return err
	})
	// A run that waits for room makes no checkpoint, which is where it would learn that its file has changed.
	return remaining, errors.Join(err, j.leases.Renew())
}

// eraseRows replaces a job's file by its rows alone, since a title or another sheet may name the address too.
func (j *Jobs) eraseRows(ctx context.Context, stored *store.StoredBulk, erased mail.Erased) (stillNamed bool, err error) {
	file, err := j.stored(ctx, apps.Sender(stored.Owner), stored.ID, stored.CreatedAt)
	if err != nil {
		return false, err
	}
	out, err := newRowWriter()
	if err != nil {
		return false, err
	}
	defer out.close()
	canceled := stored.Status == Canceled // so nobody gets any more of its mail
	changed := !file.RowsOnly || canceled && file.Email != nil
	if file.findOthers = !file.checked; canceled {
		file.instructions = instructions{Options: Options{Charset: file.Charset, Sheet: file.Sheet, ToColumn: file.ToColumn}, RowsOnly: file.RowsOnly}
	}
	stillNamed = file.names(erased)
	err = j.inspectSheet(ctx, file, func(s *sheet, r row) error {
		if s.rows == 1 {
			out.writeHeader(&sheet{
				name: erased.Redact(s.name), header: redactCells(s.header, erased), to: s.to,
				parts: redactCells(s.parts, erased), others: redactCells(s.others, erased),
			})
		}
		address, invalid := r.address(s.to[0])
		switch clean := redactCells(r.cells, erased); {
		case invalid == nil && erased.Is(address.Spec):
			r, changed = row{number: r.number, erased: true}, true
		case slices.Equal(clean, r.cells):
		case invalid == nil && !r.hidden && !r.stray && !canceled:
			stillNamed = true // somebody else's mail, which goes out as it was accepted
		default:
			r.cells, changed = clean, true
			if _, err := r.address(s.to[0]); err == nil && invalid != nil { // the other of two addresses is still to get no mail
				r = row{number: r.number, erased: true}
			}
		}
		return out.write(r)
	})
	if err != nil || !changed {
		return stillNamed, err
	}
	var rows io.Reader
	if rows, err = out.finish(); err != nil {
		return false, err
	}
	file.RowsOnly = true
	return stillNamed, j.store.ReplaceBulkFile(ctx, stored, file.marshal(), rows)
}

// names reports whether the message holds the address.
func (i instructions) names(erased mail.Erased) bool {
	inAttachment := false
	if e, err := mail.Decode(i.Email); err == nil {
		inAttachment = slices.ContainsFunc(e.Attachments, func(u mail.Upload) bool { return erased.In(u.Content.Bytes) })
	}
	return inAttachment || erased.In(i.Email) || erased.In(i.Template) || erased.In(fmt.Appendln(nil, i.Markdown, i.Typed))
}

func redactCells(cells []string, erased mail.Erased) []string {
	clean := make([]string, len(cells))
	for i, cell := range cells {
		clean[i] = erased.Redact(cell)
	}
	return clean
}
