package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"mailq/internal/testenv"
	"mailq/internal/testenv/smtptest"
)

const (
	nobody       = 65534
	imapPassword = "imap-" + hush
)

// dovecotConfig is in the language of Dovecot 2.3.
const dovecotConfig = `base_dir = %[1]s/run
state_dir = %[1]s/state
log_path = %[1]s/log
protocols = imap
listen = 127.0.0.1
ssl = required
ssl_cert = <%[3]s
ssl_key = <%[4]s
auth_failure_delay = 0
mail_location = maildir:%[1]s/home/Maildir
passdb {
  driver = static
  args = password=%[5]s
}
userdb {
  driver = static
  args = uid=%[6]d gid=%[6]d home=%[1]s/home
}
service imap-login {
  chroot =
  inet_listener imap {
    port = 0
  }
  inet_listener imaps {
    port = %[2]d
  }
}
service anvil {
  chroot =
}
`

// startDovecot serves one mailbox, whose Maildir is in home, to any user with imapPassword.
func startDovecot(t *testing.T) (address, home, caFile string) {
	dovecot := testenv.Program(t, "dovecot")
	if os.Geteuid() != 0 {
		testenv.Missing(t, "Dovecot starts only as root")
	}
	folder, err := os.MkdirTemp("", "dovecot") // t.TempDir is too long for the names of its sockets
	must(t, err)
	t.Cleanup(func() {
		if log, _ := os.ReadFile(filepath.Join(folder, "log")); t.Failed() {
			t.Logf("Dovecot's log:\n%s", log)
		}
		_ = os.RemoveAll(folder)
	})
	home = filepath.Join(folder, "home")
	must(t, os.Chmod(folder, 0o755))
	must(t, os.Mkdir(home, 0o700))
	must(t, os.Chown(home, nobody, nobody))
	port := testenv.FreePort(t)
	caFile, certificate := testenv.Certificate(t)
	certFile, keyFile := testenv.KeyPairFiles(t, certificate)
	config := filepath.Join(folder, "dovecot.conf")
	overwriteFile(t, config, fmt.Sprintf(dovecotConfig, folder, port, certFile, keyFile, imapPassword, nobody))
	master := exec.Command(dovecot, "-F", "-c", config)
	must(t, master.Start())
	t.Cleanup(func() {
		_ = master.Process.Signal(syscall.SIGTERM)
		_ = master.Wait()
	})
	return fmt.Sprint("127.0.0.1:", port), home, caFile
}

func TestPostfixsOwnBounceIsReadFromDovecotAndStopsTheNextMail(t *testing.T) {
	t.Parallel()
	address, home, dovecotCA := startDovecot(t)
	next := smtptest.Start(t, smtptest.Options{})
	next.SetScript(refusingByPrefix(map[string]string{"typo": "550 5.1.1 No such user here"}))
	postfix := startPostfix(t, next, "virtual_mailbox_domains = example.com", "virtual_mailbox_maps = static:Maildir/", "virtual_mailbox_base = "+home,
		fmt.Sprint("virtual_uid_maps = static:", nobody), fmt.Sprint("virtual_gid_maps = static:", nobody))
	m := newMailq(t, postfix, settings{
		"SMTP_FEEDBACK_IMAP": "imaps://app@example.com@" + address + "/INBOX", "SMTP_FEEDBACK_IMAP_PASSWORD": imapPassword,
		"SMTP_CA_FILE": fileHolding(t, contentOf(t, postfix["SMTP_CA_FILE"])+contentOf(t, dovecotCA)),
	}).start()
	m.waitForLog(`"msg":"reading bounces"`)

	bounced := m.waitFor(m.send(plain("typo@example.org")), "bounced")
	if !strings.Contains(bounced.Recipients[0].Reply, "550 5.1.1 No such user here") {
		t.Errorf("%+v", bounced)
	}
	m.adminPage("/admin/failed", "The address does not exist", "typo@example.org")
	if again := m.waitFor(m.send(plain("typo@example.org")), "suppressed"); len(again.Attempts) > 0 {
		t.Errorf("the relay was asked: %+v", again)
	}
	m.expectRun("check", 0, "ok    mailbox for bounces of smtp (imaps://app@example.com@")
	m.stop()
	// Mail that any reader has taken notice of moves from new to cur.
	if untouched, _ := os.ReadDir(filepath.Join(home, "Maildir", "new")); len(untouched) != 1 {
		t.Errorf("%d mails are still new", len(untouched))
	}
}
