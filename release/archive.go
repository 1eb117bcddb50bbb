package main

import (
	"archive/tar"
	"archive/zip"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
)

type file struct {
	name    string
	mode    fs.FileMode
	content []byte
}

// manual lists the documents that go with the program, by their names in the repository.
func manual() []string {
	pages, _ := fs.Glob(os.DirFS(repository), "docs/*.*") // the pattern is valid
	return append([]string{"README.md", "CHANGELOG.md", "LICENSE"}, pages...)
}

func archiveFiles(system, binary string) (files []file, err error) {
	add := func(name, source string, mode fs.FileMode) {
		content, failure := os.ReadFile(source)
		files, err = append(files, file{name, mode, content}), errors.Join(err, failure)
	}
	add(filepath.Base(binary), binary, 0o755)
	if system == "linux" {
		add("mailq.service", "mailq.service", 0o644)
		add("mailq.env", "mailq.env", 0o600)
	}
	for _, name := range manual() {
		add(name, filepath.Join(repository, name), 0o644)
	}
	return files, err
}

func (r *release) writeTar(w io.Writer, folder string, files []file) error {
	compressed := gzip.NewWriter(w)
	archive := tar.NewWriter(compressed)
	for _, f := range files {
		header := &tar.Header{Name: path.Join(folder, f.name), Mode: int64(f.mode), Size: int64(len(f.content)), ModTime: r.date}
		if err := archive.WriteHeader(header); err != nil {
			return err
		}
		if _, err := archive.Write(f.content); err != nil {
			return err
		}
	}
	return errors.Join(archive.Close(), compressed.Close())
}

func (r *release) writeZip(w io.Writer, folder string, files []file) error {
	archive := zip.NewWriter(w)
	for _, f := range files {
		header := &zip.FileHeader{Name: path.Join(folder, f.name), Method: zip.Deflate, Modified: r.date}
		header.SetMode(f.mode)
		entry, err := archive.CreateHeader(header)
		if err != nil {
			return err
		}
		if _, err := entry.Write(f.content); err != nil {
			return err
		}
	}
	return archive.Close()
}
