package store

// SQLite's writer stops for a checkpoint when its log is full, and copies all of the log into the database. Most of
// that is done beforehand, beside the writer, each time that the log has grown by about this much.
const checkpointEvery = 4 << 20

// pagesOfACommit is roughly what a commit adds to the log besides its payloads, in bytes.
const pagesOfACommit = 64 << 10

// A checkpointer is nil on PostgreSQL.
type checkpointer struct {
	grown int // the writer's alone
	due   chan struct{}
}

func (c *checkpointer) noteCommit(group []*write) {
	if c == nil {
		return
	}
	c.grown += pagesOfACommit
	for _, w := range group {
		c.grown += w.bytes
	}
	if c.grown >= checkpointEvery {
		c.grown = 0
		raise(c.due)
	}
}

func (s *Store) checkpointAhead() {
	for {
		select {
		case <-s.checkpoints.due:
			_, _ = s.pool.Exec(`PRAGMA wal_checkpoint`) // failing that, the writer does it all
		case <-s.closing:
			return
		}
	}
}
