package e2e

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/smtp"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"mailq/internal/testenv"
	"mailq/internal/testenv/smtptest"
)

// stallOn sends text on a new connection, as far as it is read, and then does nothing until the test ends.
func stallOn(t *testing.T, address string, sending *sync.WaitGroup, text ...string) net.Conn {
	t.Helper()
	socket, err := net.Dial("tcp", strings.TrimPrefix(address, "http://"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = socket.Close() })
	sending.Go(func() {
		_ = socket.SetWriteDeadline(time.Now().Add(2 * time.Second))
		for _, piece := range text {
			_, _ = io.Copy(socket, io.LimitReader(strings.NewReader(piece), 1<<30)) // in pieces, not as one copy
		}
	})
	return socket
}

func requestHead(route, key string, length int, contentType string) string {
	if key != "" {
		key = "Authorization: Bearer " + key + "\r\n"
	}
	return fmt.Sprintf("%s HTTP/1.1\r\nHost: mailq\r\n%sContent-Length: %d\r\nContent-Type: %s\r\n\r\n", route, key, length, contentType)
}

func (m *mailq) peakMegabytes() int {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", m.process.Process.Pid))
	if err != nil {
		m.t.Skip("this system does not tell a process's peak memory")
	}
	kilobytes, _ := strconv.Atoi(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]))
	return kilobytes >> 10
}

// It is not parallel, since it is timed.
func TestStalledAndIdleClientsHoldUpNoOtherApp(t *testing.T) {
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

	for name, body := range map[string]string{
		"login code":  `{"to":"ada@example.org","template":{"id":"login-code","variables":{"code":"482913"}}}`,
		"300 KB mail": plain("ada@example.org", fields{"text": filler[:300_000]}),
		"SMTP mail":   "",
	} {
		began := time.Now()
		if body != "" {
			m.call(otherKey, "POST /emails", body).expect(http.StatusAccepted)
		} else if err := smtp.SendMail(m.smtpAddress(), smtp.PlainAuth("", "other", otherKey, "127.0.0.1"), "app@example.com",
			[]string{"ada@example.org"}, []byte("Subject: Hello\r\n\r\n"+strings.Repeat(filler[:98]+"\r\n", 3000))); err != nil {
			t.Error(err)
		}
		took := time.Since(began)
		if t.Logf("the %s took %v", name, took); took > 2*time.Second {
			t.Error("that is over 2 s")
		}
	}
	m.call(otherKey, "POST /emails", plain("ada@example.org", fields{"text": filler[:20*megabyte]})).expect(http.StatusAccepted)
	for _, socket := range unread {
		_ = socket.SetReadDeadline(time.Now().Add(testenv.Patience))
		answer, err := http.ReadResponse(bufio.NewReader(socket), nil)
		if err != nil {
			t.Fatal(err)
		}
		if n, err := io.Copy(io.Discard, answer.Body); answer.Body.Close() != nil || err != nil || n < 25*megabyte {
			t.Errorf("a late reader got status %d and %d bytes: %v", answer.StatusCode, n, err)
		}
	}
	peak := m.peakMegabytes()
	if t.Logf("mailq took %d MB", peak); peak >= 400 {
		t.Error("that is not under 400 MB")
	}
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
	var sending sync.WaitGroup
	stallOn(t, m.url, &sending, requestHead("POST /bulk", appKey, 2*len(rows), "multipart/form-data; boundary=b"), head, rows)
	sending.Wait()
	m.kill()
	if left, err := os.ReadDir(m.process.Dir); err != nil || len(left) > 0 {
		t.Errorf("the temporary folder has %v: %v", left, err)
	}
}

func TestOneBrakeCountsWrongKeysAtEveryDoor(t *testing.T) {
	t.Parallel()
	m := serve(t, smtptest.Start(t, smtptest.Options{}), submissionOn)
	id := m.send(plain("ada@example.org"))
	doors := map[string]func(){
		"the API":      func() { m.call(hush, "GET /emails", "") },
		"a page":       func() { m.call(hush, "GET /admin", "") },
		"a cookie":     func() { m.call("", "GET /admin", "", "Cookie", "mailq_admin="+hush) },
		"the sign-in":  func() { m.call("", "POST /admin/sign-in", "key="+hush, "Content-Type", formType) },
		"the sign-out": func() { m.call("", "POST /admin/sign-out", "", "Cookie", "mailq_admin="+hush) },
		"SMTP": func() {
			_ = smtp.SendMail(m.smtpAddress(), smtp.PlainAuth("", hush, hush, "127.0.0.1"), "app@example.com", nil, nil)
		},
	}
	var knocking sync.WaitGroup
	knock := func(name string, braked bool, try func()) {
		knocking.Go(func() {
			began := time.Now()
			if try(); time.Since(began) >= time.Second != braked {
				t.Errorf("%s took %v", name, time.Since(began))
			}
		})
	}
	for range 2 {
		for _, guess := range doors {
			knocking.Go(guess)
		}
	}
	knocking.Wait()
	for name, guess := range doors {
		knock(name, true, guess)
	}
	knock("a right key that is new here", true, func() { m.admin("GET /emails", "") })
	knock("a key that has worked here", false, func() { m.call(appKey, "GET /emails/"+id, "").expect(http.StatusOK) })
	knock("another client of the proxy", false, func() { m.call(hush, "GET /emails", "", "X-Forwarded-For", "192.0.2.1") })
	knocking.Wait()
	if log := m.log(); strings.Contains(log, hush) || !strings.Contains(log, `"wrong key","client":"127.0.0.1"`) || strings.Count(log, "wrong key") > 2 {
		t.Errorf("the log:\n%s", log)
	}
}
