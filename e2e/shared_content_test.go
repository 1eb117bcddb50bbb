package e2e

import (
	"encoding/hex"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"mailq/internal/store"
	"mailq/internal/testenv"
	"mailq/internal/testenv/smtptest"
)

// noise does not compress, so it takes its full size wherever it is stored.
func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

func databaseSize(t *testing.T, database string) (size int64) {
	if store.IsPostgres(database) {
		must(t, direct(t, database).QueryRow(`SELECT pg_database_size(current_database())`).Scan(&size))
		return size
	}
	files, _ := filepath.Glob(database + "*")
	for _, file := range files {
		info, err := os.Stat(file)
		must(t, err)
		size += info.Size()
	}
	return size
}

func TestABulkJobStoresItsAttachmentAndBodyOnce(t *testing.T) {
	t.Parallel()
	testenv.Databases(t, func(t *testing.T, database string) {
		const rows = 20_000
		relay, file, text := smtptest.Start(t, smtptest.Options{}), noise(200_000), hex.EncodeToString(noise(10_000))
		m := newMailq(t, via(relay), settings{"DATABASE": database}).released().start()
		m.stop()
		before := databaseSize(t, database)
		request := fields{"subject": "Terms", "text": text, "scheduled_at": "in 1 day", "attachments": []fields{{"filename": "terms.pdf", "content": file}}}
		id := parse[email](m.start().postBulk(customerList(rows), request.String()).expect(http.StatusAccepted)).ID
		m.expectBulk(id, bulkJob{Status: "done", Rows: rows, Queued: rows})
		m.stop()
		added := databaseSize(t, database) - before
		if t.Logf("the job added %.1f MB", float64(added)/1e6); added >= 30e6 {
			t.Error("want less than 30 MB")
		}
		m.start()
		for i, to := range []string{"c1@example.org", "c20000@example.org"} {
			m.sendNow(m.findByAddress(to))
			mail := readMIME(t, relay.Wait(i + 1)[i].Data)
			expectBodies(t, mail, text, "")
			expectFiles(t, mail, map[string]string{"terms.pdf": string(file)})
		}
	})
}

func TestASharedAttachmentStaysUntilItsLastMessageIsErased(t *testing.T) {
	t.Parallel()
	testenv.Databases(t, func(t *testing.T, database string) {
		relay, file := smtptest.Start(t, smtptest.Options{}), noise(600_000)
		m := serve(t, relay, settings{"DATABASE": database})
		with := fields{"scheduled_at": "in 1 day", "attachments": []fields{{"filename": "terms.pdf", "content": file}}}
		expectStored := func(want int) {
			t.Helper()
			var got int
			if must(t, direct(t, database).QueryRow(`SELECT count(*) FROM contents`).Scan(&got)); got != want {
				t.Errorf("the file is stored %d times, want %d", got, want)
			}
		}
		m.send(plain("ada@example.org", with))
		last := m.send(plain("bo@example.org", with))
		m.call(otherKey, "POST /emails", plain("ada@example.org", with)).expect(http.StatusAccepted)
		expectStored(2) // once for each app

		m.admin("POST /erase", `{"address": "ada@example.org"}`)
		m.sendNow(last)
		expectFiles(t, readMIME(t, relay.Wait(1)[0].Data), map[string]string{"terms.pdf": string(file)})
		m.waitFor(last, "sent")
		expectStored(1)
		m.admin("POST /erase", `{"address": "bo@example.org"}`)
		expectStored(0)
	})
}
