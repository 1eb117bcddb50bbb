package budget

import (
	"errors"
	"net/netip"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestTheClientWithTheMostIdleConnectionsMakesWay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		all, began := NewConnections(3, 1), time.Now()
		var evicted []string
		admit := func(name, client string) *Connection {
			return all.Admit(netip.MustParsePrefix(client+"/32"), func() { evicted = append(evicted, name) })
		}
		admit("honest", "192.0.2.1")
		working := admit("working", "192.0.2.2")
		if err := working.Work("app"); err != nil {
			t.Fatal(err)
		}
		admit("closed", "192.0.2.2").Close()
		first := admit("first", "192.0.2.2")
		admit("second", "192.0.2.2")
		if time.Since(began) > 0 {
			t.Error("a connection waited though there was room")
		}
		admit("third", "192.0.2.2")
		if time.Since(began) != idleGrace || !errors.Is(first.Work("other"), ErrBusy) {
			t.Errorf("the first was evicted after %v, or may still work", time.Since(began))
		}
		working.Rest()
		admit("fourth", "192.0.2.2")
		admit("fifth", "192.0.2.2")
		if want := []string{"first", "second", "third", "working"}; !slices.Equal(evicted, want) {
			t.Errorf("evicted %v, want %v", evicted, want)
		}
	})
}
