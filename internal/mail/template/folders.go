package template

import (
	"bytes"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	partialsFolder = "_partials"
	subjectFile    = "subject.txt"
	htmlFile       = "body.html"
	textFile       = "body.txt"
	settingsFile   = "template.json"
)

// folder holds the files of a template, of the partials, or of a translation of either.
type folder struct {
	locale   string // as the folder is named; "" for a top folder
	files    map[string]*parsedFile
	settings settings
	broken   bool
}

// folderTree holds folders by template name and locale key, the built-in one first.
type folderTree map[string]map[string][]*folder

// read adds the folders of one source, and returns all that is wrong in them.
func (f folderTree) read(source fs.FS) []error {
	reader := folderReader{source: source, folders: f}
	names, _ := reader.list(".")
	for _, name := range names {
		if name != "lost+found" {
			for _, locale := range reader.readFolder(name, "") {
				reader.readFolder(name, locale)
			}
		}
	}
	return reader.errs
}

type folderReader struct {
	source  fs.FS
	folders folderTree
	errs    []error
}

// list leaves out hidden entries, such as .DS_Store and the ..data of a Kubernetes volume.
func (r *folderReader) list(dir string) (folders, files []string) {
	entries, err := fs.ReadDir(r.source, dir)
	if err != nil {
		r.errs = append(r.errs, err)
	}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		// Stat follows symbolic links; the entry does not.
		if info, err := fs.Stat(r.source, path.Join(dir, entry.Name())); err == nil && info.IsDir() {
			folders = append(folders, entry.Name())
		} else {
			files = append(files, entry.Name())
		}
	}
	return folders, files
}

// readFolder ignores files that are no part of a template, and folders that have no others.
func (r *folderReader) readFolder(name, locale string) (subfolders []string) {
	dir := path.Join(name, locale)
	subfolders, files := r.list(dir)
	files = slices.DeleteFunc(files, func(file string) bool { return !isTemplateFile(name, strings.ToLower(file)) })
	if len(files) == 0 {
		return subfolders
	}
	key, ok := localeKey(locale)
	if !ok {
		r.errs = append(r.errs, fmt.Errorf("%s: a translation's folder is named for its language, such as de or pt-BR", dir))
		return nil
	}
	found := &folder{locale: locale, files: map[string]*parsedFile{}}
	for _, file := range files {
		if err := found.readFile(r.source, path.Join(dir, file)); err != nil {
			r.errs = append(r.errs, err)
			found.broken = true
		}
	}
	if r.folders[name] == nil {
		r.folders[name] = map[string][]*folder{}
	}
	r.folders[name][key] = append(r.folders[name][key], found)
	return subfolders
}

func isTemplateFile(folder, file string) bool {
	if folder == partialsFolder {
		return path.Ext(file) == ".html" || path.Ext(file) == ".txt"
	}
	return file == subjectFile || file == htmlFile || file == textFile || file == settingsFile
}

func (f *folder) readFile(source fs.FS, file string) error {
	text, err := readText(source, file)
	if err != nil {
		return err
	}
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

func readText(source fs.FS, file string) (string, error) {
	data, err := fs.ReadFile(source, file)
	if err != nil {
		return "", err
	}
	data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil || !utf8.Valid(data) || bytes.IndexByte(data, 0) >= 0 {
		return "", fmt.Errorf("%s: the file is not UTF-8 text: save it as UTF-8", file)
	}
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data)), nil
}
