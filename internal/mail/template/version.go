package template

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
)

// A Version is a template, with its translations and the partials, as it was at one time. It never changes.
type Version struct {
	Source       Source
	translations map[string]*Template // by locale key; "" is the top folder
}

// A Source is all that Compile needs to make a template again, on any node.
type Source struct {
	Data []byte
	Hash [sha256.Size]byte
}

// storedSource is a Source's Data. It is stored with mail, so every later mailq must be able to read it.
type storedSource struct {
	Name    string         `json:"name"`
	Folders []sourceFolder `json:"folders"` // each overrides those before it
}

// only keeps the template's own folders and the partials, in the locales that wanted takes.
func (s storedSource) only(wanted func(localeKey string) bool) Source {
	s.Folders = slices.DeleteFunc(slices.Clone(s.Folders), func(f sourceFolder) bool {
		key, _ := localeKey(f.Locale)
		return f.Name != s.Name && f.Name != partialsFolder || !wanted(key)
	})
	data, _ := json.Marshal(s) // it sorts the files, so every node gets the same hash
	return Source{data, sha256.Sum256(data)}
}

// Compile makes a version from the Data of its Source, or of one of its translations' Source.
func Compile(data []byte) (*Version, error) {
	var source storedSource
	if err := json.Unmarshal(data, &source); err != nil {
		return nil, fmt.Errorf("the stored template is damaged: %w", err)
	}
	return source.compile()
}

func (s storedSource) compile() (*Version, error) {
	folders, err := parseFolders(s.Folders)
	if err != nil {
		return nil, tidyErrors(err)
	}
	version, err := folders.version(s)
	if err != nil {
		return nil, tidyErrors(err)
	}
	return version, nil
}

func (f folderTree) version(source storedSource) (*Version, error) {
	v := &Version{source.only(func(string) bool { return true }), map[string]*Template{}}
	// The top folder is built even if it is missing, for the error that this gives.
	keys := append(slices.Collect(maps.Keys(f[source.Name])), "")
	slices.Sort(keys)
	var errs []error
	for _, key := range slices.Compact(keys) {
		t, err := f.build(source.Name, key)
		if t != nil {
			t.Source = source.only(func(other string) bool { return slices.Contains(localeChain(key), other) })
		}
		v.translations[key], errs = t, append(errs, err)
	}
	return v, errors.Join(errs...)
}

// Find returns the closest translation: de-AT, else de, else the top folder.
func (v *Version) Find(locale string) (*Template, error) {
	key, ok := localeKey(locale)
	if !ok {
		return nil, fmt.Errorf("locale %.40q is not a language tag such as de or pt-BR", locale)
	}
	for v.translations[key] == nil {
		key = localeParent(key)
	}
	return v.translations[key], nil
}

// From is the sender of an email that names none, in every language. It may be empty.
func (v *Version) From() string { return v.translations[""].From }
