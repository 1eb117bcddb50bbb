// Package apps says who is calling, and what they may do. An app is the name that its sending keys share.
package apps

import (
	"errors"

	"mailq/internal/queue"
)

// ErrForbidden means that a caller lacks the right to what it asked for.
var ErrForbidden = errors.New("the caller may not do this")

// A Right is something that a Caller may do.
type Right uint8

const (
	Send        Right = 1 << iota // and follow or change what its app has sent
	ReadMetrics                   // of the whole server
	Operate                       // the whole server, with every app's mail
)

// A Caller is whoever makes a request. The zero Caller may do nothing and sees nothing.
type Caller struct {
	app    string
	rights Right
}

// Admin is the holder of the admin key.
func Admin() Caller { return Caller{rights: Send | ReadMetrics | Operate} }

// Sender is a caller that sends as an app, and sees only that app's mail.
func Sender(app string) Caller { return Caller{app, Send} }

// May reports whether the caller has a right.
func (c Caller) May(right Right) bool { return c.rights&right != 0 }

// App is the owner under which the caller's mail is stored. The admin's own mail has the empty name.
func (c Caller) App() string { return c.app }

// Sees reports whether the caller may read and change an app's mail.
func (c Caller) Sees(app string) bool { return c.May(Operate) || c.May(Send) && c.app == app }

// Narrow limits a search to the mail that the caller sees.
func (c Caller) Narrow(f queue.Filter) (queue.Filter, error) {
	switch {
	case c.May(Operate):
	case c.May(Send) && c.app != "": // a filter without an owner finds everyone's
		f.Owner = c.app
	default:
		return queue.Filter{}, ErrForbidden
	}
	return f, nil
}
