package mail

import (
	"cmp"
	"crypto/cipher"
	"sync/atomic"

	lru "github.com/hashicorp/golang-lru/v2"

	"mailq/internal/mail/template"
)

// Composer accepts emails as messages, and builds messages for the wire. It is safe for concurrent use.
type Composer struct {
	from      Address
	templates atomic.Pointer[template.Set]
	stored    atomic.Pointer[template.Catalog]
	signers   atomic.Pointer[map[string][]Signer] // by domain

	contents        *contentCache
	compiled        *lru.Cache[Hash, *template.Template] // by their sources
	seenAttachments *lru.Cache[Hash, struct{}]           // to notice one that comes again

	tokens     cipher.AEAD // of unsubscribe links
	linkPrefix string      // empty if there can be none
}

// NewComposer returns a Composer. from is the sender of emails that name none, and may be empty.
func NewComposer(from string, templates *template.Set, signers []Signer) (*Composer, error) {
	c := Composer{contents: newContentCache()}
	// These fail only for a size of zero.
	c.compiled, _ = lru.New[Hash, *template.Template](128)
	c.seenAttachments, _ = lru.New[Hash, struct{}](1024)
	if from != "" {
		var err error
		if c.from, err = ParseAddress(from); err != nil {
			return nil, err
		}
	}
	c.SetTemplates(templates)
	c.SetStoredTemplates(new(template.Catalog))
	c.SetSigners(signers)
	return &c, nil
}

// SetTemplates replaces the templates. Accepted mail keeps those that it has.
func (c *Composer) SetTemplates(templates *template.Set) {
	c.templates.Store(cmp.Or(templates, new(template.Set)))
}

// SetStoredTemplates does the same for those of the database.
func (c *Composer) SetStoredTemplates(stored *template.Catalog) { c.stored.Store(stored) }

// Templates returns the built-in templates and the folder's.
func (c *Composer) Templates() *template.Set { return c.templates.Load() }

// TemplatesFor returns all the templates that an app may send with.
func (c *Composer) TemplatesFor(app string) *template.Set {
	return c.Templates().With(c.stored.Load(), app)
}
