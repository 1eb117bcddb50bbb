package e2e

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"database/sql"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/minio/minlz"

	"mailq/internal/store"
	"mailq/internal/testenv"
)

// direct reaches a database behind mailq's back.
func direct(t *testing.T, database string) *sql.DB {
	driver := "pgx"
	if !store.IsPostgres(database) {
		driver, database = "sqlite", fmt.Sprintf("%s?_pragma=busy_timeout(%d)", database, testenv.Patience.Milliseconds())
	}
	db, err := sql.Open(driver, database)
	must(t, err)
	t.Cleanup(func() { db.Close() })
	return db
}

func execute(t *testing.T, database, statements string) {
	t.Helper()
	db := direct(t, database)
	defer db.Close()
	_, err := db.Exec(statements)
	must(t, err)
}

func isTrue(t *testing.T, database, query string) func() bool {
	db := direct(t, database)
	return func() (answer bool) {
		must(t, db.QueryRow(query).Scan(&answer))
		return answer
	}
}

func databaseSize(t *testing.T, database string) (size int64) {
	if store.IsPostgres(database) {
		must(t, direct(t, database).QueryRow(`SELECT pg_database_size(current_database())`).Scan(&size))
		return size
	}
	files, _ := filepath.Glob(database + "*")
	for _, file := range files {
		info, err := os.Stat(file)
		must(t, err)
		size += info.Size()
	}
	return size
}

// placesOf names the columns and the files that hold any of some texts, in any letter case, decoded or as they are.
func (m *mailq) placesOf(texts ...string) []string {
	found := map[string]bool{}
	search := func(place string, content []byte) {
		content = bytes.ToLower(content)
		if slices.ContainsFunc(texts, func(text string) bool { return bytes.Contains(content, bytes.ToLower([]byte(text))) }) {
			found[place] = true
		}
	}
	database, folders := m.settings["DATABASE"], []string{m.process.Dir} // its TMPDIR
	tables := `SELECT tablename FROM pg_tables WHERE schemaname = 'public'`
	if !store.IsPostgres(database) {
		tables, folders = `SELECT name FROM sqlite_schema WHERE type = 'table'`, append(folders, filepath.Dir(database))
	}
	db := direct(m.t, database)
	defer db.Close()
	eachCell(m.t, db, tables, func(_ string, table []byte) {
		eachCell(m.t, db, `SELECT * FROM `+string(table), func(column string, cell []byte) {
			var receipt struct{ Note []byte }
			search(string(table)+"."+column, cell)
			if decoded, err := minlz.Decode(nil, cell); err == nil {
				cell = decoded
			} else if column == "receipt" && json.Unmarshal(cell, &receipt) == nil {
				cell = receipt.Note
			}
			search(string(table)+"."+column, unpack(cell))
			search(string(table)+"."+column, cell)
		})
	})
	for _, folder := range folders {
		must(m.t, filepath.WalkDir(folder, func(path string, _ fs.DirEntry, _ error) error {
			content, _ := os.ReadFile(path) // which may be a folder, or have just gone
			search("a file in "+filepath.Base(filepath.Dir(path)), content)
			return nil
		}))
	}
	return slices.Sorted(maps.Keys(found))
}

// unpack returns the content of a gzip or ZIP file, or nothing.
func unpack(file []byte) []byte {
	var parts []io.Reader
	if part, err := gzip.NewReader(bytes.NewReader(file)); err == nil {
		parts = append(parts, part)
	} else if archive, err := zip.NewReader(bytes.NewReader(file), int64(len(file))); err == nil {
		for _, entry := range archive.File {
			part, _ := entry.Open()
			parts = append(parts, part)
		}
	}
	content, _ := io.ReadAll(io.MultiReader(parts...))
	return content
}

func eachCell(t *testing.T, db *sql.DB, query string, visit func(column string, cell []byte)) {
	rows, err := db.Query(query)
	must(t, err)
	defer rows.Close()
	columns, err := rows.Columns()
	must(t, err)
	for rows.Next() {
		cells, into := make([][]byte, len(columns)), make([]any, len(columns))
		for i := range cells {
			into[i] = &cells[i]
		}
		must(t, rows.Scan(into...))
		for i, cell := range cells {
			visit(columns[i], cell)
		}
	}
	must(t, rows.Err())
}

// expectNowhere waits for retention, which finishes an erasure.
func (m *mailq) expectNowhere(texts ...string) {
	m.t.Helper()
	var places []string
	defer func() {
		if len(places) > 0 {
			m.t.Logf("it is still in %q", places)
		}
	}()
	testenv.Eventually(m.t, "the address to be nowhere", func() bool { places = m.placesOf(texts...); return len(places) == 0 })
}
