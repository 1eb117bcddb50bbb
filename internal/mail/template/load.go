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
	sources, errs := readFolders(builtin)
	if dir != "" {
		if _, err := os.ReadDir(dir); err != nil {
			return nil, fmt.Errorf("cannot read the templates folder: %w", err)
		}
		own, ownErrs := readFolders(os.DirFS(dir))
		sources, errs = append(sources, own...), append(errs, ownErrs...)
	}
	folders, err := parseFolders(sources)
	errs = append(errs, err)
	set := &Set{versions: map[string]*Version{}}
	set.partials = partialsIn(sources)
	for name := range folders {
		if name != partialsFolder {
			set.versions[name], err = folders.version(storedSource{name, sources})
			errs = append(errs, err)
		}
	}
	if err := errors.Join(errs...); err != nil {
		return nil, tidyErrors(err)
	}
	return set, nil
}

func partialsIn(folders []sourceFolder) []sourceFolder {
	return slices.DeleteFunc(slices.Clone(folders), func(f sourceFolder) bool { return f.Name != partialsFolder })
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

// A folder is a sourceFolder, parsed.
type folder struct {
	locale   string
	files    map[string]*parsedFile
	settings settings
	broken   bool
}

// folderTree holds folders by template name and locale key, the built-in one first.
type folderTree map[string]map[string][]*folder

// parseFolders also returns what it could make of the rest, so that every fault is found at once.
func parseFolders(sources []sourceFolder) (folderTree, error) {
	tree := folderTree{}
	var errs []error
	for _, source := range sources {
		parsed := &folder{locale: source.Locale, files: map[string]*parsedFile{}, broken: source.broken}
		for _, file := range slices.Sorted(maps.Keys(source.Files)) {
			if err := parsed.add(path.Join(source.Name, source.Locale, file), source.Files[file]); err != nil {
				errs, parsed.broken = append(errs, err), true
			}
		}
		if tree[source.Name] == nil {
			tree[source.Name] = map[string][]*folder{}
		}
		key, _ := localeKey(source.Locale)
		tree[source.Name][key] = append(tree[source.Name][key], parsed)
	}
	return tree, errors.Join(errs...)
}

func (f *folder) add(file, text string) (err error) {
	name := strings.ToLower(path.Base(file))
	if strings.HasPrefix(file, partialsFolder+"/") {
		// A partial may stand in the middle of a line, and is called by its name as written.
		text = strings.TrimSuffix(text, "\n")
		name = strings.TrimSuffix(path.Base(file), path.Ext(file)) + path.Ext(name)
	}
	if name == settingsFile {
		f.settings, err = parseSettings(file, text)
	} else {
		f.files[name], err = parseFile(file, text)
	}
	return err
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
// own is broken, which has been reported.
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
		Name: name, Priority: merged.Priority, ExpiresIn: merged.ExpiresIn, From: merged.From, ReplyTo: merged.ReplyTo,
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
