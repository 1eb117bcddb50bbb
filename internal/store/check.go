package store

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// Check follows Inspect, and fails where accepting or sending would. Like Inspect, it changes nothing.
func Check(ctx context.Context, database string) error {
	if _, missing := os.Stat(database); !IsPostgres(database) && missing != nil {
		return nil //nolint:nilerr // it is yet to be created
	}
	db, d, err := open(database)
	if err != nil {
		return err
	}
	defer db.Close()
	switch version, err := schemaVersion(ctx, db, d); {
	case err != nil:
		return err
	case IsPostgres(database):
		return checkWrites(ctx, reader{db, d}, version < len(migrations(d)))
	case version >= filesSince:
		return checkFiles(ctx, reader{db, d}, database)
	}
	return nil
}

// checkWrites tries a transaction as a writer makes them.
func checkWrites(ctx context.Context, r reader, toMigrate bool) error {
	tx := newTxn(&Store{reader: r}, 0)
	defer tx.disconnect()
	tx.ctx = ctx
	if err := tx.begin(); err != nil {
		return err
	}
	defer func() { _, _ = tx.exec("ROLLBACK") }()
	return tx.checkPrivileges(toMigrate)
}

func (tx *txn) checkPrivileges(toMigrate bool) error {
	var lacking string
	err := tx.query(`WITH tables AS (SELECT oid, relname, relowner FROM pg_class WHERE oid IN (SELECT to_regclass(name) FROM unnest(ARRAY[
			'messages', 'payloads', 'parts', 'contents', 'content_uses', 'addresses', 'jobs', 'results', 'tallies', 'registers', 'idempotency_keys']) name))
		SELECT 'create tables' WHERE ? AND NOT coalesce(has_schema_privilege(current_schema(), 'CREATE'), FALSE)
		UNION ALL SELECT 'migrate the table ' || relname FROM tables WHERE ? AND NOT pg_has_role(relowner, 'USAGE')
		UNION ALL SELECT privilege || ' on the table ' || relname FROM tables, unnest(ARRAY['SELECT', 'INSERT', 'UPDATE', 'DELETE']) privilege
			WHERE NOT has_table_privilege(oid, privilege)
		LIMIT 1`, toMigrate, toMigrate).one(&lacking)
	if err == nil {
		return fmt.Errorf("the database's user may not %s: make it the owner of the database and its tables", lacking)
	}
	return unlessNotFound(err)
}

// checkFiles fails if a file that a SQLite database names is missing or cut short.
func checkFiles(ctx context.Context, r reader, database string) error {
	database, err := filepath.EvalSymlinks(database)
	if err != nil {
		return err
	}
	folder, lost := &fileFolder{database: database}, []string(nil)
	err = r.query(ctx, storedFiles).each(func(scan scanner) error { // which keeps the server from removing them meanwhile
		var file storedFile
		err := scanFile(scan, &file)
		if info, missing := os.Stat(folder.path(file.name)); missing != nil || info.Size() < int64(file.size) {
			lost = append(lost, file.name)
		}
		return err
	})
	if err != nil || len(lost) == 0 {
		return err
	}
	return lostFiles(database, lost)
}

func lostFiles(database string, names []string) error {
	const shown = 5
	list := strings.Join(names[:min(len(names), shown)], ", ")
	if len(names) > shown {
		list += fmt.Sprintf(" and %d more", len(names)-shown)
	}
	return fmt.Errorf("large attachments are missing or damaged in %s (%s), so the mail that has them cannot be sent or shown: "+
		"if that folder was left behind, move it with the database", (&fileFolder{database: database}).path(""), list)
}
