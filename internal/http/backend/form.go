package backend

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
	"mime/multipart"
	"net/http"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"mailq/internal/budget"
	"mailq/internal/bulk"
	"mailq/internal/http/gate"
	"mailq/internal/input"
)

const (
	maxFileSize, maxEmailSize = 100 << 20, 10 << 20
	maxFormSize               = maxFileSize + maxEmailSize
	maxColumnsSize            = 16 << 10
	// maxFraming is the most bytes between one field's content and the next's, which are held in memory.
	maxFraming = 32 << 10
)

// A Form is an Upload as it comes over HTTP. It holds a part of its app's budget until Close.
type Form struct {
	bulk.Upload
	spool   *budget.Spool
	release func()
	values  map[string]string
}

// ReadForm reads a multipart request, which may have other fields beside an Upload's own.
func ReadForm(c echo.Context, others ...string) (*Form, error) {
	r := c.Request()
	if r.ContentLength > maxFormSize {
		return nil, errFileTooLarge()
	}
	f := &Form{spool: budget.AccountOf(r.Context()).NewSpool(), release: func() {}, values: map[string]string{}}
	f.Caller = gate.Caller(c)
	fields, err := f.receive(r, gate.Body(c, maxFormSize), append(others, "file", "email", "charset", "sheet", "to_column", "columns", "decimal", "markdown"))
	if err == nil {
		err = f.load(r, fields)
	}
	switch {
	case err == nil:
		return f, nil
	case errors.As(err, new(*http.MaxBytesError)):
		err = errFileTooLarge()
	case !budget.IsRefusal(err) && !input.IsError(err):
		err = input.Invalidf("the request must be a whole multipart/form-data form, such as curl -F file=@list.csv -F email=… sends")
	}
	f.Close()
	return nil, err
}

// receive puts the fields in the spool, one after the other, and returns where each lies.
func (f *Form) receive(r *http.Request, source io.Reader, known []string) (map[string]*io.SectionReader, error) {
	body := &io.LimitedReader{R: bufio.NewReaderSize(source, 16<<10)}
	r.Body = io.NopCloser(body)
	parts, err := r.MultipartReader()
	if err != nil {
		return nil, err
	}
	fields := map[string]*io.SectionReader{}
	for {
		body.N = maxFraming
		part, err := parts.NextPart()
		if err == io.EOF { //nolint:errorlint // one that is wrapped means a form that was cut short
			return fields, nil
		} else if err != nil {
			return nil, err
		}
		name := part.FormName()
		if !slices.Contains(known, name) { // a misspelt dry_run must not send the mail
			return nil, input.Invalidf("unknown field %.60q", name)
		} else if fields[name] != nil {
			return nil, input.Invalidf("%s is given twice", name)
		}
		body.N = maxFormSize + 1
		if fields[name], err = f.receivePart(r, part); err != nil {
			return nil, err
		}
	}
}

func (f *Form) receivePart(r *http.Request, part *multipart.Part) (*io.SectionReader, error) {
	if part.FormName() == "file" {
		f.Name = part.FileName()
	}
	start := f.spool.Size()
	err := f.spool.Receive(r.Context(), part, budget.Length{Announced: r.ContentLength, Limit: maxFormSize})
	return io.NewSectionReader(f.spool, start, f.spool.Size()-start), err
}

// load reads all fields but the file into memory.
func (f *Form) load(r *http.Request, fields map[string]*io.SectionReader) error {
	switch f.File = fields["file"]; {
	case f.Name == "":
		return input.Missingf("file is required, as an upload with a file name")
	case f.File.Size() > maxFileSize:
		return errFileTooLarge()
	case fields["email"] != nil && fields["email"].Size() > maxEmailSize, f.spool.Size()-f.File.Size() > maxEmailSize+budget.Small:
		return input.TooLargef("email: it is larger than 10 MB")
	}
	release, err := budget.AccountOf(r.Context()).Reserve(r.Context(), f.spool.Size()-f.File.Size())
	if err != nil {
		return err
	}
	f.release = release
	delete(fields, "file")
	for name, field := range fields {
		value, err := io.ReadAll(field)
		if err != nil {
			return err
		}
		f.values[name] = string(value)
	}
	f.Options = bulk.Options{
		Email: []byte(f.Value("email")), Charset: f.Value("charset"), Sheet: f.Value("sheet"), ToColumn: f.Value("to_column"),
		Decimal: f.Value("decimal"), Markdown: f.Value("markdown"),
	}
	if columns := f.Value("columns"); len(columns) > maxColumnsSize || columns != "" && json.Unmarshal([]byte(columns), &f.Columns) != nil {
		return input.Invalidf(`columns: it must be a JSON object of at most 16 KB, such as {"name": "First Name"}`)
	}
	return nil
}

func errFileTooLarge() error { return input.TooLargef("file: it is larger than 100 MB: split it") }

// Has reports whether a field was sent, even an empty one.
func (f *Form) Has(name string) bool {
	_, sent := f.values[name]
	return sent
}

// Value returns a field without the spaces around it.
func (f *Form) Value(name string) string { return strings.TrimSpace(f.values[name]) }

// Close ends the use of the Upload.
func (f *Form) Close() {
	f.spool.Close()
	f.release()
}
