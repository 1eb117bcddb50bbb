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

// A sourceFolder is the text of a template, of the partials, or of a translation of either. Versions store it as JSON.
type sourceFolder struct {
	Name   string            `json:"name"`
	Locale string            `json:"locale,omitempty"` // as the folder is named; "" for a top folder
	Files  map[string]string `json:"files"`
	broken bool              // a file could not be read
}

// readFolders returns the folders of one source, and all that is wrong in them.
func readFolders(source fs.FS) ([]sourceFolder, []error) {
	reader := folderReader{source: source}
	names, _ := reader.list(".")
	for _, name := range names {
		if name != "lost+found" {
			for _, locale := range reader.readFolder(name, "") {
				reader.readFolder(name, locale)
			}
		}
	}
	return reader.folders, reader.errs
}

type folderReader struct {
	source  fs.FS
	folders []sourceFolder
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
	if _, ok := localeKey(locale); !ok {
		r.errs = append(r.errs, fmt.Errorf("%s: a translation's folder is named for its language, such as de or pt-BR", dir))
		return nil
	}
	found := sourceFolder{Name: name, Locale: locale, Files: map[string]string{}}
	for _, file := range files {
		if text, err := readText(r.source, path.Join(dir, file)); err != nil {
			r.errs, found.broken = append(r.errs, err), true
		} else {
			found.Files[file] = text
		}
	}
	r.folders = append(r.folders, found)
	return subfolders
}

func isTemplateFile(folder, file string) bool {
	if folder == partialsFolder {
		return path.Ext(file) == ".html" || path.Ext(file) == ".txt"
	}
	return file == subjectFile || file == htmlFile || file == textFile || file == settingsFile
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
	return lineEnds.Replace(string(data)), nil
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")
