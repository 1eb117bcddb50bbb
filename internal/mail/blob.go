package mail

import (
	"crypto/sha256"
	"unsafe"

	"mailq/internal/mail/template"
)

// A Hash is the SHA-256 of shared content, by which a stored message refers to it.
type Hash = [sha256.Size]byte

// A blob is content of a message. With a hash it is shared: stored apart from the message, once for all that hold it.
type blob struct {
	data []byte // nil if it is shared, and not yet fetched
	size int
	hash Hash
}

func newBlob(data []byte) blob {
	if len(data) == 0 {
		return blob{}
	}
	return blob{data: data, size: len(data)}
}

// textBlob does not copy text, which is safe since nothing changes a blob's data.
func textBlob(text string) blob { return newBlob(unsafe.Slice(unsafe.StringData(text), len(text))) }

func sourceBlob(t *template.Template) blob {
	return blob{t.Source.Data, len(t.Source.Data), t.Source.Hash}
}

func (b *blob) text() string { return frozen(b.data) }

func (b *blob) isShared() bool { return b.hash != Hash{} }

// frozen views bytes that will not change again as a string, without copying them.
func frozen(data []byte) string { return unsafe.String(unsafe.SliceData(data), len(data)) }
