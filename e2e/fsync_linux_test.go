package e2e

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/smtp"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"mailq/internal/testenv"
	"mailq/internal/testenv/smtptest"
	"mailq/internal/testenv/syscallgate"
)

// kill -9 leaves the page cache, so it cannot show a missing fsync. This test notes what a power cut would leave at
// the moment of each 202, each 250 and each dot, and afterwards starts a mailq on each of those disks.
func TestNoAnswerAndNoNextDotComesBeforeItsFsync(t *testing.T) {
	t.Parallel()
	small, large := "Hello there\n", incompressible(1_200_000)+"\n"
	for _, c := range []struct {
		name, text          string
		callers, emailsEach int
		failing             string // a pattern for paths
		failures            []int  // which of their fsyncs fail, counted from 1
	}{
		{name: "slow fsyncs", text: small, callers: 6, emailsEach: 4},
		{name: "the log's fsync fails soon", text: small, callers: 6, emailsEach: 2, failing: "mailq.db-wal", failures: []int{2}},
		{name: "the log's fsync fails later", text: small, callers: 6, emailsEach: 3, failing: "mailq.db-wal", failures: []int{8}},
		{name: "large mail", text: large, callers: 2, emailsEach: 1},
		{name: "a large file's fsync fails", text: large, callers: 2, emailsEach: 1, failing: "mailq.db-files/*", failures: []int{1, 2}},
		{name: "its folder's fsync fails", text: large, callers: 2, emailsEach: 1, failing: "mailq.db-files", failures: []int{1, 2}},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			w := startWitness(t)
			var matching, failed atomic.Int64
			w.disk.misbehave(func(path string) bool {
				if ok, _ := filepath.Match(c.failing, strings.TrimPrefix(path, w.folder+"/")); !ok || !slices.Contains(c.failures, int(matching.Add(1))) {
					return false
				}
				failed.Add(1)
				return true
			})

			var callers sync.WaitGroup
			for caller := range c.callers {
				submit := []func(to, text string) bool{w.post, w.submit}[caller%2]
				callers.Go(func() {
					for range c.emailsEach {
						w.insist(submit, c.text)
					}
				})
			}
			callers.Wait()
			if c.failing == "mailq.db-wal" {
				w.mailq.waitForLog("the disk failed to store a commit")
				<-w.mailq.exited
				w.mailq.start()
			}
			w.mailq.drain()
			w.disk.misbehave(nil)
			w.insist(w.post, small) // surely after every failure
			w.mailq.kill()

			if c.failing != "" && failed.Load() == 0 {
				t.Errorf("there was no fsync of %s to fail", c.failing)
			}
			if c.text == large && !slices.Contains(w.disk.afterPowerCut().folders, "mailq.db-files") {
				t.Error("the large mail went into no file")
			}
			promises := w.promisesSoFar()
			if c.failing == "" && c.text == small && !slices.ContainsFunc(promises, func(p promise) bool { return p.sent }) {
				t.Error("no connection carried a second message")
			}
			expectKept(t, "kill -9", w.folder, promises)
			for len(promises) > 0 && !t.Failed() {
				n := 1
				for n < len(promises) && promises[n].disk == promises[0].disk {
					n++
				}
				expectKept(t, "a power cut", promises[0].disk.restore(t), promises[:n])
				promises = promises[n:]
			}
		})
	}
}

// A promise is what an answer or a dot says about the disk.
type promise struct {
	to, by string
	sent   bool // the disk has not only the message, but also that the relay took it
	disk   *diskImage
}

// A witness plays mailq's callers, its relay and its disk, and notes the promises that they get.
type witness struct {
	t      *testing.T
	mailq  *mailq
	folder string
	disk   *syncedDisk
	relay  *smtptest.Server
	emails atomic.Int64

	mu       sync.Mutex
	promises []promise
	previous map[int]string // the last recipient on each of the relay's connections
}

func startWitness(t *testing.T) *witness {
	folder, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	w := &witness{t: t, folder: folder, disk: newSyncedDisk(t, folder), previous: map[int]string{}}
	w.relay = smtptest.Start(t, smtptest.Options{Script: w.watchDots})
	w.mailq = newMailq(t, via(w.relay), submissionOn, settings{"DATABASE": filepath.Join(folder, "mailq.db"), "WORKERS": "2"}).released()
	w.mailq.launch = func(process *exec.Cmd) error {
		release, err := w.disk.gate().Start(process)
		if errors.Is(err, syscallgate.ErrUnsupported) {
			testenv.Missing(t, err.Error())
		}
		t.Cleanup(release)
		return err
	}
	w.mailq.start().waitForLog("taking mail over SMTP")
	return w
}

func (w *witness) note(p promise) {
	w.mu.Lock()
	defer w.mu.Unlock()
	p.disk = w.disk.afterPowerCut()
	w.promises = append(w.promises, p)
}

func (w *witness) promisesSoFar() []promise {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.promises)
}

func (w *witness) watchDots(step smtptest.Step) smtptest.Reply {
	if step.Stage == smtptest.Dot {
		w.mu.Lock()
		previous := w.previous[step.Connection]
		w.previous[step.Connection] = step.Recipients[0]
		w.mu.Unlock()
		if previous != "" {
			w.note(promise{to: previous, by: "the next dot", sent: true})
		}
	}
	return smtptest.Reply{}
}

// insist submits mail to one new address after another, until one is accepted or mailq has ended.
func (w *witness) insist(submit func(to, text string) bool, text string) {
	for began := time.Now(); time.Since(began) < testenv.Patience; {
		select {
		case <-time.After(rand.N(10 * time.Millisecond)): // so that mail also comes while an fsync is under way
		case <-w.mailq.exited:
			return
		}
		if submit(fmt.Sprintf("u%d@example.org", w.emails.Add(1)), text) {
			return
		}
	}
	w.t.Error("mailq accepts no more mail")
}

func (w *witness) post(to, text string) bool {
	accepted := w.mailq.call(appKey, "POST /emails", plain(to, fields{"text": text})).status == http.StatusAccepted
	if accepted {
		w.note(promise{to: to, by: "202"})
	}
	return accepted
}

func (w *witness) submit(to, text string) bool {
	c, err := smtp.Dial(w.mailq.smtpAddress())
	if err != nil {
		return false
	}
	defer c.Close()
	if errors.Join(c.Auth(smtp.PlainAuth("", "anyone", appKey, "127.0.0.1")), c.Mail("app@example.com"), c.Rcpt(to)) != nil {
		return false
	}
	data, err := c.Data()
	if err != nil {
		return false
	}
	fmt.Fprintf(data, "From: app@example.com\nTo: %s\nSubject: Hello\n\n%s", to, text)
	accepted := data.Close() == nil
	if accepted {
		w.note(promise{to: to, by: "250"})
	}
	return accepted
}

// expectKept starts a mailq on what is left in a folder. It must send all that was accepted, and nothing again that was promised to be sent.
func expectKept(t *testing.T, after, folder string, promises []promise) {
	t.Helper()
	relay := smtptest.Start(t, smtptest.Options{})
	m := newMailq(t, via(relay), settings{"DATABASE": filepath.Join(folder, "mailq.db")}).released().start()
	defer m.kill()
	m.drain()
	copies := copiesByAddress(relay)
	for _, p := range promises {
		switch found := parse[emailList](m.admin("GET /emails?q="+p.to, "")).Data; {
		case len(found) == 0:
			t.Errorf("%s after %s loses the mail to %s", after, p.by, p.to)
		case found[0].LastEvent != "sent":
			t.Errorf("%s after %s leaves the mail to %s %s: %s", after, p.by, p.to, found[0].LastEvent, found[0].Cause)
		case p.sent && copies[p.to] > 0:
			t.Errorf("%s after %s repeats the mail to %s", after, p.by, p.to)
		}
	}
}
