package store

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

// A meter keeps a Store's gauge current.
type meter struct {
	mu                  sync.Mutex
	gauge               gauge
	committed, outdated chan struct{}

	surveying lock
	surveys   pace
}

func newMeter(options Options) *meter {
	return &meter{
		gauge:     gauge{limit: options.SizeLimit, outcomeSize: outcomeSize, refused: map[Rung]refusal{}},
		committed: make(chan struct{}, 1), outdated: make(chan struct{}, 1), surveying: newLock(),
	}
}

// ExpectFollowUps keeps room for each outcome to bring n further jobs.
func (s *Store) ExpectFollowUps(n int) {
	s.meter.update(func(g *gauge) { g.outcomeSize = outcomeSize + int64(n)*followUpSize })
}

func (m *meter) update(change func(*gauge)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	change(&m.gauge)
}

// A pace keeps work that may be slow to a tenth of the time.
type pace struct{ next time.Time }

func (p *pace) due() bool { return !time.Now().Before(p.next) }

func (p *pace) done(began time.Time) { p.next = time.Now().Add(9 * time.Since(began)) }

// gauge returns a copy, with the disk as it is now. Not every file system can say.
func (s *Store) gauge() (g gauge) {
	s.meter.update(func(shared *gauge) {
		g = *shared
		g.refused = maps.Clone(shared.refused)
	})
	if !s.Shared() {
		g.file, g.log = lengthOf(s.file.path), lengthOf(s.log.path)
		if free, total, err := diskSpace(filepath.Dir(s.file.path)); err == nil {
			g.diskFree, g.diskSize = free, total
		}
	}
	return g
}

// lengthOf is 0 for a file that is missing.
func lengthOf(path string) int64 {
	info, err := os.Stat(path)
	if err != nil {
		return 0
	}
	return info.Size()
}

// Space needs no database: it asks the file system, and has the rest from TendSpace.
func (s *Store) Space() Space {
	g := s.gauge()
	return g.tightest(time.Now())
}

// Committed gets a value when this node may have changed the database.
func (s *Store) Committed() <-chan struct{} { return s.meter.committed }

// Outdated gets a value when so much has been accepted since the last measurement that the next should not wait.
func (s *Store) Outdated() <-chan struct{} { return s.meter.outdated }

func raise(signal chan<- struct{}) {
	select {
	case signal <- struct{}{}:
	default:
	}
}

func (s *Store) noteWrite(n need) {
	s.meter.update(func(g *gauge) {
		if delete(g.refused, n.rung); s.Shared() {
			g.take(n)
		} else {
			g.added += n.files // the writer measures the rest
		}
		if g.limit > 0 && g.added > g.limit/50 {
			raise(s.meter.outdated)
		}
	})
}

// noteRefusal ignores mail that is too large for any room, which says nothing of other mail. A bulk job waits all
// the same.
func (s *Store) noteRefusal(n need) {
	if g := s.gauge(); n.rung == BulkMail || g.couldEverFit(n) {
		s.meter.update(func(g *gauge) { g.refused[n.rung] = refusal{n, time.Now()} })
	}
}

// plenty is more bytes than can be written between two measurements. With that much room, an estimate will do.
const plenty = 1 << 30

// gaugeFor returns the gauge by which to judge a write. On SQLite it measures first, unless the rung has plenty of
// room. On PostgreSQL measuring is too slow for that.
func (s *Store) gaugeFor(rung Rung, query queryFunc) (gauge, error) {
	if g := s.gauge(); s.Shared() || g.fits(need{rung: rung, files: plenty}) {
		return g, nil
	}
	err := s.measurePages(query(pagesQuery))
	return s.gauge(), err
}

const (
	unsentQuery = `SELECT coalesce(sum(unsent), 0) FROM tallies WHERE scope = 'mail' AND minute = 0`
	pagesQuery  = `SELECT (page_count - freelist_count) * page_size, freelist_count * page_size, (` + unsentQuery + `)
		FROM pragma_page_count, pragma_freelist_count, pragma_page_size`
)

func (s *Store) measurePages(found rows) error {
	var pages, reusable, unsent int64
	err := found.one(&pages, &reusable, &unsent)
	if err == nil {
		s.meter.update(func(g *gauge) { g.pages, g.reusable, g.unsent = pages, reusable, unsent })
	}
	return err
}

// measure brings the gauge up to date. The slow part is left out if it was done just now, unless that is forced.
func (s *Store) measure(ctx context.Context, force bool) error {
	if !s.Shared() {
		if err := s.measurePages(s.query(ctx, pagesQuery)); err != nil {
			return err
		}
	}
	s.meter.surveying.Lock()
	defer s.meter.surveying.Unlock()
	before := s.gauge()
	if before.limit == 0 || !force && !s.meter.surveys.due() {
		return nil
	}
	defer s.meter.surveys.done(time.Now())
	var surveyed, unsent int64
	var err error
	if s.Shared() {
		err = s.query(ctx, `SELECT `+liveBytes()+`, (`+unsentQuery+`)`).one(&surveyed, &unsent)
	} else {
		surveyed, err = s.files.size()
	}
	if err == nil {
		s.meter.update(func(g *gauge) {
			if g.surveyed, g.added = surveyed, g.added-before.added; s.Shared() {
				g.unsent += unsent - before.unsent
			}
		})
	}
	return err
}

// liveBytes is an expression for the space that PostgreSQL's live rows take, since its files do not shrink when
// rows are deleted. It reads at most samplePages of each table, the same ones each time, and no value that is stored
// out of line. So it is an estimate, and costs about the same at any size.
func liveBytes() string {
	const samplePages = 1000
	tables := []struct {
		name, columns  string
		fixed, indexed int // bytes for the other columns, and for the indexes and the narrow tables that go with a row
	}{
		{"messages", "recipients search summary", 150, 200},
		{"payloads", "payload", 50, 30},
		{"parts", "payload", 50, 40},
		{"jobs", "pause_group", 120, 130},
		{"results", "cause history", 70, 60},
		{"idempotency_keys", "fingerprint receipt", 60, 80},
		{"bulk_chunks", "content", 50, 40},
		{"bulk_rejections", "address cause", 60, 70},
	}
	var sums []string
	for _, t := range tables {
		size := fmt.Sprintf(`%d + coalesce(pg_column_size(%s), 0)`, t.fixed, strings.ReplaceAll(t.columns, " ", `), 0) + coalesce(pg_column_size(`))
		share := fmt.Sprintf(`least(1, %d * 8192.0 / greatest(pg_relation_size('%s'), 1))`, samplePages, t.name)
		// A row that fits in a page also takes its share of what that page cannot use.
		sums = append(sums, fmt.Sprintf(`(SELECT coalesce(sum(%d + CASE WHEN size < 8160 THEN 8192 / (8160 / size) ELSE size * 1.04 END), 0) / %s
			FROM (SELECT %s AS size FROM %s TABLESAMPLE SYSTEM (100 * %[2]s) REPEATABLE (0)) sample)`, t.indexed, share, size, t.name))
	}
	return `CAST(` + strings.Join(sums, ` + `) + ` AS BIGINT)`
}
