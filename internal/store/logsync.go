package store

import (
	"context"
	"log/slog"
	"os"
	"sync/atomic"
)

// syncsAtOnce lets a commit start its fsync without waiting for the last one's, even on a slow disk.
const syncsAtOnce = 4

// A logSyncer puts SQLite's write-ahead log on disk after each commit, while the writer goes on with the next.
// Nobody learns of a commit before that: neither those who asked for it, nor any reader. It is nil on PostgreSQL.
type logSyncer struct {
	path string
	// Each fsync under way has a descriptor of its own, since the kernel reports a failed write once to each.
	next *os.File // nil while the writer has no connection
	idle chan *os.File

	unsynced *commit                // the one that the writer is making, if any
	latest   atomic.Pointer[commit] // that a reader may have seen
}

// A commit counts once it and all before it are on disk.
type commit struct{ counts, previous chan struct{} }

// open is for each new connection of the writer. While that lasts, SQLite does not replace the file.
func (l *logSyncer) open() error {
	if l == nil {
		return nil
	}
	l.idle = make(chan *os.File, syncsAtOnce)
	for range syncsAtOnce {
		file, err := os.OpenFile(l.path, os.O_RDWR, 0)
		if err != nil {
			l.closeIdle(len(l.idle))
			return unavailable(err)
		}
		l.idle <- file
	}
	l.next = <-l.idle
	return nil
}

// close waits for the fsyncs under way.
func (l *logSyncer) close() {
	if l != nil && l.next != nil {
		l.idle <- l.next
		l.next = nil
		l.closeIdle(syncsAtOnce)
	}
}

func (l *logSyncer) closeIdle(n int) {
	for range n {
		_ = (<-l.idle).Close()
	}
}

// expectCommit makes readers wait from now on, since they may see the commit before it has returned.
func (l *logSyncer) expectCommit() {
	if l == nil || l.unsynced != nil {
		return
	}
	l.unsynced = &commit{counts: make(chan struct{})}
	if previous := l.latest.Swap(l.unsynced); previous != nil {
		l.unsynced.previous = previous.counts
	}
}

// afterSync calls answer once all commits so far are on disk. It returns when there is room for a further fsync, so
// that on a slow disk the next group grows meanwhile.
func (l *logSyncer) afterSync(answer func()) {
	if l == nil || l.next == nil {
		answer()
		return
	}
	l.expectCommit() // a refusal too may rest on an earlier commit
	file, commit := l.next, l.unsynced
	go func() {
		if err := syncData(file); err != nil {
			// The kernel may have dropped what it could not write, and SQLite would go on adding to a log with a hole.
			// Only a new start checks the log, and cuts it back to what is whole.
			slog.Error("stopping, because the disk failed to store a commit", "file", l.path, "error", err)
			os.Exit(1)
		}
		if commit.previous != nil {
			<-commit.previous
		}
		close(commit.counts)
		answer()
		l.idle <- file
	}()
	l.next, l.unsynced = <-l.idle, nil
}

// await returns once all that a reader can have seen is on disk.
func (l *logSyncer) await(ctx context.Context) error {
	if l == nil {
		return nil
	}
	if commit := l.latest.Load(); commit != nil {
		select {
		case <-commit.counts:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}
