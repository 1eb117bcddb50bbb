package outbox

import (
	"mailq/internal/mail"
	"mailq/internal/store"
)

// NewRedactor reads stored mail for the store's erasure.
func NewRedactor(isErased func(address string) bool, others []string) store.Redactor {
	return mail.Erased{Is: isErased, Others: others}
}
