package e2e

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/smtp"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"mailq/internal/testenv"
	"mailq/internal/testenv/smtptest"
)

// stallOn sends text on a new connection, as far as it is read within two seconds, and then does nothing until the
// test ends.
func stallOn(t *testing.T, address string, sending *sync.WaitGroup, text ...string) net.Conn {
	t.Helper()
	socket := connect(t, address)
	sending.Go(func() {
		_ = socket.SetWriteDeadline(time.Now().Add(2 * time.Second))
		for _, piece := range text {
			_, _ = io.Copy(socket, io.LimitReader(strings.NewReader(piece), 1<<30)) // spares a copy of the whole text
		}
	})
	return socket
}

// connect returns a connection that is closed when the test ends.
func connect(t *testing.T, address string) net.Conn {
	t.Helper()
	socket, err := net.Dial("tcp", strings.TrimPrefix(address, "http://"))
	must(t, err)
	t.Cleanup(func() { _ = socket.Close() })
	return socket
}

func requestHead(route, key string, length int, contentType string) string {
	if key != "" {
		key = "Authorization: Bearer " + key + "\r\n"
	}
	return fmt.Sprintf("%s HTTP/1.1\r\nHost: mailq\r\n%sContent-Length: %d\r\nContent-Type: %s\r\n\r\n", route, key, length, contentType)
}

// It is not parallel, since it is timed.
func TestStalledAndIdleClientsHoldUpNoOtherApp(t *testing.T) {
	testenv.AtBest(t, func() (err error) {
		t.Run("flood", func(t *testing.T) { err = sendDuringAFlood(t) })
		return err
	})
}

// sendDuringAFlood returns the failures that a busy machine can cause too. One is that mailq closes a new connection
// as idle, if the request is slow to come.
func sendDuringAFlood(t *testing.T) (missed error) {
	const megabyte = 1 << 20
	relay := smtptest.Start(t, smtptest.Options{})
	m := newMailq(t, via(relay), submissionOn).released().start()
	filler := strings.Repeat("x", 25*megabyte)
	large := m.send(`{"to":"ada@example.org","subject":"Large","scheduled_at":"in 1 day","text":"` + filler + `"}`)

	var sending sync.WaitGroup
	var unread []net.Conn
	for range 3 {
		unread = append(unread, stallOn(t, m.url, &sending, requestHead("GET /emails/"+large, appKey, 0, "")))
	}
	for range 2 {
		stallOn(t, m.url, &sending, requestHead("POST /emails", appKey, 128*megabyte, ""), filler)
	}
	for range 2000 {
		stallOn(t, m.url, &sending, requestHead("POST /emails", appKey, 250_000, ""), filler[:249_999])
	}
	for i := range 500 {
		length := []int{megabyte, 8000}[i%2]
		stallOn(t, m.url, &sending, requestHead("POST /admin/sign-in", "", length, formType), filler[:length-1])
	}
	for range 2000 {
		stallOn(t, m.url, &sending, "GET / HTTP/1.1\r\nX: ", filler[:15_000])
	}
	for range 600 {
		stallOn(t, m.smtpAddress(), &sending)
	}
	sending.Wait()

	post := func(body string) {
		if answer := m.call(otherKey, "POST /emails", body); answer.status == 0 {
			missed = errors.Join(missed, errors.New(answer.body))
		} else {
			answer.expect(http.StatusAccepted)
		}
	}
	for name, send := range map[string]func(){
		"a login code":  func() { post(withTemplate("ada@example.org", "login-code", fields{"code": "482913"})) },
		"a 300 KB mail": func() { post(plain("ada@example.org", fields{"text": filler[:300_000]})) },
		"a mail over SMTP": func() {
			missed = errors.Join(missed, smtp.SendMail(m.smtpAddress(), smtp.PlainAuth("", "other", otherKey, "127.0.0.1"), "app@example.com",
				[]string{"ada@example.org"}, []byte("Subject: Hello\r\n\r\n"+strings.Repeat(filler[:98]+"\r\n", 3000))))
		},
	} {
		late := testenv.Within(2*time.Second, name, send)
		missed = errors.Join(missed, late)
	}
	post(plain("ada@example.org", fields{"text": filler[:20*megabyte]}))
	for _, socket := range unread {
		_ = socket.SetReadDeadline(time.Now().Add(testenv.Patience))
		answer, err := http.ReadResponse(bufio.NewReader(socket), nil)
		if err != nil {
			return errors.Join(missed, err)
		}
		if n, err := io.Copy(io.Discard, answer.Body); answer.Body.Close() != nil || err != nil || n < 25*megabyte {
			t.Errorf("a late reader got status %d and %d bytes: %v", answer.StatusCode, n, err)
		}
	}
	if peak := m.peakMegabytes(); peak >= 400 {
		return errors.Join(missed, fmt.Errorf("mailq took %d MB, want less than 400", peak))
	}
	return missed
}

func TestAFloodOfHeadersIsRefusedButLinesInABodyAreNot(t *testing.T) {
	t.Parallel()
	m := serve(t, smtptest.Start(t, smtptest.Options{}))
	var headers []string
	for i := range 300 {
		headers = append(headers, fmt.Sprint("X", i), "x")
	}
	for range 3 { // on one connection
		m.call(appKey, "POST /emails", strings.Repeat("\n", 5000)+plain("ada@example.org"), headers[:2*80]...).expect(http.StatusAccepted)
	}
	if answer := m.call("", "GET /health", "", headers...); answer.status == http.StatusOK {
		t.Error("300 header lines were read")
	}
}

func TestAKilledUploadLeavesNoFile(t *testing.T) {
	t.Parallel()
	m := newMailq(t, via(smtptest.Start(t, smtptest.Options{}))).released().start()
	const head = "--b\r\nContent-Disposition: form-data; name=\"file\"; filename=\"list.csv\"\r\n\r\nemail\n"
	rows := strings.Repeat("ada@example.org\n", 1_500_000) // more than memory and the sockets hold
	_, err := io.WriteString(connect(t, m.url), requestHead("POST /bulk", appKey, 2*len(rows), "multipart/form-data; boundary=b")+head+rows)
	must(t, err)
	m.kill()
	if left, err := os.ReadDir(m.process.Dir); err != nil || len(left) > 0 {
		t.Errorf("the temporary folder has %v: %v", left, err)
	}
}
