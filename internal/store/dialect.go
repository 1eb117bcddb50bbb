package store

import (
	"database/sql"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/pressly/goose/v3"
)

// A dialect holds all that differs between the two databases.
type dialect struct {
	name     string
	goose    goose.Dialect
	words    *strings.Replacer // fills in the {words} of a query
	numbered bool              // placeholders are $1, $2, …
	timeout  time.Duration     // for one transaction, where the database can hang

	begin          string
	writerSettings string // for the whole connection
	beginPooled    string // begin, with those settings for the one transaction
	now            string // an expression for the database's clock, or 0 if that is ours
	hasTable       string
	lockDirect     string // starts commitDirectly's transactions: it makes them durable, and one at a time
	// These detect a database that was restored from a dump. noteOrigin stores a transaction's id in a row, whose xmin
	// is that same id. Replication, vacuum and pg_upgrade keep xmin; a restore changes it, which isCopy sees.
	isCopy, noteOrigin string
}

func sqliteDialect() dialect {
	return dialect{
		name:  "SQLite",
		goose: goose.DialectSQLite3,
		words: strings.NewReplacer(
			"{id}", "INTEGER", "{bytes}", "BLOB", "{store_payloads_as_they_are}", "",
			"{clustered}", "WITHOUT ROWID", "{then_id}", "", // every SQLite index ends in the id
			"{lock}", "", "{lock_free_jobs}", "", "{lock_against_deletion}", "", "{lock_against_writers}", "", "{position}", "instr",
			"{summary_text}", "CAST(m.summary AS TEXT)", "{history_text}", "CAST(r.history AS TEXT)", "{like_in_any_case}", "LIKE",
			"{in_list}", "IN (SELECT value FROM json_each('[' || trim(?, '{}') || ']'))", "{store_postings_as_they_are}", "",
			// Promising to abort the whole transaction spares SQLite a journal for each statement.
			"{or_abort}", "OR ROLLBACK",
		),
		begin: "BEGIN IMMEDIATE",
		// NORMAL leaves the fsync of a commit to the logSyncer.
		writerSettings: "PRAGMA synchronous = NORMAL; PRAGMA cache_size = -8192",
		now:            "0",
		hasTable:       "SELECT count(*) > 0 FROM sqlite_schema WHERE name = ?",
	}
}

// durableCommit makes a commit mean on disk, and keeps a setting that asks for more.
func durableCommit(local bool) string {
	return fmt.Sprintf(`SELECT set_config('synchronous_commit', 'on', %t) WHERE current_setting('synchronous_commit') = 'off'`, local)
}

// postgresSettings are the writer's. A queue's tables swell and empty faster than their statistics follow, and every
// query of the writer is meant to walk an index. A frozen node must not keep its row locks.
func postgresSettings(local bool) string {
	return fmt.Sprintf(`SELECT set_config('enable_seqscan', 'off', %[1]t), set_config('enable_bitmapscan', 'off', %[1]t),
		set_config('enable_sort', 'off', %[1]t), set_config('enable_hashjoin', 'off', %[1]t), set_config('enable_mergejoin', 'off', %[1]t),
		set_config('enable_material', 'off', %[1]t), set_config('jit', 'off', %[1]t), set_config('plan_cache_mode', 'force_generic_plan', %[1]t),
		set_config('idle_in_transaction_session_timeout', '5s', %[1]t); `, local) + durableCommit(local)
}

func postgresDialect() dialect {
	const begin = "BEGIN ISOLATION LEVEL READ COMMITTED"
	return dialect{
		name:  "PostgreSQL",
		goose: goose.DialectPostgres,
		words: strings.NewReplacer(
			"{id}", "BIGINT", "{bytes}", "BYTEA",
			"{store_payloads_as_they_are}", `ALTER TABLE payloads ALTER payload SET STORAGE EXTERNAL, SET (toast_tuple_target = 8160);
				ALTER TABLE payload_tails ALTER payload SET STORAGE EXTERNAL;`,
			"{clustered}", "", "{then_id}", ", id",
			"{lock}", "FOR UPDATE", "{lock_free_jobs}", "FOR UPDATE OF j SKIP LOCKED", "{position}", "strpos",
			"{summary_text}", "convert_from(m.summary, 'UTF8')", "{history_text}", "convert_from(r.history, 'UTF8')",
			"{like_in_any_case}", `COLLATE "C" ILIKE`,
			"{lock_against_deletion}", "FOR KEY SHARE", "{lock_against_writers}", "FOR NO KEY UPDATE",
			"{in_list}", "= ANY (?)",
			"{store_postings_as_they_are}", "ALTER TABLE search_buckets ALTER postings SET STORAGE EXTERNAL, SET (toast_tuple_target = 8160);",
			"{or_abort}", "",
		),
		numbered:       true,
		timeout:        30 * time.Second,
		begin:          begin,
		writerSettings: postgresSettings(false),
		beginPooled:    begin + "; " + postgresSettings(true),
		now:            "CAST(extract(epoch FROM clock_timestamp()) * 1000000 AS BIGINT)",
		hasTable:       "SELECT to_regclass(?) IS NOT NULL",
		lockDirect:     "SET TRANSACTION ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock(hashtext('mailq migrations')); " + durableCommit(true),
		isCopy:         "SELECT value NOT IN (0, CAST(CAST(xmin AS TEXT) AS BIGINT)) FROM registers WHERE name = 'origin'",
		noteOrigin:     "UPDATE registers SET value = txid_current() % 4294967296 WHERE name = 'origin'",
	}
}

// translate turns a query with {words} and ? placeholders into the database's own SQL.
func (d dialect) translate(query string) string {
	query = d.words.Replace(query)
	if !d.numbered {
		return query
	}
	var numbered strings.Builder
	for i, piece := range strings.Split(query, "?") {
		if i > 0 {
			numbered.WriteString("$" + strconv.Itoa(i))
		}
		numbered.WriteString(piece)
	}
	return numbered.String()
}

// IsPostgres tells a URL from the name of a SQLite file.
func IsPostgres(database string) bool {
	return strings.HasPrefix(database, "postgres://") || strings.HasPrefix(database, "postgresql://")
}

// maxConnections is the writers', and those that reads share.
const maxConnections = 10

func open(database string) (db *sql.DB, d dialect, err error) {
	if IsPostgres(database) {
		d = postgresDialect()
		db, err = openPostgres(database)
	} else {
		d = sqliteDialect()
		db, err = openSQLite(database)
	}
	if err == nil {
		db.SetMaxOpenConns(maxConnections)
		db.SetMaxIdleConns(maxConnections)
	}
	return db, d, err
}
