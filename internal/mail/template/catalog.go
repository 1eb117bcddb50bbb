package template

import (
	"cmp"
	"crypto/sha256"
	"sync"
	"sync/atomic"
)

// A Published is a stored template's version in use. It is compiled when it is first needed.
type Published struct {
	Source Source

	once    sync.Once
	version atomic.Pointer[Version]
	err     error
}

// Version returns it compiled.
func (p *Published) Version() (*Version, error) {
	p.once.Do(func() {
		var version *Version
		version, p.err = Compile(p.Source.Data)
		p.version.Store(version)
	})
	return p.version.Load(), p.err
}

// An Entry is a stored template.
type Entry struct {
	App              string // "" for the server's, which every app may use
	ID, Alias, Title string
	Published        *Published // nil for a draft
}

func (e *Entry) name() string { return cmp.Or(e.Alias, e.ID) }

// A Catalog is all the stored templates at one moment. It never changes. The zero Catalog is empty.
type Catalog struct {
	byApp  map[string]map[string]*Entry // by id and by alias
	byName map[string][]*Published      // likewise, of every app
}

// NewCatalog indexes entries, which must not change afterwards.
func NewCatalog(entries []Entry) *Catalog {
	c := &Catalog{map[string]map[string]*Entry{}, map[string][]*Published{}}
	for i, e := range entries {
		if c.byApp[e.App] == nil {
			c.byApp[e.App] = map[string]*Entry{}
		}
		for _, name := range []string{e.ID, e.name()} {
			c.byApp[e.App][name] = &entries[i]
			if e.Published != nil {
				c.byName[name] = append(c.byName[name], e.Published)
			}
		}
	}
	return c
}

// Compiled returns the translation whose Source has a hash, if this node has it ready.
func (c *Catalog) Compiled(name, locale string, hash [sha256.Size]byte) *Template {
	for _, published := range c.byName[name] {
		if version := published.version.Load(); version != nil {
			if t, err := version.Find(locale); err == nil && t.Source.Hash == hash {
				return t
			}
		}
	}
	return nil
}
