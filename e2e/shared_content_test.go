package e2e

import (
	"encoding/hex"
	"fmt"
	"testing"

	"mailq/internal/testenv"
	"mailq/internal/testenv/smtptest"
	"mailq/internal/testenv/storetest"
)

func TestABulkJobStoresItsAttachmentAndBodyOnce(t *testing.T) {
	t.Parallel()
	testenv.Databases(t, func(t *testing.T, database string) {
		const rows = 20_000
		relay, file, text := smtptest.Start(t, smtptest.Options{}), noise(200_000), hex.EncodeToString(noise(10_000))
		m := newMailq(t, via(relay), settings{"DATABASE": database}).released().start()
		m.stop()
		before := databaseSize(t, database)
		request := fields{"subject": "Terms", "text": text, "scheduled_at": "in 1 day", "attachments": []fields{{"filename": "terms.pdf", "content": file}}}
		id := m.start().acceptBulk(customerList(rows), request.String())
		m.expectBulk(id, bulkJob{Status: "done", Rows: rows, Queued: rows})
		m.stop()
		added := databaseSize(t, database) - before
		if t.Logf("the job added %.1f MB", float64(added)/1e6); added >= rows*1500 {
			t.Error("want less than 1,500 bytes for each row")
		}
		m.start()
		for i, to := range []string{"c1@example.org", fmt.Sprintf("c%d@example.org", rows)} {
			m.sendNow(m.findByAddress(to))
			mail := readMIME(t, relay.Wait(i + 1)[i].Data)
			expectBodies(t, mail, text, "")
			expectFiles(t, mail, map[string]string{"terms.pdf": string(file)})
		}
	})
}

func TestASharedAttachmentStaysUntilItsLastMessageIsErased(t *testing.T) {
	t.Parallel()
	storetest.Databases(t, func(t *testing.T, database string) {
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
		m.sendAs(otherKey, plain("ada@example.org", with))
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
