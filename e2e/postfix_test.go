package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"mailq/internal/testenv"
	"mailq/internal/testenv/smtptest"
)

const postfixMain = `compatibility_level = 3.6
myhostname = postfix.example.com
mydestination =
alias_maps =
inet_interfaces = 127.0.0.1
inet_protocols = ipv4
mynetworks = 127.0.0.0/8
queue_directory = %[1]s/spool
data_directory = %[1]s/data
maillog_file = %[1]s/log
maillog_file_prefixes = %[1]s
relayhost = [127.0.0.1]:%[2]d
smtp_dns_support_level = disabled
smtpd_peername_lookup = no
in_flow_delay = 0
smtpd_tls_security_level = encrypt
smtpd_tls_chain_files = %[3]s, %[4]s
strict_rfc821_envelopes = yes
strict_7bit_headers = yes
strict_8bitmime_body = yes
strict_mime_encoding_domain = yes
`

const postfixMaster = `127.0.0.1:%d inet n - n - - smtpd
smtp     unix - - n - - smtp
virtual  unix - n n - - virtual
cleanup  unix n - n - 0 cleanup
qmgr     unix n - n 300 1 qmgr
rewrite  unix - - n - - trivial-rewrite
bounce   unix - - n - 0 bounce
defer    unix - - n - 0 bounce
trace    unix - - n - 0 bounce
proxymap unix - - n - - proxymap
anvil    unix - - n - 1 anvil
scache   unix - - n - 1 scache
tlsmgr   unix - - n - 1 tlsmgr
postlog  unix-dgram n - n - 1 postlogd
`

// startPostfix runs a private Postfix that insists on STARTTLS and well-formed MIME, and passes all mail on to next.
// It returns the settings that send through it.
func startPostfix(t *testing.T, next *smtptest.Server, moreConfig ...string) settings {
	postfix, postconf := testenv.Program(t, "postfix"), testenv.Program(t, "postconf")
	if os.Geteuid() != 0 {
		testenv.Missing(t, "Postfix starts only as root")
	}
	folder := t.TempDir()
	must(t, os.Chmod(filepath.Dir(folder), 0o755)) // its daemons run as another user
	port := testenv.FreePort(t)
	caFile, certificate := testenv.Certificate(t)
	certFile, keyFile := testenv.KeyPairFiles(t, certificate)
	etc := filepath.Join(folder, "etc")
	files := map[string]string{
		"main.cf":   fmt.Sprintf(postfixMain, folder, next.Port(), keyFile, certFile) + strings.Join(moreConfig, "\n"),
		"master.cf": fmt.Sprintf(postfixMaster, port),
	}
	saveFiles(t, etc, files)
	for name := range files {
		// Postfix waits for a file that has just changed to settle.
		must(t, os.Chtimes(filepath.Join(etc, name), time.Time{}, time.Now().Add(-time.Minute)))
	}
	must(t, os.Mkdir(filepath.Join(folder, "spool"), 0o755))
	t.Cleanup(func() {
		if log, _ := os.ReadFile(filepath.Join(folder, "log")); t.Failed() {
			t.Logf("Postfix's log:\n%s", log)
		}
	})
	must(t, exec.Command(postfix, "-c", etc, "check").Run()) // this makes the queue's folders
	daemons, err := exec.Command(postconf, "-dh", "daemon_directory").Output()
	must(t, err)

	master := exec.Command(filepath.Join(strings.TrimSpace(string(daemons)), "master"), "-c", etc)
	must(t, master.Start())
	t.Cleanup(func() {
		_ = master.Process.Signal(syscall.SIGTERM) // it passes that on to its daemons
		_ = master.Wait()
	})
	// mailq itself waits for a relay that is not up yet.
	return settings{"SMTP_HOST": "127.0.0.1", "SMTP_PORT": strconv.Itoa(port), "SMTP_TLS": "starttls", "SMTP_CA_FILE": caFile}
}

func TestMailComesThroughPostfixWithSTARTTLSAsItWasSent(t *testing.T) {
	t.Parallel()
	next := smtptest.Start(t, smtptest.Options{})
	m := newMailq(t, startPostfix(t, next), settings{"WORKERS": "2"}).start()

	ids := map[string]string{} // by recipient
	for template := range strings.FieldsSeq("confirm-email password-reset login-code welcome receipt") {
		to := template + "@example.org"
		ids[to] = m.send(fields{"to": to, "template": fields{"id": template, "variables": fields{
			"name": "Zoë & 美咲", "url": "https://example.com/a?b=1&c=2", "code": "482913",
			"total": 1147.5, "currency": "€", "items": []fields{{"description": "Тариф «Команда»", "amount": 1147.5}},
		}}}.String())
	}
	const subject = "🎉 ご注文ありがとうございます: Ваш заказ отправлен, شكرا لك"
	text, html := "Γειά σου\n.\n..dots\nFrom here ", `<p><img src="cid:logo">`+strings.Repeat("很长的一行", 400)+"</p>"
	document := strings.Repeat(string(everyByte()), 1000)
	m.send(plain("Büro, Köln <files@example.org>", fields{"subject": subject, "text": text, "html": html, "attachments": []fields{
		{"filename": "請求書 März.pdf", "content": []byte(document)},
		{"filename": "logo.png", "content_id": "logo", "content": everyByte()},
	}}))

	for _, message := range next.Wait(len(ids) + 1) {
		mail := readMIME(t, message.Data)
		if received := mail.GetHeader("Received"); !strings.Contains(received, "(Postfix) with ESMTPS ") {
			t.Errorf("not over TLS: %s", received)
		}
		if id, templated := ids[message.To[0]]; templated {
			sent := m.email(id)
			expectBodies(t, mail, *sent.Text, *sent.HTML)
			if mail.GetHeader("Subject") != sent.Subject || mail.GetHeader("Message-ID") != sent.MessageID || !strings.Contains(mail.HTML, "Zoë &amp; 美咲") {
				t.Errorf("%s got:\n%s", message.To, message.Data)
			}
			continue
		}
		expectBodies(t, mail, text, html)
		expectFiles(t, mail, map[string]string{"請求書 März.pdf": document, "cid:logo": string(everyByte())})
		if to, err := mail.AddressList("To"); err != nil || to[0].Name != "Büro, Köln" || mail.GetHeader("Subject") != subject {
			t.Errorf("to %v (%v), subject %q", to, err, mail.GetHeader("Subject"))
		}
	}
}
