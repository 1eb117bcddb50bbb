package template

import (
	"maps"
	"slices"
	"text/template/parse"
)

// Written is a template that comes with a request, and has no folder. An empty body is absent.
type Written struct{ Name, Subject, HTML, Text string }

// Write compiles a template that may call the set's partials, such as the layout.
func (s *Set) Write(w Written) (*Version, error) {
	files := map[string]string{subjectFile: w.Subject, htmlFile: w.HTML, textFile: w.Text}
	maps.DeleteFunc(files, func(name, text string) bool { return text == "" && name != subjectFile })
	source := storedSource{Name: w.Name, Folders: append(slices.Clip(s.partials), sourceFolder{Name: w.Name, Files: files})}
	return Compile(source.only(func(locale string) bool { return locale == "" }).Data)
}

// Line compiles one line of text, such as a subject or a header. Try fills it in.
func Line(name, text string) (*Template, error) {
	file, err := parseFile(name, text)
	if err != nil {
		return nil, tidyErrors(err)
	}
	t, uses := &Template{Name: name}, map[string]bool{}
	t.subject, err = compilePart(file, map[string]*parse.Tree{}, false, uses)
	t.uses = slices.Sorted(maps.Keys(uses))
	return t, err
}
