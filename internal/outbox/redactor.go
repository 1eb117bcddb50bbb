package outbox

import (
	"slices"

	json "github.com/goccy/go-json"

	"mailq/internal/mail"
	"mailq/internal/store"
)

// NewRedactor reads stored mail for the store's erasure.
func NewRedactor(isErased func(address string) bool, recipients []string, summary []byte) store.Redactor {
	var s mail.Summary
	_ = json.Unmarshal(summary, &s) // only mail has one
	erased := mail.Erased{Is: isErased, Others: slices.Clip(recipients)}
	for _, mailbox := range append(s.ReplyTo, s.From) {
		if address, err := mail.ParseAddress(mailbox); err == nil {
			erased.Others = append(erased.Others, address.Spec)
		}
	}
	return erased
}
