package template

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"text/template/parse"
)

// Load parses the built-in templates and those in dir, which add to
// them and override them file by file. dir may be empty. The error has a line
// for everything that is wrong.
func Load(builtin fs.FS, dir string) (*Set, error) {
	folders := folderTree{}
	errs := folders.read(builtin)
	if dir != "" {
		if _, err := os.ReadDir(dir); err != nil {
			return nil, fmt.Errorf("cannot read the templates folder: %w", err)
		}
		errs = append(errs, folders.read(os.DirFS(dir))...)
	}

	templates := &Set{byName: map[string]map[string]*Template{}}
	for name, translations := range folders {
		if name == partialsFolder {
			continue
		}
		templates.byName[name] = map[string]*Template{}
		// The top folder is built even if it is missing, for the error that this gives.
		for _, key := range append(slices.Collect(maps.Keys(translations)), "") {
			if _, done := templates.byName[name][key]; !done {
				template, err := folders.build(name, key)
				templates.byName[name][key], errs = template, append(errs, err)
			}
		}
	}
	if err := errors.Join(errs...); err != nil {
		return nil, tidyErrors(err)
	}
	return templates, nil
}

// tidyErrors begins each line with its file, and says once what many templates share.
func tidyErrors(err error) error {
	lines := strings.Split(err.Error(), "\n")
	for i, line := range lines {
		lines[i] = strings.TrimPrefix(strings.TrimPrefix(line, "template: "), "html/template:")
	}
	slices.Sort(lines)
	return errors.New(strings.Join(slices.Compact(lines), "\n"))
}

// layers lists the folders that make up a translation; each overrides those before it.
func (f folderTree) layers(name, key string) []*folder {
	var layers []*folder
	for _, key := range localeChain(key) {
		layers = append(layers, f[name][key]...)
	}
	return layers
}

// build makes one translation of a template. It gives nothing if a file of its
// own is broken, which read has reported.
func (f folderTree) build(name, key string) (*Template, error) {
	var merged settings
	files := map[string]*parsedFile{}
	for _, layer := range f.layers(name, key) {
		if layer.broken {
			return nil, nil
		}
		if layer.files[htmlFile] != nil {
			// The text that went with other HTML would say something else, or in another language.
			delete(files, textFile)
		}
		maps.Copy(files, layer.files)
		merged = layer.settings.over(merged)
	}

	t := &Template{
		Name: name, Priority: merged.Priority, ExpiresIn: merged.ExpiresIn,
		Locales: f.locales(name), Example: merged.Example, defaults: merged.Defaults,
	}
	var errs []error
	if files[subjectFile] == nil {
		errs = append(errs, fmt.Errorf("%s: subject.txt is missing", name))
	}
	if files[htmlFile] == nil && files[textFile] == nil {
		errs = append(errs, fmt.Errorf("%s: body.html or body.txt is missing", name))
	}
	uses := map[string]bool{}
	compile := func(file string) *part {
		if files[file] == nil {
			return nil
		}
		part, err := compilePart(files[file], f.partials(key, path.Ext(file)), file == htmlFile, uses)
		errs = append(errs, err)
		return part
	}
	t.subject, t.html, t.text = compile(subjectFile), compile(htmlFile), compile(textFile)
	t.uses = slices.Sorted(maps.Keys(uses))
	return t, errors.Join(errs...)
}

func (f folderTree) locales(name string) []string {
	var locales []string
	for _, key := range slices.Sorted(maps.Keys(f[name])) {
		if key != "" {
			locales = append(locales, f[name][key][0].locale)
		}
	}
	return locales
}

// partials gives the partials of one kind, .html or .txt, by the names that templates call them.
func (f folderTree) partials(key, extension string) map[string]*parse.Tree {
	trees := map[string]*parse.Tree{}
	for _, layer := range f.layers(partialsFolder, key) {
		named := map[string]*parse.Tree{}
		for _, filename := range slices.Sorted(maps.Keys(layer.files)) {
			name, ok := strings.CutSuffix(filename, extension)
			if !ok {
				continue
			}
			file := layer.files[filename]
			if file == nil {
				// Broken, and reported: an empty stand-in spares an error from each of its callers.
				file = &parsedFile{tree: &parse.Tree{Root: &parse.ListNode{NodeType: parse.NodeList}}}
			}
			maps.Copy(trees, file.defines)
			if file.defines[name] == nil {
				named[name] = file.tree
			}
		}
		// A file of that name outranks the default of a {{block}}.
		maps.Copy(trees, named)
	}
	return trees
}
