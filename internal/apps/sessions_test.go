package apps

import (
	"testing"
	"time"

	"mailq/internal/store"
	"mailq/internal/testenv"
)

func TestASessionEndsAtItsTimeOrAtSignOutAndCannotBeExtended(t *testing.T) {
	testenv.Databases(t, func(t *testing.T, database string) {
		db, err := store.Open(t.Context(), store.Options{Database: database})
		if err != nil {
			t.Fatal(err)
		}
		defer db.Close()
		now := time.Unix(1_800_000_000, 0)
		sessions := Sessions{&Keys{}, db, func() time.Time { return now }}
		sessions.Keys.Set(Secrets{Admin: "key"})
		holds := func(token string) bool {
			session, caller := sessions.Verify(token)
			over, err := sessions.Over(t.Context(), session)
			if err != nil {
				t.Fatal(err)
			}
			return caller.May(Operate) && !over
		}
		kept, ended, endedLater := sessions.Start("key"), sessions.Start("key"), sessions.Start("key")
		for _, token := range []string{ended, endedLater, endedLater} {
			if session, _ := sessions.Verify(token); sessions.End(session) != nil {
				t.Fatal("it cannot be ended")
			}
		}
		now = now.Add(SessionLength - time.Second)
		for _, token := range []string{ended, endedLater, "0" + ended, "+" + ended, ended + ".", "19" + kept[2:], "", ".."} {
			if holds(token) {
				t.Errorf("%q holds", token)
			}
		}
		before := holds(kept)
		if now = now.Add(time.Second); !before || holds(kept) {
			t.Error("the session does not end at its time")
		}
	})
}
