package bulk

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"mailq/internal/apps"
	"mailq/internal/input"
	"mailq/internal/queue"
	"mailq/internal/sheet"
)

// Options say how to read a file, and what to send.
type Options struct {
	Email    []byte `json:"email"` // JSON, as for a single send but without `to`
	Charset  string `json:"charset"`
	Sheet    string `json:"sheet"`
	ToColumn string `json:"to_column"`
	// Columns gives a variable the column with a heading, or none if that is empty.
	Columns  map[string]string `json:"columns,omitempty"`
	Decimal  string            `json:"decimal,omitempty"`  // "." or ","
	Markdown string            `json:"markdown,omitempty"` // the body, for the layout
}

// instructions are stored with a job's file.
type instructions struct {
	Options
	// Template is the source of the version that the upload was checked with. Jobs of the first release lack it.
	Template []byte `json:"template,omitempty"`
	// Test keeps all rows in the test mode of the upload, even if the app goes live before their turn.
	Test bool `json:"test,omitempty"`
	// Placeholders is unset in jobs of the first release, whose subject and body go out as they were accepted.
	Placeholders bool `json:"placeholders,omitempty"`
	// Typed is Draft.Typed.
	Typed map[string]string `json:"typed,omitempty"`
	// RowsOnly means that erasure has put a row file in place of the upload.
	RowsOnly bool `json:"rows_only,omitempty"`
}

func (i instructions) marshal() []byte {
	encoded, _ := json.Marshal(i) // plain data, so it cannot fail
	return encoded
}

// An Upload is a request for a job.
type Upload struct {
	Options
	Caller apps.Caller
	Name   string // the file's
	File   *io.SectionReader
}

func (u Upload) content() io.Reader { return io.NewSectionReader(u.File, 0, u.File.Size()) }

// Fingerprint is the same for two uploads that ask for the same mail.
func (u Upload) Fingerprint() ([]byte, error) {
	hash := sha256.New()
	hash.Write(instructions{Options: u.Options}.marshal())
	_, err := io.Copy(hash, u.content())
	return hash.Sum(nil), err
}

// Submit returns once a job is on disk. A repeat of a request with once gets the first one's job.
func (j *Jobs) Submit(ctx context.Context, u Upload, once *queue.Once) (queue.ID, error) {
	if once != nil {
		if id, err := j.store.BulkStartedBy(ctx, once); !errors.Is(err, queue.ErrNotFound) {
			return id, err
		}
	}
	staged, err := j.stage(ctx, u)
	if err != nil {
		return 0, err
	}
	id, err := j.store.StartBulk(staged, once)
	j.wakeUp()
	if id != staged {
		_ = j.Discard(ctx, staged) // or else the next sweep does
	}
	return id, err
}

// stage checks an upload and stores it, without starting it.
func (j *Jobs) stage(ctx context.Context, u Upload) (queue.ID, error) {
	job := Job{Owner: u.Caller.App(), Name: fmt.Sprintf("%.200s", u.Name)}
	file := j.uploaded(u)
	file.findOthers = u.Sheet == ""
	stored := file.instructions
	// Text is quick to read to its end. A long workbook's cells are slow to format, so its rows are counted when its turn comes.
	const workbookRows, workbookCells = 10_000, 250_000
	cells, rows := 0, newRowDigest()
	err := j.inspect(ctx, file, func(m *merge, r sheet.Row) error {
		if m.Others != nil {
			return input.Invalidf("sheet: there are addresses on %.300q: name the one to send to in sheet, or * for all", strings.Join(m.Lists, ", "))
		}
		m.describe(&job, &stored)
		rows.add(r)
		cells += sheet.Filled(r.Cells)
		job.Rows = m.Count
		if m.Name != "" && (m.Count > workbookRows || cells > workbookCells) {
			job.Rows = 0
			return io.EOF
		}
		return nil
	})
	if err != nil {
		return 0, err
	}
	if job.Rows > 0 {
		job.Fingerprint = rows.with(u.Options)
	}
	return j.store.StageBulk(ctx, job, stored.marshal(), u.content())
}

// describe copies into a job what its check has found: its title and sheets, its mode, and its template's version.
func (m *merge) describe(job *Job, stored *instructions) {
	job.Title, job.Sheets = m.title, m.Parts
	stored.Test = m.test
	if m.version != nil {
		stored.Template = m.version.Source.Data
	}
}

// Discard deletes a staged job, unless it has been started.
func (j *Jobs) Discard(ctx context.Context, staged queue.ID) error {
	return j.store.DiscardBulk(context.WithoutCancel(ctx), staged)
}
