package storetest

import (
	"errors"
	"testing"

	"mailq/internal/testenv"
)

// spares are the PostgreSQL databases of tests that have ended.
var spares = make(chan string, 1000)

// keepSeed copies the rows that a new database starts with. Without its origin, mailq will not take the rows that
// are put back for a restored dump.
const keepSeed = `UPDATE registers SET value = 0 WHERE name = 'origin';
	CREATE SCHEMA seed;
	DO $$ DECLARE name text; BEGIN
		FOR name IN SELECT relname FROM pg_class WHERE relnamespace = 'public'::regnamespace AND relkind = 'r' AND pg_relation_size(oid) > 0 LOOP
			EXECUTE format('CREATE TABLE seed.%1$I AS TABLE %1$I', name);
		END LOOP;
	END $$`

// reset waits out the connections that a killed process has left, since they might still write.
const reset = `DO $$ DECLARE name text; BEGIN
		LOOP
			PERFORM pg_terminate_backend(pid) FROM pg_stat_activity
				WHERE datname = current_database() AND backend_type = 'client backend' AND pid <> pg_backend_pid();
			EXIT WHEN NOT FOUND;
			PERFORM pg_sleep(0.005), pg_stat_clear_snapshot();
		END LOOP;
		EXECUTE (SELECT 'TRUNCATE ' || string_agg(oid::regclass::text, ', ') || ' CASCADE' FROM pg_class
			WHERE relnamespace = 'public'::regnamespace AND relkind = 'r' AND pg_relation_size(oid) > 0);
		FOR name IN SELECT relname FROM pg_class WHERE relnamespace = 'seed'::regnamespace AND relkind = 'r' LOOP
			EXECUTE format('INSERT INTO %1$I TABLE seed.%1$I', name);
		END LOOP;
	END $$`

// Postgres returns the URL of a database on the server in TEST_POSTGRES_URL. A later test gets it again, emptied.
func Postgres(t testing.TB) (database string) {
	t.Helper()
	select {
	case database = <-spares:
		testenv.Check(t, testenv.Execute(database, reset))
	default:
		database = testenv.CreatePostgres(t)
		if err := errors.Join(migrate(database), testenv.Execute(database, keepSeed)); err != nil {
			t.Fatal(errors.Join(err, testenv.DropPostgres(database)))
		}
	}
	t.Cleanup(func() { spares <- database })
	return database
}

func dropSpares() (err error) {
	for range len(spares) {
		err = errors.Join(err, testenv.DropPostgres(<-spares))
	}
	return err
}
