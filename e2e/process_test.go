package e2e

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"mailq/internal/testenv"
	"mailq/internal/testenv/dnstest"
	"mailq/internal/testenv/smtptest"
	"mailq/internal/testenv/storetest"
)

const (
	adminKey = "admin-key-for-the-tests"
	appKey   = "app-key-for-the-tests"
	otherKey = "other-key-for-the-tests"
)

// settings are MAILQ_ variables without that prefix. An empty value unsets a default of the tests.
type settings map[string]string

// A mailq is a process of the real binary. It is killed when its test ends.
type mailq struct {
	tempFolder string // if it is not to be one of its own
	t          *testing.T
	binary     string
	command    string
	settings   settings
	url        string
	launch     func(*exec.Cmd) error

	process *exec.Cmd
	output  *lockedBuffer
	exited  chan struct{}
}

// newMailq sets up `mailq serve` on an empty SQLite database, with the keys above and quick retries. Later settings win.
func newMailq(t *testing.T, all ...settings) *mailq {
	m := &mailq{t: t, binary: testedBinary(), command: "serve", launch: (*exec.Cmd).Start, settings: settings{
		"LISTEN": "127.0.0.1:0", "DATABASE": storetest.SQLite(t), "FROM": "app@example.com",
		"ADMIN_KEY": adminKey, "API_KEYS": "app:" + appKey + ",other:" + otherKey, "RETRY_MIN": "20ms", "RETRY_MAX": "200ms",
		"DNS_SERVER": dnstest.Start(t).Address(),
	}}
	for _, more := range all {
		maps.Copy(m.settings, more)
	}
	return m
}

// serve starts a mailq that sends to relay.
func serve(t *testing.T, relay *smtptest.Server, all ...settings) *mailq {
	return newMailq(t, append([]settings{via(relay)}, all...)...).start()
}

// dev starts `mailq dev`.
func dev(t *testing.T, all ...settings) *mailq {
	m := newMailq(t, all...)
	m.command = "dev"
	return m.start()
}

func via(relay *smtptest.Server) settings {
	return settings{"SMTP_HOST": relay.Host(), "SMTP_PORT": strconv.Itoa(relay.Port())}
}

// released picks the binary without the race detector, which is too slow for tests under heavy load.
func (m *mailq) released() *mailq {
	m.binary = releaseBinary()
	return m
}

func (m *mailq) exec(args ...string) *exec.Cmd {
	command := exec.Command(m.binary, args...)
	command.Dir = m.t.TempDir()
	command.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "MAILQ_") })
	command.Env = append(command.Env, "TMPDIR="+cmp.Or(m.tempFolder, command.Dir), "GORACE=atexit_sleep_ms=0")
	for name, value := range m.settings {
		command.Env = append(command.Env, "MAILQ_"+name+"="+value)
	}
	return command
}

// run runs another command with the same settings, to its end.
func (m *mailq) run(args ...string) (output string, exitCode int) {
	command := m.exec(args...)
	printed := &lockedBuffer{}
	command.Stdout, command.Stderr = printed, printed
	must(m.t, command.Start())
	defer time.AfterFunc(testenv.Patience, func() { _ = command.Process.Kill() }).Stop() // it may serve where it should refuse to
	_ = command.Wait()
	return printed.String(), command.ProcessState.ExitCode()
}

var listening = regexp.MustCompile(`"msg":"listening","address":"([^"]+)"`)

// start returns once the process listens. After stop or kill it starts it again, with a new url.
func (m *mailq) start() *mailq {
	m.t.Helper()
	return m.startUntil(listening)
}

// startWaiting is start for a mailq whose database is down.
func (m *mailq) startWaiting() *mailq {
	m.t.Helper()
	return m.startUntil(regexp.MustCompile(`"msg":"waiting for the database","address":"([^"]+)"`))
}

func (m *mailq) startUntil(ready *regexp.Regexp) *mailq {
	m.t.Helper()
	process, output, exited := m.exec(m.command), &lockedBuffer{}, make(chan struct{})
	m.process, m.output, m.exited = process, output, exited
	process.Stdout, process.Stderr = output, output
	must(m.t, m.launch(process))
	go func() {
		_ = process.Wait()
		close(exited)
	}()
	m.t.Cleanup(func() {
		_ = process.Process.Kill()
		<-exited
		if log := output.String(); strings.Contains(log, "DATA RACE") || strings.Contains(log, "panic: ") {
			m.t.Errorf("mailq broke:\n%s", log)
		} else if m.t.Failed() {
			m.t.Logf("the end of mailq's log:\n%s", log[max(len(log)-4000, 0):])
		}
	})
	testenv.Eventually(m.t, "mailq to listen", func() bool {
		select {
		case <-exited:
			m.t.Fatalf("mailq did not start:\n%s", output)
		default:
		}
		return ready.MatchString(m.log())
	})
	m.url = "http://" + ready.FindStringSubmatch(m.log())[1]
	return m
}

// log is all that the current process has printed.
func (m *mailq) log() string { return m.output.String() }

func (m *mailq) waitForLog(text string) {
	m.t.Helper()
	testenv.Eventually(m.t, "the log to say "+text, func() bool { return strings.Contains(m.log(), text) })
}

func (m *mailq) signal(signal os.Signal) {
	must(m.t, m.process.Process.Signal(signal))
}

// kill is kill -9.
func (m *mailq) kill() {
	m.signal(os.Kill)
	<-m.exited
}

// stop is SIGTERM, which must end in exit code 0.
func (m *mailq) stop() {
	m.t.Helper()
	m.signal(syscall.SIGTERM)
	<-m.exited
	if code := m.process.ProcessState.ExitCode(); code != 0 {
		m.t.Errorf("exit code %d after SIGTERM", code)
	}
}

type lockedBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}

// hush is in every secret of these tests, so that one search finds any that leaks.
const hush = "hush"

// nowhere is a relay that is never reached.
var nowhere = settings{"SMTP_HOST": "127.0.0.1", "SMTP_PORT": "1"}

// expectRun runs a command to its end, and checks its exit code, what it says, and that it keeps secrets.
func (m *mailq) expectRun(args string, code int, mentions ...string) string {
	m.t.Helper()
	output, got := m.run(strings.Fields(args)...)
	if got != code || strings.Contains(output, hush) || strings.Contains(output, adminKey) || strings.Contains(output, "panic") {
		m.t.Errorf("mailq %s: want exit code %d and no secret, got %d:\n%s", args, code, got, output)
	}
	for _, mention := range mentions {
		if !strings.Contains(output, mention) {
			m.t.Errorf("mailq %s does not mention %q:\n%s", args, mention, output)
		}
	}
	return output
}

// hangUp is SIGHUP. It returns when the log has said outcome once more.
func (m *mailq) hangUp(outcome string) {
	m.t.Helper()
	before := strings.Count(m.log(), outcome)
	m.signal(syscall.SIGHUP)
	testenv.Eventually(m.t, "the log to say "+outcome, func() bool { return strings.Count(m.log(), outcome) > before })
}

// freeze returns once the process has stopped, which is some time after the signal.
func (m *mailq) freeze() {
	m.t.Helper()
	m.signal(syscall.SIGSTOP)
	testenv.Eventually(m.t, "mailq to freeze", func() bool {
		var status syscall.WaitStatus
		pid, _ := syscall.Wait4(m.process.Process.Pid, &status, syscall.WUNTRACED|syscall.WNOHANG, nil)
		return pid > 0 && status.Stopped()
	})
}

// sharedWith lends a running mailq to a subtest.
func (m *mailq) sharedWith(t *testing.T) *mailq {
	lent := *m
	lent.t = t
	return &lent
}

func (m *mailq) peakMegabytes() int {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", m.process.Process.Pid))
	if err != nil {
		testenv.Missing(m.t, "this system does not tell a process's peak memory")
	}
	kilobytes, _ := strconv.Atoi(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]))
	return kilobytes >> 10
}
