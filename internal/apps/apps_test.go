package apps

import (
	"errors"
	"testing"

	"mailq/internal/queue"
)

func TestEachKeyHasItsRightsAndSeesItsMail(t *testing.T) {
	var keys Keys
	keys.Set(Secrets{Admin: "a", Metrics: "m", Sending: []SendingKey{{"shop", "s"}}})
	type powers struct{ send, metrics, operate, seesShop, seesBlog, seesAdmin bool }
	for header, want := range map[string]struct {
		powers
		searches string
		err      error
	}{
		"Bearer a":   {powers{true, true, true, true, true, true}, "", nil},
		"bearer  s ": {powers{send: true, seesShop: true}, "shop", nil},
		"Bearer m":   {powers{metrics: true}, "nothing", nil},
		"Bearer x":   {powers{}, "nothing", ErrWrongKey},
		"Basic a":    {powers{}, "nothing", ErrNoKey},
		"Bearer ":    {powers{}, "nothing", ErrNoKey},
	} {
		c, err := keys.Bearer(header)
		got := powers{c.May(Send), c.May(ReadMetrics), c.May(Operate), c.Sees("shop"), c.Sees("blog"), c.Sees("")}
		if got != want.powers || !errors.Is(err, want.err) {
			t.Errorf("%q: got %+v, %v", header, got, err)
		}
		filter, err := c.Narrow(queue.Filter{})
		if errors.Is(err, ErrForbidden) {
			filter.Owner = "nothing"
		}
		if filter.Owner != want.searches {
			t.Errorf("%q searches the mail of %q", header, filter.Owner)
		}
	}
}

func TestSenderOfTheAdminsMailIsNoAdmin(t *testing.T) {
	if _, err := Sender("").Narrow(queue.Filter{}); err == nil || Sender("").Sees("shop") {
		t.Error("it sees other apps' mail")
	}
}
