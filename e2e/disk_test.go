package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"mailq/internal/testenv"
	"mailq/internal/testenv/smtptest"
)

// smallDisk returns a folder that is a file system of its own.
func smallDisk(t *testing.T, megabytes int) string {
	folder := t.TempDir()
	if output, err := exec.Command("mount", "-t", "tmpfs", "-o", fmt.Sprintf("size=%dm", megabytes), "tmpfs", folder).CombinedOutput(); err != nil {
		testenv.Missing(t, fmt.Sprintf("cannot mount a tmpfs, which takes root on Linux: %v: %s", err, output))
	}
	t.Cleanup(func() {
		if output, err := exec.Command("umount", folder).CombinedOutput(); err != nil {
			t.Errorf("umount: %v: %s", err, output)
		}
	})
	return folder
}

func TestMailqStopsAcceptingWhileItCanStillEmptyItsDisk(t *testing.T) {
	t.Parallel()
	for _, disk := range []struct{ megabytes, bodySize int }{{4, 10}, {32, 100_000}, {48, 1_100_000}} {
		t.Run(fmt.Sprintf("%d MB", disk.megabytes), func(t *testing.T) {
			t.Parallel()
			relay := smtptest.Start(t, smtptest.Options{})
			database := filepath.Join(smallDisk(t, disk.megabytes), "mailq.db")
			m := newMailq(t, via(relay), settings{"DATABASE": database, "KEEP_BODIES": "1s"}).released().start()
			m.admin("POST /queue/pause", "")
			body := fields{"text": incompressible(disk.bodySize)}
			load := startTraffic(t, 8, body, m)
			load.waitFor(http.StatusServiceUnavailable, 40)
			load.stop()
			load.answeredOnly(http.StatusAccepted, http.StatusServiceUnavailable)
			const overhead = 1000
			if stored := load.count(http.StatusAccepted) * (disk.bodySize + overhead); stored < disk.megabytes<<20/4 {
				t.Errorf("it refused mail with only %d bytes of it stored", stored)
			}

			m.admin("POST /queue/resume", "")
			m.drain()
			gotOnceEach(t, load.count(http.StatusAccepted), relay)
			load.arrived(0, relay)

			// Retention alone makes room.
			load = startTraffic(t, 1, body, m)
			load.waitFor(http.StatusAccepted, 20)
			load.stop()
		})
	}
}

func TestADiskThatAnotherFileFillsCostsNoMailAndRepeatsNone(t *testing.T) {
	t.Parallel()
	relay, folder := smtptest.Start(t, smtptest.Options{}), smallDisk(t, 64)
	m := newMailq(t, via(relay), settings{"DATABASE": filepath.Join(folder, "mailq.db")}).released().start()
	stall := standStill(t, relay, smtptest.Dot, smtptest.Reply{})
	const waiting = 100
	m.sendNumbered(0, waiting)
	stall.waitFor(8)
	m.admin("POST /erase", `{"address":"nobody@example.org"}`) // empties the log, whose spare room could hold every outcome

	hog := filepath.Join(folder, "hog")
	if err := os.WriteFile(hog, make([]byte, 64<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("filling the disk: %v", err)
	}
	load := startTraffic(t, 4, nil, m)
	stall.end()
	m.waitForLog("cannot record an outcome")
	load.waitFor(http.StatusServiceUnavailable, 100)
	m.call(appKey, "POST /emails", plain("ana@example.org")).refused(http.StatusServiceUnavailable, "storage_unavailable", "disk")
	if m.health().Pending == 0 {
		t.Error("nothing is pending, though outcomes cannot be recorded")
	}

	if err := os.Remove(hog); err != nil {
		t.Fatal(err)
	}
	load.waitFor(http.StatusAccepted, 100)
	load.stop()
	m.drain()
	load.answeredOnly(http.StatusAccepted, http.StatusServiceUnavailable)
	load.arrived(0, relay)
	gotOnceEach(t, waiting+load.count(http.StatusAccepted), relay)
}
