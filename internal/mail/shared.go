package mail

import (
	"crypto/sha256"
	"unsafe"

	"mailq/internal/mail/template"
)

// Sharing costs some rows, and a read before sending. That is little beside a large attachment, but a smaller one is
// worth it only once it has come twice. All that a bulk job's messages have in common is sure to come again.
const leastShared, leastSharedIfRepeated, leastSharedInBulk = 128 << 10, 4 << 10, 256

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

func (b *blob) shareInBulk() {
	if b.size >= leastSharedInBulk {
		b.hash = sha256.Sum256(b.data)
	}
}

func (c *Composer) shareIfWorthwhile(file *blob) {
	if file.size < leastSharedIfRepeated {
		return
	}
	hash := sha256.Sum256(file.data)
	_, repeated := c.seenAttachments.Get(hash)
	if c.seenAttachments.Add(hash, struct{}{}); repeated || file.size >= leastShared {
		file.hash = hash
	}
}

// frozen views bytes that will not change again as a string, without copying them.
func frozen(data []byte) string { return unsafe.String(unsafe.SliceData(data), len(data)) }

// Shared yields the content that must be stored with the message, since Marshal writes only its hash.
func (m *Message) Shared(yield func(Hash, []byte) bool) {
	for _, b := range append(m.blobs(), &m.source) {
		if b.isShared() && !yield(b.hash, b.data) {
			return
		}
	}
}

// IsTemplate reports whether shared content is the source of the message's template.
func (m *Message) IsTemplate(hash Hash) bool { return hash == m.source.hash }

func (m *Message) blobs() []*blob {
	blobs := append(make([]*blob, 0, 4+len(m.attachments)), &m.html, &m.text, &m.commonVariables)
	for i := range m.attachments {
		blobs = append(blobs, &m.attachments[i].content)
	}
	return blobs
}

// common is what all the messages of one email have.
type common struct {
	html, text  blob
	attachments []attachment
	version     *template.Version
	variables   template.Variables
	asJSON      blob // the variables
}

// Share readies an email from which many messages are to be made. They will share its bodies, attachments and present
// variables, which are checked and hashed just once, and use the given version of its template, if it has one.
// Afterwards, Template.Variables are for what differs between the messages. Every error is an *input.Error.
func (e *Email) Share(version *template.Version) (err error) {
	c := &common{version: version}
	c.html, c.text = e.bodies()
	if c.attachments, err = acceptUploads(e.Attachments); err != nil {
		return err
	}
	for i := range c.attachments {
		c.attachments[i].content.shareInBulk()
	}
	if version != nil {
		c.variables, e.Template.Variables = e.Template.Variables, template.Variables{}
		encoded, err := encodeVariables(c.variables)
		if err != nil {
			return err
		}
		c.asJSON = newBlob(encoded)
	}
	for _, b := range []*blob{&c.html, &c.text, &c.asJSON} {
		b.shareInBulk()
	}
	e.common = c
	return nil
}
