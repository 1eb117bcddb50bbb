package admin

import (
	"strings"
	"testing"

	"mailq/internal/mail"
	"mailq/internal/mail/inbox"
)

// An attachment that was within the limit on accepted mail is over it once it is encoded.
func TestTheInboxReadsMailThatIsTooLargeToAccept(t *testing.T) {
	file := strings.Repeat(strings.Repeat("x", 898)+"\r\n", mail.MaxSize/900+1)
	l, err := readCaptured(inbox.Mail{Text: "Hello", To: []string{"ana@example.org"}, Attachments: make([]inbox.Attachment, 1), Raw: []byte(
		"From: app@example.com\r\nContent-Type: application/octet-stream\r\nContent-Disposition: attachment; filename=large.bin\r\n\r\n" + file)})
	if err != nil || len(l.Attachments) != 1 || string(l.Attachments[0].Content) != file {
		t.Errorf("%v, with %d attachments", err, len(l.Attachments))
	}
}
