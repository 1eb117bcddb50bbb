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
	"mailq/internal/sheet"
	"mailq/internal/store"
)

// Erase takes an address's rows out of the stored files. It returns the jobs that still name it: in their mail to
// others, or in a file that there is no room to rewrite. It follows the queue's Erase, which keeps the rows from being sent.
func (j *Jobs) Erase(ctx context.Context, address string) (remaining []queue.ID, err error) {
	ctx = context.WithoutCancel(ctx)
	erased := mail.Erased{Is: func(spec string) bool { return strings.EqualFold(spec, address) }}
	err = j.store.ReviseBulkFiles(ctx, func(stored *store.StoredBulk) error {
		remaining = slices.DeleteFunc(remaining, func(id queue.ID) bool { return id == stored.ID }) // from an earlier visit
		named, err := j.eraseRows(ctx, stored, erased)
		if errors.Is(err, queue.ErrDiskFull) || errors.Is(err, budget.ErrNoTempSpace) || input.IsError(err) {
			named, err = true, nil
		}
		if named && err == nil {
			remaining = append(remaining, stored.ID)
		}
		return err
	})
	// Renewing tells this node's runs at once that their files have changed.
	return remaining, errors.Join(err, j.leases.Renew())
}

// eraseRows replaces a job's file by its rows alone, since a title or another sheet may name the address too.
func (j *Jobs) eraseRows(ctx context.Context, stored *store.StoredBulk, erased mail.Erased) (stillNamed bool, err error) {
	file, err := j.stored(ctx, apps.Sender(stored.Owner), stored.ID, stored.CreatedAt)
	if err != nil {
		return false, err
	}
	out, err := sheet.NewRowWriter()
	if err != nil {
		return false, err
	}
	defer out.Close()
	canceled := stored.Status == Canceled // so nobody gets any more of its mail
	changed := !file.RowsOnly || canceled && file.Email != nil
	file.findOthers = !file.checked // a draft's page lists them
	if canceled {
		file.instructions = instructions{Options: Options{Charset: file.Charset, Sheet: file.Sheet, ToColumn: file.ToColumn}, RowsOnly: file.RowsOnly}
	}
	stillNamed = file.names(erased)
	err = j.inspectSheet(ctx, file, func(s *sheet.Sheet, r sheet.Row) error {
		if s.Count == 1 {
			out.WriteHeader(&sheet.Sheet{
				Name: erased.Redact(s.Name), Header: redactCells(s.Header, erased), AddressColumns: s.AddressColumns,
				Parts: redactCells(s.Parts, erased), Others: redactCells(s.Others, erased),
			})
		}
		address, invalid := r.Address(s.AddressColumns[0])
		switch clean := redactCells(r.Cells, erased); {
		case invalid == nil && erased.Is(address.Spec):
			r, changed = sheet.Row{Number: r.Number, Erased: true}, true
		case slices.Equal(clean, r.Cells):
		case invalid == nil && !r.Hidden && !r.Stray && !canceled:
			stillNamed = true // somebody else's mail, which goes out as it was accepted
		default:
			r.Cells, changed = clean, true
			if _, err := r.Address(s.AddressColumns[0]); err == nil && invalid != nil { // the cell had two addresses, and the one that is left must still get no mail
				r = sheet.Row{Number: r.Number, Erased: true}
			}
		}
		return out.Write(r)
	})
	if err != nil || !changed {
		return stillNamed, err
	}
	var rows io.Reader
	if rows, err = out.Finish(); err != nil {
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
