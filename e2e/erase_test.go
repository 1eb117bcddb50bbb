package e2e

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"mailq/internal/testenv/smtptest"
)

// personMark is in every part of the mail to one person, and nowhere else.
var personMark = regexp.MustCompile(`person\d{4}`)

// peopleIn counts each person's marks in a SQLite database's files.
func peopleIn(t *testing.T, database string) map[string]int {
	found := map[string]int{}
	must(t, filepath.WalkDir(filepath.Dir(database), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			for _, mark := range personMark.FindAllString(contentOf(t, path), -1) {
				found[mark]++
			}
		}
		return err
	}))
	return found
}

func TestErasedMailLeavesNoByteInTheFiles(t *testing.T) {
	t.Parallel()
	const people, callers, emailsEach = 30, 16, 150
	person := func(n int) string { return fmt.Sprintf("person%04d", n) }
	// Replies quote the address, and retries make rows grow, so that pages split and cells move.
	relay := smtptest.Start(t, smtptest.Options{Script: func(step smtptest.Step) smtptest.Reply {
		switch luck := rand.IntN(10); {
		case step.Stage != smtptest.RCPT || luck > 3:
			return smtptest.Reply{}
		case luck == 0:
			return smtptest.Reply{Line: "550 5.1.1 <" + step.Recipient + "> is unknown"}
		default:
			return smtptest.Reply{Line: "450 4.2.1 <" + step.Recipient + "> is busy"}
		}
	}})
	m := newMailq(t, via(relay), settings{"MAX_ATTEMPTS": "3"}).released().start()
	var sending sync.WaitGroup
	for caller := range uint64(callers) {
		sending.Go(func() {
			random := rand.New(rand.NewPCG(caller, 1))
			for range emailsEach {
				who := person(random.IntN(people))
				body := strings.Repeat("Dear "+who+", here is your news.\n", 1<<random.IntN(9))
				if answer := m.call(appKey, "POST /emails", plain(who+"@example.org", fields{"subject": "For " + who, "text": body})); answer.status != http.StatusAccepted {
					t.Errorf("status %d: %s", answer.status, answer.body)
				}
			}
		})
	}
	for n := range people { // shared content: in one part, in two, and in a file
		size := []int{50_000, 300_000, 1_100_000}[n%3]
		file := []byte(person(n) + strings.Repeat(" ", size) + person(n))
		for range 2 {
			m.send(plain(person(n)+"@example.org", fields{"attachments": []fields{{"filename": "record.bin", "content": file}}}))
		}
	}
	sending.Wait()
	if m.drain().Dead == 0 {
		t.Fatal("no dead letters")
	}

	erased := 0
	for n := range people {
		erased += parse[struct{ Count int }](m.admin("POST /erase", fields{"address": person(n) + "@example.org"}.String())).Count
		if n%5 != 0 && n != people-1 {
			continue
		}
		found := peopleIn(t, m.settings["DATABASE"])
		for other := range people {
			if left := found[person(other)]; (left == 0) != (other <= n) {
				t.Errorf("after erasing up to %s, the files name %s %d times", person(n), person(other), left)
			}
		}
	}
	if all := callers*emailsEach + 2*people; erased != all {
		t.Errorf("erased %d emails of %d", erased, all)
	}
}
