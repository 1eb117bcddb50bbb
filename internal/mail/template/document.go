package template

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

// A Document is a template as it is written in the editor or through the API. It is stored as JSON.
type Document struct {
	Wording
	Translations map[string]Wording `json:"translations,omitempty"` // by language tag
	From         string             `json:"from,omitempty"`
	ReplyTo      []string           `json:"reply_to,omitempty"`
	Priority     string             `json:"priority,omitempty"`
	ExpiresIn    string             `json:"expires_in,omitempty"`
	Example      Variables          `json:"example,omitempty"`
	Declared     []Declaration      `json:"declared,omitempty"`
}

// A Wording is a Document in one language. What a translation leaves empty, it inherits.
type Wording struct {
	Subject  string    `json:"subject,omitempty"`
	HTML     string    `json:"html,omitempty"`
	Text     string    `json:"text,omitempty"`
	Defaults Variables `json:"defaults,omitempty"`
}

// A Declaration is Resend's description of a variable. A variable works without one.
type Declaration struct {
	Key  string `json:"key"`
	Type string `json:"type"`
}

// Languages lists "", which is the document's own wording, and then its translations.
func (d Document) Languages() []string {
	return append([]string{""}, slices.Sorted(maps.Keys(d.Translations))...)
}

// In returns the wording of one of the Languages.
func (d Document) In(language string) Wording {
	if language == "" {
		return d.Wording
	}
	return d.Translations[language]
}

// Set replaces or adds a wording.
func (d *Document) Set(language string, w Wording) {
	for _, text := range w.files() {
		if *text = lineEnds.Replace(*text); strings.TrimSpace(*text) == "" {
			*text = ""
		}
	}
	if language == "" {
		d.Wording = w
		return
	}
	if d.Translations == nil {
		d.Translations = map[string]Wording{}
	}
	d.Translations[language] = w
}

func (w *Wording) files() map[string]*string {
	return map[string]*string{subjectFile: &w.Subject, htmlFile: &w.HTML, textFile: &w.Text}
}

// Compile makes a version of a document, with the set's partials as they are now. An error is Problems.
func (s *Set) Compile(name string, d Document) (*Version, error) {
	source := storedSource{name, slices.Clone(s.partials)}
	problems := d.check()
	if problems != nil {
		return nil, problems
	}
	optional := d.withInlineFallbacks()
	for _, language := range d.Languages() {
		w, files := d.In(language), map[string]string{}
		own := settings{Defaults: w.Defaults}
		if language == "" {
			own = settings{d.Priority, d.ExpiresIn, d.From, d.ReplyTo, w.Defaults.WithDefaults(optional), d.Example}
			files[subjectFile] = "" // an email may bring its own
		}
		for file, text := range w.files() {
			if *text != "" {
				files[file] = translatePlaceholders(strings.TrimPrefix(*text, "\uFEFF")) // as read from a file by a script
			}
		}
		encoded, _ := json.Marshal(own) // it came from JSON
		files[settingsFile] = string(encoded)
		source.Folders = append(source.Folders, sourceFolder{Name: name, Locale: language, Files: files})
	}
	version, err := source.compile()
	if err != nil {
		return nil, d.problemsIn(name, err)
	}
	return version, nil
}

// Document returns a copy of the version to edit, which gives the same mail.
func (v *Version) Document() Document {
	var source storedSource
	_ = json.Unmarshal(v.Source.Data, &source) // it has been compiled
	top := v.translations[""]
	d := Document{From: top.From, ReplyTo: top.ReplyTo, Priority: top.Priority, ExpiresIn: top.ExpiresIn, Example: maps.Clone(top.Example)}
	for _, language := range append([]string{""}, top.Locales...) {
		key, _ := localeKey(language)
		var w Wording
		for _, f := range source.Folders {
			if other, _ := localeKey(f.Locale); f.Name == source.Name && other == key {
				w.overlay(f.Files)
			}
		}
		w.Subject = strings.TrimSpace(w.Subject)
		d.Set(language, w)
	}
	return d
}

// overlay lays a folder's files over the wording, by the same rules as folderTree.build.
func (w *Wording) overlay(files map[string]string) {
	named := map[string]string{}
	for file, text := range files {
		named[strings.ToLower(file)] = text
	}
	if _, found := named[htmlFile]; found {
		w.Text = ""
	}
	for file, field := range w.files() {
		if text, found := named[file]; found {
			*field = text
		}
	}
	own, _ := parseSettings(settingsFile, named[settingsFile]) // it is valid, or absent
	w.Defaults = own.Defaults.WithDefaults(w.Defaults)
}

// Uses lists the variables that any translation uses.
func (v *Version) Uses() []string {
	var uses []string
	for _, t := range v.translations {
		uses = append(uses, t.uses...)
	}
	slices.Sort(uses)
	return slices.Compact(uses)
}

// NeedsBeyond lists the variables that this version requires and the old one did not, in any language.
func (v *Version) NeedsBeyond(old *Version) (names []string) {
	for _, key := range slices.Concat(slices.Collect(maps.Keys(v.translations)), slices.Collect(maps.Keys(old.translations))) {
		now, _ := v.Find(key)
		before, _ := old.Find(key)
		needed := before.Required()
		names = append(names, slices.DeleteFunc(now.Required(), func(name string) bool { return slices.Contains(needed, name) })...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}
