package store

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
)

// minFileSize keeps ordinary mail clear of a file's two further fsyncs.
const minFileSize = 1 << 20

// A fileFolder holds large payloads and content beside a SQLite database. SQLite would write each byte twice, on
// the one goroutine that all commits wait for; a file is written once, by the request that brought it.
//
// A file is on disk before the commit that names it, and is removed only when no reader can see that row. A crash
// can therefore leave a file without a row, which the next sweep removes, but never a row without its file.
//
// A file's name is its database's prefix, a random part, and its checksum, with dots between them.
type fileFolder struct {
	database string
	prefix   string
	pending  sync.Map // the names of files whose commit is not over

	mu   sync.Mutex
	mode fs.FileMode // the database's, once the folder is known to be on disk
}

func (f *fileFolder) path(name string) string { return filepath.Join(f.database+"-files", name) }

// create makes the folder if need be, and returns the mode for its files.
func (f *fileFolder) create() (fs.FileMode, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.mode != 0 {
		return f.mode, nil
	}
	info, err := os.Stat(f.database)
	if err != nil {
		return 0, err
	}
	mode := info.Mode().Perm()
	if err := os.MkdirAll(f.path(""), mode|mode&0o444>>2); err != nil {
		return 0, err
	}
	if err := syncFolder(filepath.Dir(f.database)); err != nil {
		return 0, err
	}
	f.mode = mode
	return mode, nil
}

func syncFolder(path string) error {
	if runtime.GOOS == "windows" { // which cannot, and flushes a file's name with the file
		return nil
	}
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

// write returns a new file's name, which the caller must give to done, or "" if data belongs in the database.
// That includes all data once the disk is filling, since the writer keeps the reserve and can reuse free pages.
func (f *fileFolder) write(data []byte) string {
	if f == nil || len(data) < minFileSize {
		return ""
	}
	if free, total, err := diskSpace(filepath.Dir(f.database)); err == nil && total > 0 && free <= plenty {
		return ""
	}
	mode, err := f.create()
	if err != nil {
		return ""
	}
	name := f.prefix + rand.Text() + checksum(data)
	f.pending.Store(name, nil)
	file, err := os.OpenFile(f.path(name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err == nil {
		_, err = file.Write(data)
		err = errors.Join(err, file.Sync(), file.Close(), syncFolder(f.path("")))
	}
	if err != nil {
		f.done([]string{name}, true)
		return ""
	}
	return name
}

func checksum(data []byte) string {
	return fmt.Sprintf(".%08x", crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)))
}

// done follows the commit for which files were written. If that surely names none of them, they go at once.
func (f *fileFolder) done(names []string, unused bool) {
	for _, name := range names {
		if unused {
			_ = os.Remove(f.path(name)) // or else a sweep will
		}
		f.pending.Delete(name)
	}
}

// fill appends a file to whole, up to its capacity. A missing, short or altered file adds nothing, like a damaged part.
func (f *fileFolder) fill(whole []byte, name string) ([]byte, error) {
	file, err := os.Open(f.path(name))
	if err == nil {
		defer file.Close()
		data, sum := whole[len(whole):cap(whole)], filepath.Ext(name) // the first names had no checksum
		if _, err = io.ReadFull(file, data); err == nil && (sum == "" || sum == checksum(data)) {
			return whole[:cap(whole)], nil
		}
	}
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = nil
	}
	return whole, err
}

// size adds up the files, but for those whose commit is not over.
func (f *fileFolder) size() (bytes int64, err error) {
	entries, err := f.settled()
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil { // or it has just gone
			bytes += info.Size()
		}
	}
	return bytes, err
}

// settled lists the files that no commit is about to name.
func (f *fileFolder) settled() ([]fs.DirEntry, error) {
	entries, err := os.ReadDir(f.path(""))
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
		return nil, unavailable(err)
	}
	return slices.DeleteFunc(entries, func(entry fs.DirEntry) bool {
		_, pending := f.pending.Load(entry.Name())
		return pending || !entry.Type().IsRegular()
	}), nil
}

const fileNames = `SELECT file FROM parts WHERE file <> ''`

// check refuses a database that was moved without its folder.
func (f *fileFolder) check(ctx context.Context, r reader) error {
	if f == nil {
		return nil
	}
	if _, err := os.Stat(f.path("")); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := r.query(ctx, fileNames+` LIMIT 1`).one(new(string)); err != nil {
		return unlessNotFound(err)
	}
	return fmt.Errorf("the folder %s, which holds large attachments, is missing: move it with the database, or make an empty one to give those up", f.path(""))
}

// adoptFiles refuses a folder that holds another database's files, which a sweep would take for leftovers.
func (s *Store) adoptFiles(ctx context.Context) error {
	if s.files == nil {
		return nil
	}
	const mark = "files"
	id, err := s.Mark(ctx, mark)
	if err != nil {
		return err
	}
	isNew := id == 0
	if isNew {
		id = s.Now().UnixMicro()
	}
	s.files.prefix = fmt.Sprintf("%x.", id)
	unused, err := s.files.unused(ctx, s.reader)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(unused, func(name string) bool { return isNew || isOfOtherDatabase(name, s.files.prefix) }) {
		return fmt.Errorf("the folder %s holds large attachments of another database than %s: put that database back, or move the folder away",
			s.files.path(""), s.files.database)
	}
	if isNew {
		return s.change(MoveMark(mark, 0, id))
	}
	return nil
}

func isOfOtherDatabase(name, prefix string) bool {
	return strings.Count(name, ".") == 2 && !strings.HasPrefix(name, prefix)
}

// unused lists the files that no row names, and no commit is about to.
func (f *fileFolder) unused(ctx context.Context, r reader) (names []string, err error) {
	if f == nil {
		return nil, nil
	}
	entries, err := f.settled()
	if len(entries) == 0 {
		return nil, err
	}
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	// The rows are read last, so that they include those of every commit that was over just now.
	used := map[string]bool{}
	err = r.query(ctx, fileNames).each(func(scan scanner) error {
		var name string
		err := scan(&name)
		used[name] = true
		return err
	})
	return slices.DeleteFunc(names, func(name string) bool { return used[name] }), err
}

// purge removes what deleted rows leave behind: their files, and their copies in the log. With onlyForFiles it
// does nothing unless there is such a file.
func (s *Store) purge(ctx context.Context, onlyForFiles bool) error {
	unused, err := s.files.unused(ctx, s.reader)
	if err != nil || onlyForFiles && len(unused) == 0 {
		return err
	}
	// The log can be emptied only when no reader, such as a backup, still sees the rows.
	if err := s.truncateLog(ctx); err != nil {
		return err
	}
	for _, name := range unused {
		if failure := os.Remove(s.files.path(name)); !errors.Is(failure, fs.ErrNotExist) {
			err = errors.Join(err, failure)
		}
	}
	return unavailable(err)
}
