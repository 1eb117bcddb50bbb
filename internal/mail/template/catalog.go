package template

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"maps"
	"slices"
	"strings"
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

// Version compiles it once.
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

// NewCatalog keeps entries.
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

// With lays an app's stored templates, and under them the server's, over a set.
func (s *Set) With(c *Catalog, app string) *Set {
	return &Set{s.versions, s.partials, [...]map[string]*Entry{c.byApp[app], c.byApp[""]}}
}

// Stored returns the published template that a name leads to, or nil if it leads to a folder's or to none.
func (s *Set) Stored(name string) *Entry {
	for _, entries := range s.stored {
		if e := entries[name]; e != nil && e.Published != nil {
			return e
		}
	}
	return nil
}

// Title is what people call one of the Names.
func (s *Set) Title(name string) string {
	if e := s.Stored(name); e != nil {
		return e.Title
	}
	return name
}

// someNames keeps an error short however many templates there are.
func (s *Set) someNames() string {
	const most = 30
	names := s.Names()
	if len(names) > most {
		names = append(names[:most], "and more")
	}
	return strings.Join(names, ", ")
}

// SharesPartialsWith reports whether a version was made with the partials that the set has now.
func (s *Set) SharesPartialsWith(v *Version) bool {
	var source storedSource
	_ = json.Unmarshal(v.Source.Data, &source) // it has been compiled
	return slices.EqualFunc(s.partials, partialsIn(source.Folders), func(a, b sourceFolder) bool {
		return a.Locale == b.Locale && maps.Equal(a.Files, b.Files)
	})
}
