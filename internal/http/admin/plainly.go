package admin

import (
	"errors"
	"regexp"
	"strings"

	"mailq/internal/sheet"
)

var (
	fieldPrefix = regexp.MustCompile(`^(email: )?(file: |sheet: |topic: )?`)
	plainWords  = strings.NewReplacer(
		"from is required, since MAILQ_FROM is not set", "enter the sender's address", "file is required, as an upload with a file name", "choose a file",
		"from: ", "the sender: ", "reply_to[0]: ", "the address for replies: ", "reply_to: ", "the address for replies: ",
		"scheduled_at: ", "the time: ", "message: ", "in the message, ", "subject: ", "in the subject, ", "subject is required", "enter a subject")
)

// plainly words a fault for somebody who has never seen the API.
func plainly(err error) string {
	if choice, ok := errors.AsType[*sheet.ChoiceError](err); ok {
		return choice.Plain
	}
	text := plainWords.Replace(fieldPrefix.ReplaceAllString(err.Error(), ""))
	if rest, ok := strings.CutPrefix(text, "it "); ok {
		text = "the file " + rest
	}
	return strings.TrimSuffix(capitalized(text), ".") + "."
}
