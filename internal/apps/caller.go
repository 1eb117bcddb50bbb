// Package apps says who is calling, and what they may do. An app is the name that its sending keys share.
package apps

import (
	"errors"

	"mailq/internal/queue"
)

// ErrForbidden means that a caller lacks the right to what it asked for.
var ErrForbidden = errors.New("this key may not do this")

// A Right is something that a Caller may do.
type Right uint16

// These hold for the mail and the settings of the apps that a caller sees.
const (
	LookUp        Right = 1 << iota // find mail, and see what became of it
	ReadBodies                      // and its content
	Send                            // send, cancel and reschedule
	Compose                         // use templates and run bulk jobs
	EditTemplates                   // write and publish stored templates
	Retry                           // list and retry dead letters
	Delete                          // delete them
	Export                          // download lists of mail
	Configure                       // change an app's settings, keys, domains and webhooks
	SignIn                          // use the pages. A person holds such a key, so the audit trail has what it does

	// These are about the whole server, so a caller that acts for one app lacks them.

	Oversee     // see every app, and how the server is doing
	ReadMetrics // scrape /metrics
	Operate     // pause, erase, add and delete apps, and read the audit trail

	wholeServer = Oversee | ReadMetrics | Operate
	allRights   = ^Right(0)
)

// A Caller is whoever makes a request. The zero Caller may do nothing and sees nothing.
type Caller struct {
	name   string
	app    string
	rights Right
}

// AdminKeyName stands for the admin key's holder, and for the app of the mail that it sends.
const AdminKeyName = "admin key"

// AdminApp stands in a URL or a sheet for the admin key's own mail, since an empty value there means every app. No app's
// name has a colon.
const AdminApp = ":admin"

// Admin is the holder of the admin key.
func Admin() Caller { return Caller{name: AdminKeyName, rights: allRights} }

// Mailq is the caller of the changes that mailq makes by itself.
func Mailq() Caller { return Caller{name: "mailq", rights: allRights} }

// Sender is a caller that sends as an app, and sees only that app's mail.
func Sender(app string) Caller {
	return Caller{name: app, app: app, rights: Send | Compose | LookUp | ReadBodies}
}

// Reporter is a provider that posts a relay's feedback. It has no rights, and a share of memory that is no app's.
func Reporter(relay string) Caller { return Caller{name: relay, app: "feedback: " + relay} }

// Name is an operator's, or else the app's.
func (c Caller) Name() string { return c.name }

// May reports whether the caller has a right, or any of several.
func (c Caller) May(right Right) bool { return c.rights&right != 0 }

// App is the owner under which the caller's mail is stored. The admin's own mail has the empty name.
func (c Caller) App() string { return c.app }

// Sees reports whether the caller's rights hold for an app.
func (c Caller) Sees(app string) bool { return c.May(Oversee) || c.May(LookUp) && c.app == app }

// For returns the caller as it acts for one app alone, or the zero Caller if it does not see that app.
func (c Caller) For(app string) Caller {
	if !c.Sees(app) {
		return Caller{}
	}
	return Caller{c.name, app, c.rights &^ wholeServer}
}

// Narrow limits a search to the mail that the caller sees.
func (c Caller) Narrow(f queue.Filter) (queue.Filter, error) {
	switch {
	case c.May(Oversee):
	case c.May(LookUp) && c.app != "": // a filter without an owner finds everyone's
		f.Owner = c.app
	default:
		return queue.Filter{}, ErrForbidden
	}
	return f, nil
}
