// Package bulkfiles carries a bulk job's files over HTTP, for the API and the admin pages alike.
package bulkfiles

import (
	"errors"
	"io"
	"io/fs"
	"mime/multipart"
	"net/http"
	"slices"
	"strings"
	"time"

	"mailq/internal/bulk"
	"mailq/internal/input"
)

const (
	maxFileSize, maxEmailSize = 100 << 20, 10 << 20
	maxFormSize               = maxFileSize + maxEmailSize
)

// A Form is an Upload as it comes over HTTP. Close deletes its temporary files.
type Form struct {
	bulk.Upload
	form *multipart.Form
	file multipart.File
}

// ReadForm reads a multipart request, which may have other fields beside an Upload's own.
func ReadForm(w http.ResponseWriter, r *http.Request, others ...string) (*Form, error) {
	if r.ContentLength > maxFormSize {
		return nil, errFileTooLarge()
	}
	// The limit on reading an ordinary request is too short for a file. This one is 200 KB a second.
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(10 * time.Minute))
	r.Body = http.MaxBytesReader(w, r.Body, maxFormSize)
	switch err := r.ParseMultipartForm(256 << 10); {
	case errors.As(err, new(*http.MaxBytesError)):
		return nil, errFileTooLarge()
	case errors.Is(err, multipart.ErrMessageTooLarge):
		return nil, errEmailTooLarge()
	case errors.As(err, new(*fs.PathError)):
		return nil, err
	case err != nil:
		return nil, input.Invalidf("the request must be a whole multipart/form-data form, such as curl -F file=@list.csv -F email=… sends")
	}
	f := &Form{form: r.MultipartForm}
	if err := f.read(append(others, "file", "email", "charset", "sheet", "to_column")); err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

func (f *Form) read(known []string) (err error) {
	counts := map[string]int{}
	for name, values := range f.form.Value {
		counts[name] += len(values)
	}
	for name, files := range f.form.File {
		counts[name] += len(files)
	}
	for name, count := range counts {
		// A misspelt dry_run must not send the mail.
		if !slices.Contains(known, name) {
			return input.Invalidf("unknown field %.60q", name)
		}
		if count > 1 {
			return input.Invalidf("%s is given twice", name)
		}
	}
	files := f.form.File["file"]
	if len(files) == 0 {
		return input.Missingf("file is required, as an upload with a file name")
	}
	if files[0].Size > maxFileSize {
		return errFileTooLarge()
	}
	if f.file, err = files[0].Open(); err != nil {
		return err
	}
	f.Name, f.File = files[0].Filename, io.NewSectionReader(f.file, 0, files[0].Size)
	f.Options = bulk.Options{Email: []byte(f.Value("email")), Charset: f.Value("charset"), Sheet: f.Value("sheet"), ToColumn: f.Value("to_column")}
	if parts := f.form.File["email"]; len(parts) > 0 {
		f.Email, err = readEmailPart(parts[0])
	}
	return err
}

func readEmailPart(part *multipart.FileHeader) ([]byte, error) {
	if part.Size > maxEmailSize {
		return nil, errEmailTooLarge()
	}
	file, err := part.Open()
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(file)
}

func errFileTooLarge() error { return input.TooLargef("file: it is larger than 100 MB: split it") }

func errEmailTooLarge() error { return input.TooLargef("email: it is larger than 10 MB") }

// Has reports whether a field was sent, even an empty one.
func (f *Form) Has(name string) bool { return len(f.form.Value[name])+len(f.form.File[name]) > 0 }

// Value returns a field without the spaces around it.
func (f *Form) Value(name string) string {
	return strings.TrimSpace(strings.Join(f.form.Value[name], ""))
}

// Close ends the use of the Upload.
func (f *Form) Close() {
	if f.file != nil {
		_ = f.file.Close()
	}
	_ = f.form.RemoveAll()
}
