package mail

import (
	"crypto/sha256"

	"mailq/internal/mail/template"
)

// The sizes from which content is shared. Sharing costs some rows, and a read before sending.
const (
	leastShared           = 128 << 10 // for any attachment
	leastSharedIfRepeated = 4 << 10   // for one that has come before
	leastSharedInBulk     = 256       // for what a bulk job's messages have in common
)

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

// common is what the messages of a bulk job have in common.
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
