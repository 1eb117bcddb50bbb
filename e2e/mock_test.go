package e2e

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	smtpmock "github.com/mocktools/go-smtp-mock/v2"

	"mailq/internal/testenv"
	"mailq/internal/testenv/storetest"
)

// go-smtp-mock is a relay that we did not write, and one with no extensions at all.
func TestMailReachesGoSMTPMock(t *testing.T) {
	t.Parallel()
	storetest.Databases(t, func(t *testing.T, database string) {
		mock := smtpmock.New(smtpmock.ConfigurationAttr{
			HostAddress: "127.0.0.1", MultipleMessageReceiving: true, MultipleRcptto: true,
			NotRegisteredEmails: []string{"unknown@example.org"}, MsgRcpttoNotRegisteredEmail: "550 5.1.1 User not found",
		})
		must(t, mock.Start())
		t.Cleanup(func() { _ = mock.Stop() })
		m := newMailq(t, settings{"DATABASE": database, "SMTP_HOST": "127.0.0.1", "SMTP_PORT": strconv.Itoa(mock.PortNumber()), "WORKERS": "2"}).start()

		want := map[string][]string{ // recipients, by subject
			"Confirm your email address": {"new@example.org"},
			"Grüße, 世界":                  {"to@example.org", "cc@example.org", "bcc@example.org"},
			"Partly":                     {"known@example.org"},
		}
		refused := m.send(plain("unknown@example.org"))
		partly := m.send(plain("known@example.org, unknown@example.org", fields{"subject": "Partly"}))
		m.send(`{"to":"new@example.org","template":{"id":"confirm-email","variables":{"url":"https://example.com/c?t=1"}}}`)
		m.send(plain("to@example.org", fields{
			"subject": "Grüße, 世界", "cc": "cc@example.org", "bcc": "bcc@example.org", "text": "Schöne Grüße", "html": "<p>こんにちは</p>",
			"attachments": []fields{{"filename": "März.bin", "content": everyByte()}},
		}))
		var batch []string
		for i := range 20 {
			subject, to := fmt.Sprint("Batch ", i), fmt.Sprintf("batch%d@example.org", i)
			batch, want[subject] = append(batch, plain(to, fields{"subject": subject})), []string{to}
		}
		m.call(appKey, "POST /emails/batch", batchOf(batch...)).expect(202)
		m.drain()
		m.expectListed(adminKey, "/dead-letters", partly, refused)
		if got := m.email(refused); got.Reason != "rejected" || got.Recipients[0].Reply != "550 5.1.1 User not found" {
			t.Errorf("the dead letter is %+v", got)
		}

		m.stop() // the mock records a connection's last message only when it closes
		var taken []smtpmock.Message
		testenv.Eventually(t, "the mock to record the mail", func() bool {
			taken = slices.DeleteFunc(mock.Messages(), func(m smtpmock.Message) bool { return !m.Msg() })
			return len(taken) >= len(want)
		})
		got := map[string][]string{}
		for _, message := range taken {
			mail := readMIME(t, []byte(message.MsgRequest()))
			subject := mail.GetHeader("Subject")
			for _, exchange := range message.RcpttoRequestResponse() {
				if strings.HasPrefix(exchange[1], "250") {
					got[subject] = append(got[subject], strings.Trim(strings.TrimPrefix(exchange[0], "RCPT TO:"), "<>"))
				}
			}
			if strings.ContainsFunc(message.MsgRequest(), func(r rune) bool { return r > 127 }) || strings.Contains(message.MsgRequest(), "bcc@") {
				t.Errorf("%q has 8-bit text, or shows its Bcc", subject)
			}
			if subject == "Grüße, 世界" {
				expectBodies(t, mail, "Schöne Grüße", "<p>こんにちは</p>")
				expectFiles(t, mail, map[string]string{"März.bin": string(everyByte())})
			}
		}
		if !maps.EqualFunc(got, want, slices.Equal) {
			t.Errorf("the mock got %v, want %v", got, want)
		}
	})
}
