package bulk

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"hash"

	"mailq/internal/mail"
	"mailq/internal/sheet"
)

// A rowDigest recognises a list by its cells, however it was saved.
type rowDigest struct {
	hash   hash.Hash
	buffer []byte
}

func newRowDigest() *rowDigest { return &rowDigest{hash: sha256.New()} }

func (d *rowDigest) add(r sheet.Row) {
	d.buffer = d.buffer[:0]
	for _, cell := range r.Cells {
		if cell != "" {
			d.buffer = append(append(d.buffer, cell...), 0)
		}
	}
	d.hash.Write(d.buffer)
}

// with adds what the message says, but not its sender or time, and returns the result.
func (d *rowDigest) with(o Options) int64 {
	if e, err := mail.Decode(o.Email); err == nil {
		said := mail.Email{Subject: e.Subject, HTML: e.HTML + o.Markdown, Text: e.Text}
		if e.Template != nil && e.Template.ID != "" {
			said.Template = &mail.TemplateRef{ID: e.Template.ID}
		}
		_ = json.NewEncoder(d.hash).Encode(said) // plain data, so it cannot fail
	}
	return int64(binary.BigEndian.Uint64(d.hash.Sum(nil)) | 1) // zero stands for none
}
