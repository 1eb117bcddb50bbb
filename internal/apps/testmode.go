package apps

import (
	"slices"
	"strings"

	"mailq/internal/mail"
	"mailq/internal/store"
)

// Allows reports whether the app's test mail may reach an address in its envelope form. A domain does not stand for
// its subdomains.
func (a App) Allows(address string) bool {
	address = strings.ToLower(address)
	return slices.Contains(a.AllowTo, address) || slices.Contains(a.AllowTo, mail.Domain(address))
}

// IsTesting reports whether some app that a caller sees is in test mode.
func (s *Snapshot) IsTesting(caller Caller) bool {
	return slices.ContainsFunc(s.stored.Apps, func(app store.App) bool { return app.Testing && caller.Sees(app.Name) })
}
