package mail

import (
	"errors"
	"fmt"

	"mailq/internal/mail/template"
)

// ErrUnreadable marks a fault in a stored message itself, as against one in fetching its shared content.
var ErrUnreadable = errors.New("the stored message cannot be read")

// A Fetch reads shared content from where the message is stored.
type Fetch func(Hash) ([]byte, error)

// Open returns the message that Marshal wrote. It keeps payload, which must not change afterwards. An error is
// fetch's, or else ErrUnreadable.
func (c *Composer) Open(payload []byte, fetch Fetch) (*Message, error) {
	m, err := unmarshal(payload)
	if err != nil {
		return nil, err
	}
	m.unsubscribeURL = c.previewLink(m)
	for _, b := range m.blobs() {
		if b.isShared() {
			if err := c.fetchContent(b, fetch); err != nil {
				return nil, err
			}
		}
	}
	if m.template != "" {
		if m.compiled, err = c.templateOf(m, fetch); err != nil {
			return nil, err
		}
		if m.source.isShared() {
			m.source.data = m.compiled.Source.Data
		}
	}
	return m, nil
}

func (c *Composer) fetchContent(b *blob, fetch Fetch) error {
	var found bool
	if b.data, found = c.contents.get(b.hash); found {
		return nil
	}
	if err := b.fetch(fetch); err != nil {
		return err
	}
	c.contents.add(b.hash, b.data)
	return nil
}

func (b *blob) fetch(fetch Fetch) (err error) {
	if b.data, err = fetch(b.hash); err == nil && len(b.data) != b.size {
		return errDamaged
	}
	return err
}

func (c *Composer) templateOf(m *Message, fetch Fetch) (*template.Template, error) {
	if !m.source.isShared() { // format 1 stored only the name
		current, err := c.Templates().Find(m.template, m.locale)
		return current, unreadable(err)
	}
	if recent, found := c.compiled.Get(m.source.hash); found {
		return recent, nil
	}
	if stored := c.stored.Load().Compiled(m.template, m.locale, m.source.hash); stored != nil {
		c.compiled.Add(m.source.hash, stored)
		return stored, nil
	}
	compiled, err := c.Templates().Find(m.template, m.locale)
	if err != nil || compiled.Source.Hash != m.source.hash {
		if err := m.source.fetch(fetch); err != nil {
			return nil, err
		}
		if compiled, err = compile(m.source.data, m.locale); err != nil {
			return nil, unreadable(err)
		}
	}
	c.compiled.Add(m.source.hash, compiled)
	return compiled, nil
}

func compile(source []byte, locale string) (*template.Template, error) {
	version, err := template.Compile(source)
	if err != nil {
		return nil, err
	}
	return version.Find(locale)
}

func unreadable(cause error) error {
	if cause == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", ErrUnreadable, cause)
}
