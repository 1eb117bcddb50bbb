package e2e

import (
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"mailq/internal/testenv"
	"mailq/internal/testenv/smtptest"
)

func TestABackupUnderLoadHoldsAllThatWasAcceptedAndStartsPaused(t *testing.T) {
	t.Parallel()
	relay := smtptest.Start(t, smtptest.Options{})
	m := newMailq(t, via(relay)).released().start()
	load := startTraffic(t, 8, nil, m)
	load.waitFor(http.StatusAccepted, 300)
	stall := standStill(t, relay, smtptest.DATA, smtptest.Reply{})
	stall.waitFor(8)
	load.waitFor(http.StatusAccepted, 100)
	waiting := m.send(plain("waiting@example.org"))

	before, file := load.soFar(), filepath.Join(t.TempDir(), "copy.db")
	if output, code := m.run("backup", file); code != 0 || !strings.Contains(output, "starts paused") {
		t.Fatalf("exit code %d: %s", code, output)
	}
	load.stop()
	load.answeredOnly(http.StatusAccepted)
	if output, code := m.run("backup", file); code == 0 || !strings.Contains(output, "already exists") {
		t.Errorf("a second backup to the same file: exit code %d: %s", code, output)
	}
	if m.health().Paused {
		t.Error("the backup paused the original")
	}
	m.kill()

	second := smtptest.Start(t, smtptest.Options{})
	restored := newMailq(t, via(second), settings{"DATABASE": file}).released().start()
	restored.waitForLog("this database is a backup")
	for to, id := range before {
		if got := restored.email(id).To; len(got) != 1 || got[0] != to {
			t.Fatalf("email %s is to %v, want %s", id, got, to)
		}
	}
	restored.call(appKey, "POST /emails/"+waiting+"/cancel", "").refused(http.StatusConflict, "too_late", "may have")
	health := restored.health()
	if !health.Paused || len(second.Messages()) > 0 {
		t.Fatalf("the copy is not paused: %+v", health)
	}

	restored.admin("POST /queue/resume", "")
	restored.drain()
	gotOnceEach(t, health.Pending, second)
	copies := copiesByAddress(relay, second)
	for to := range before {
		if copies[to] != 1 {
			t.Fatalf("%s got %d copies", to, copies[to])
		}
	}
}

// expectRestored checks that a database which holds one waiting email knows that it is a copy.
func expectRestored(t *testing.T, database, waiting string) {
	t.Helper()
	relay := smtptest.Start(t, smtptest.Options{})
	m := serve(t, relay, settings{"DATABASE": database})
	m.waitForLog("this database is a backup")
	m.call(appKey, "POST /emails/"+waiting+"/cancel", "").expect(http.StatusConflict)
	m.admin("POST /queue/resume", "")
	m.stop()
	if m.start().health().Paused {
		t.Error("a restart paused it again")
	}
}

func TestARestoredPostgresDumpStartsPausedByItself(t *testing.T) {
	t.Parallel()
	original, restored, dump := testenv.Postgres(t), testenv.Postgres(t), filepath.Join(t.TempDir(), "mailq.dump")
	m := serve(t, smtptest.Start(t, smtptest.Options{}), settings{"DATABASE": original})
	waiting := m.send(plain("ana@example.org", fields{"scheduled_at": "in 1 hour"}))
	runProgram(t, "pg_dump", "--format=custom", "--file="+dump, original)
	runProgram(t, "pg_restore", "--no-owner", "--dbname="+restored, dump)
	expectRestored(t, restored, waiting)

	m.stop()
	runProgram(t, "psql", "--command=VACUUM FULL FREEZE registers", original)
	if m.start().health().Paused {
		t.Error("the original is paused")
	}
	m.call(appKey, "POST /emails/"+waiting+"/cancel", "").expect(http.StatusOK)
}

func TestMarkRestoredPausesASnapshot(t *testing.T) {
	t.Parallel()
	testenv.Databases(t, func(t *testing.T, database string) {
		m := newMailq(t, via(smtptest.Start(t, smtptest.Options{})), settings{"DATABASE": database})
		m.expectRun("mark-restored", 1)
		waiting := m.start().send(plain("ana@example.org", fields{"scheduled_at": "in 1 hour"}))
		m.stop()
		if output, code := m.run("mark-restored"); code != 0 || !strings.Contains(output, "starts paused") {
			t.Fatalf("exit code %d: %s", code, output)
		}
		expectRestored(t, database, waiting)
	})
}
