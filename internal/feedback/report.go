package feedback

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"mailq/internal/mail"
	"mailq/internal/mail/relay"
	"mailq/internal/queue"
)

const (
	// maxReport is how much of a mail is read. What it says, and the header that it quotes, come before our own body.
	maxReport = 1 << 20
	// maxFailures is more than one transaction has recipients.
	maxFailures = 1000
)

// reportHeaders are all that mayBeReport looks at.
var reportHeaders = []string{"From", "Content-Type", "X-Failed-Recipients", "X-MS-Exchange-Message-Is-Ndr"}

var (
	mailSystem  = regexp.MustCompile(`(?i)mailer-?daemon|post_?master|mail delivery|@sns\.amazonaws\.com`)
	quotedStamp = regexp.MustCompile(`(?im)^[> \t]*` + stampHeader + `:\s*([0-9a-f]{32})\b`)
	// quoteBegins finds where a notice in plain text goes on to the returned message.
	quoteBegins = regexp.MustCompile(`(?im)^[> \t]*(?:received|return-path|dkim-signature|` + stampHeader + `):`)
	hiddenUser  = regexp.MustCompile(`(?i)redacted|^<?(?:[x*]{3,}|[0-9a-f]{32,})@|^[^@]*$`)
)

// mayBeReport goes by the header alone, so that a person's own mail need not be fetched. An out-of-office reply has
// none of these marks.
func mayBeReport(m mail.Received) bool {
	contentType, _ := m.Header("Content-Type")
	from, _ := m.Header("From")
	_, namesFailures := m.Header("X-Failed-Recipients")
	_, isFromExchange := m.Header("X-MS-Exchange-Message-Is-Ndr")
	return strings.HasPrefix(strings.ToLower(contentType), "multipart/report") || namesFailures || isFromExchange || mailSystem.MatchString(from)
}

// readReport passes on the failures or the complaint in a mail, with the first stamp that it quotes.
func readReport(m mail.Received, arrived time.Time, found func(event)) {
	if !mayBeReport(m) {
		return
	}
	parts := m.Texts()
	notice := noticeText(parts)
	if strings.HasPrefix(notice, "{") {
		readMailedSES(notice, arrived, found)
		return
	}
	messageID, _ := m.Header("Message-ID")
	date, _ := m.Header("Date")
	report := event{stamp: firstStamp(parts), id: messageID + date, at: arrived, mailed: true}
	if report.stamp == "" {
		return
	}
	failed, _ := m.Header("X-Failed-Recipients")
	fields := readStatusFields(notice)
	if fields.feedbackType != "" {
		report.asComplaint(fields, found)
		return
	}
	plain := readPlainNotice(notice)
	failures := fields.failures(plain)
	if len(fields.recipients) == 0 {
		subject, _ := m.Header("Subject")
		failures = plain.failures(subject, failed)
	}
	for _, f := range failures[:min(len(failures), maxFailures)] {
		report.recipient, report.Status, report.Reply = f.recipient, f.status, f.reply
		found(report.bounced(relay.NoVerdict))
	}
}

// A failure is a recipient that a mail server has given up on.
type failure struct{ recipient, status, reply string }

func isReturnedMessage(part mail.Part) bool {
	return slices.Contains([]string{"message/rfc822", "text/rfc822-headers", "message/global", "message/global-headers"}, part.Media)
}

// noticeText is what the report itself says. It leaves out the returned message, whose text may say anything.
func noticeText(parts []mail.Part) string {
	var words strings.Builder
	for _, part := range parts {
		if isReturnedMessage(part) {
			break
		}
		if quote := quoteBegins.FindStringIndex(part.Text); quote != nil && !strings.HasPrefix(part.Media, "message/") {
			part.Text = part.Text[:quote[0]]
		}
		if part.Media != "text/html" {
			words.WriteString(part.Text + "\n\n")
		}
	}
	return strings.ReplaceAll(strings.TrimSpace(words.String()), "\r", "")
}

func firstStamp(parts []mail.Part) string {
	for _, part := range parts {
		if match := quotedStamp.FindStringSubmatch(part.Text); match != nil {
			return match[1]
		}
	}
	return ""
}

func (e event) asComplaint(fields statusFields, found func(event)) {
	if !isComplaint(fields.feedbackType) {
		return
	}
	named := slices.DeleteFunc(fields.complainants, hiddenUser.MatchString)
	if len(named) == 0 {
		named = []string{""}
	}
	for _, e.recipient = range named[:min(len(named), maxFailures)] {
		found(e.as(queue.Complained))
	}
}

// readMailedSES reads a notification from an SNS topic with an email subscription, which breaks long lines at a "!".
func readMailedSES(notice string, arrived time.Time, found func(event)) {
	notice, _, _ = strings.Cut(strings.ReplaceAll(notice, "!\n ", ""), "\n\n")
	readSES([]byte(notice), func(e event) {
		e.mailed, e.at = true, cmp.Or(arrived, e.at)
		found(e)
	})
}
