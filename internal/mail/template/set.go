package template

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A Set is the current version of each template. It is safe for concurrent use.
type Set struct {
	versions map[string]*Version
	partials []sourceFolder
	stored   [2]map[string]*Entry // an app's, then the server's; both hide a folder's of the same name
}

// Names lists the templates in alphabetical order.
func (s *Set) Names() []string {
	names := slices.Collect(maps.Keys(s.versions))
	for _, entries := range s.stored {
		for _, e := range entries {
			if e.Published != nil {
				names = append(names, e.name())
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Version returns a template as it is now.
func (s *Set) Version(name string) (*Version, error) {
	if e := s.Stored(name); e != nil {
		return e.Published.Version()
	}
	if version, ok := s.versions[name]; ok {
		return version, nil
	}
	if s.stored[0][name] != nil || s.stored[1][name] != nil {
		return nil, fmt.Errorf("the template %q is a draft: publish it first", name)
	}
	return nil, fmt.Errorf("there is no template %.100q; the templates are %s", name, s.someNames())
}

// Find returns a translation of a template, as Version.Find does.
func (s *Set) Find(name, locale string) (*Template, error) {
	version, err := s.Version(name)
	if err != nil {
		return nil, err
	}
	return version.Find(locale)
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
