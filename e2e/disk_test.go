package e2e

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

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
	m.admin("POST /erase", `{"address":"nobody@example.org"}`) // this truncates SQLite's log, which could else hold every outcome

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

	must(t, os.Remove(hog))
	load.waitFor(http.StatusAccepted, 100)
	load.stop()
	m.drain()
	load.answeredOnly(http.StatusAccepted, http.StatusServiceUnavailable)
	load.arrived(0, relay)
	gotOnceEach(t, waiting+load.count(http.StatusAccepted), relay)
}

func TestOnASmallDiskBulkWaitsLoginCodesGoAndTheOperatorHears(t *testing.T) {
	t.Parallel()
	relay := smtptest.Start(t, smtptest.Options{Script: refusingByPrefix(map[string]string{"c": "451 4.7.1 Not so many"})}) // so that the job's mail stays
	discord, alerting := withDiscord(t)
	m := newMailq(t, via(relay), alerting, bulkTemplates(t), settings{"DATABASE": filepath.Join(smallDisk(t, 20), "mailq.db")}).released().start()
	loginCode := func() { m.waitFor(m.send(plain("ana@example.org", fields{"priority": "high"})), "sent") }
	later := fields{"text": incompressible(100_000), "scheduled_at": "in 1 day"}

	untilItWaits := func(letter string) string {
		job := m.acceptBulk(customerList(20_000), letter)
		testenv.Eventually(t, "the job to wait", func() bool {
			return strings.Contains(m.admin("GET /bulk/"+job, "").body, `"waiting_for":"disk"`)
		})
		return job
	}
	untilItWaits(strings.Replace(bulkLetter, "{", `{"scheduled_at":"in 1 day",`, 1))
	m.expectBulk(m.startBulk("email,first name\nnext@example.org,N\n"), bulkJob{Status: "done", Rows: 1, Queued: 1, Sent: 1})
	job := untilItWaits(bulkLetter)
	m.admin("GET /metrics", "").showing(`mailq_disk_refusing{mail="bulk"} 1`, `mailq_disk_refusing{mail="ordinary"} 0`, "mailq_disk_used_bytes")
	m.waitFor(m.send(plain("ordinary@example.org")), "sent")
	loginCode()
	if !m.health().Accepting {
		t.Error("it is not accepting, though only bulk mail waits")
	}

	testenv.Eventually(t, "a refusal", func() bool {
		return m.call(appKey, "POST /emails", plain("ana@example.org", later)).status == http.StatusServiceUnavailable
	})
	if m.health().Accepting {
		t.Error("it is accepting, though ordinary mail is refused")
	}
	m.call("", "GET /health", "").expect(http.StatusOK)
	for range 20 {
		loginCode()
	}
	for _, alert := range []string{"The disk is filling up", "Only high-priority mail"} {
		testenv.Eventually(t, "the alert "+alert, func() bool {
			return slices.ContainsFunc(discord.received(), func(post hookPost) bool { return strings.Contains(post.body, alert) })
		})
	}

	m.admin("POST /bulk/"+job+"/cancel", "")
	testenv.Eventually(t, "room", func() bool { return m.health().Accepting })
	m.send(plain("ana@example.org", later))
}

func TestEachRungGetsItsShareOfTheDiskHoweverFullTheLogIs(t *testing.T) {
	t.Parallel()
	const stored, tenthOfTheSpace = 104_000, 1_398_000
	for _, emptiedAfter := range []int{0, 6, 12} {
		t.Run(fmt.Sprintf("emptied after %d", emptiedAfter), func(t *testing.T) {
			t.Parallel()
			m := newMailq(t, via(smtptest.Start(t, smtptest.Options{})), settings{"DATABASE": filepath.Join(smallDisk(t, 20), "mailq.db")}).released().start()
			m.admin("POST /queue/pause", "")
			send := func(priority string, most int) (accepted int) {
				letter := plain("ana@example.org", fields{"text": incompressible(100_000), "priority": priority})
				for accepted < most && m.call(appKey, "POST /emails", letter).status == http.StatusAccepted {
					accepted++
				}
				return accepted
			}
			expectTenths := func(what string, accepted, tenths int) {
				if want := tenths * tenthOfTheSpace / stored; accepted < want-2 || accepted > want+2 {
					t.Errorf("%d %s mails were taken, want about %d", accepted, what, want)
				}
			}
			send("normal", emptiedAfter)
			m.admin("POST /erase", `{"address":"nobody@example.org"}`) // this truncates SQLite's log
			expectTenths("ordinary", emptiedAfter+send("normal", 1000), 9)
			expectTenths("high", send("high", 1000), 1)
		})
	}
}

func TestTemporaryFilesLeaveRoomForLoginCodes(t *testing.T) {
	t.Parallel()
	folder := smallDisk(t, 20)
	m := newMailq(t, via(smtptest.Start(t, smtptest.Options{})), settings{"DATABASE": filepath.Join(folder, "mailq.db")}).released()
	m.tempFolder = folder
	m.start()
	// The 18 MB that this upload sends before it stalls would fit on the disk, and stay there.
	upload := connect(t, m.url)
	go func() {
		_, _ = io.WriteString(upload, requestHead("POST /emails", appKey, 30<<20, "")+strings.Repeat(" ", 18<<20))
	}()
	must(t, upload.SetReadDeadline(time.Now().Add(testenv.Patience)))
	if status, _ := bufio.NewReader(upload).ReadString('\n'); !strings.Contains(status, "503") {
		t.Errorf("the upload got %q", status)
	}
	m.waitFor(m.send(plain("ana@example.org", fields{"priority": "high"})), "sent")
}

func TestDroppingStopsWhileOtherMailStillHasRoom(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"drop-oldest", "drop-newest"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			relay := smtptest.Start(t, smtptest.Options{})
			m := newMailq(t, via(relay), settings{"DATABASE": filepath.Join(smallDisk(t, 20), "mailq.db"), "QUEUE_LIMIT": "2", "QUEUE_FULL": mode}).released().start()
			m.admin("POST /queue/pause", "")
			letter, accepted := plain("ana@example.org", fields{"text": incompressible(200_000)}), 0
			answer := m.call(appKey, "POST /emails", letter)
			for ; answer.status == http.StatusAccepted; accepted++ {
				answer = m.call(appKey, "POST /emails", letter)
			}
			answer.refused(http.StatusServiceUnavailable, "queue_full", "the queue is full")
			if health := m.health(); !health.Accepting || health.Pending != 2 || health.Dead != accepted-2 || accepted < 20 {
				t.Errorf("after %d were accepted: %+v", accepted, health)
			}
			m.admin("POST /queue/resume", "")
			m.drain()
			m.waitFor(m.send(letter), "sent")

			m.admin("POST /dead-letters/delete", `{"all":true}`)
			testenv.Eventually(t, "room", func() bool {
				return strings.Contains(m.admin("GET /metrics", "").body, `mailq_disk_refusing{mail="bulk"} 0`)
			})
		})
	}
}

func TestTheFileStopsGrowingUnderSteadyLoad(t *testing.T) {
	t.Parallel()
	const rounds, emails, bodySize = 4, 200, 10_000
	relay := smtptest.Start(t, smtptest.Options{})
	m := newMailq(t, via(relay), settings{"KEEP_BODIES": "1s", "KEEP_HISTORY": "1s"}).released().start()
	batch := "[" + strings.Repeat(","+plain("ana@example.org", fields{"text": incompressible(bodySize)}), 50)[1:] + "]"
	// A round ends when retention has caught up, so that the test does not depend on the machine's speed.
	for range rounds {
		for range emails / 50 {
			m.call(appKey, "POST /emails/batch", batch).expect(http.StatusAccepted)
		}
		testenv.Eventually(t, "retention to take the round", func() bool { return len(parse[emailList](m.admin("GET /emails?limit=1", "")).Data) == 0 })
	}
	relay.Wait(rounds * emails)
	size := func(suffix string) int64 {
		info, err := os.Stat(m.settings["DATABASE"] + suffix)
		must(t, err)
		return info.Size()
	}
	testenv.Eventually(t, "the log to be emptied", func() bool { return size("-wal") == 0 })
	if oneRound := int64(emails * bodySize); size("") > oneRound*3/2 {
		t.Errorf("the file has %d bytes, after %d rounds of %d", size(""), rounds, oneRound)
	}
}
