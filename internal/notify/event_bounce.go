package notify

import (
	"strings"

	"mailq/internal/queue"
)

// bounce is in Resend's words, which are those of SES.
type bounce struct {
	Type           string   `json:"type"`
	SubType        string   `json:"subType"`
	Message        string   `json:"message"`
	DiagnosticCode []string `json:"diagnosticCode"`
}

// bounceOf calls a bounce permanent only if the address does not exist: other mail may well reach any other.
func bounceOf(e queue.Event) *bounce {
	b := &bounce{Type: "Transient", SubType: "General", Message: e.Cause, DiagnosticCode: []string{}}
	if e.Reply != "" {
		b.DiagnosticCode = []string{e.Reply}
	}
	switch {
	case e.NoSuchAddress:
		b.Type = "Permanent"
	case strings.Contains(e.Cause, "mailbox is full"):
		b.SubType = "MailboxFull"
	case strings.Contains(e.Cause, "too big"):
		b.SubType = "MessageTooLarge"
	case strings.Contains(e.Cause, "as spam"):
		b.SubType = "ContentRejected"
	}
	return b
}
