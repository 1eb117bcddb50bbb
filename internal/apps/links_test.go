package apps

import (
	"errors"
	"testing"
	"time"

	"mailq/internal/store"
	"mailq/internal/testenv"
)

func TestALinkHoldsOnEveryNodeForItsPathAndAnHour(t *testing.T) {
	testenv.Databases(t, func(t *testing.T, database string) {
		shared, err := store.Open(t.Context(), store.Options{Database: database})
		if err != nil {
			t.Fatal(err)
		}
		defer shared.Close()
		signed := time.Now()
		node := func(later time.Duration) *Links {
			return &Links{Store: shared, Now: func() time.Time { return signed.Add(later) }}
		}
		token, _, err := node(0).Sign(t.Context(), "/a")
		if err != nil {
			t.Fatal(err)
		}
		for _, use := range []struct {
			path  string
			later time.Duration
			want  error
		}{{"/a", 59 * time.Minute, nil}, {"/a", time.Hour, ErrBadLink}, {"/b", 0, ErrBadLink}} {
			if err := node(use.later).Verify(t.Context(), use.path, token); !errors.Is(err, use.want) {
				t.Errorf("%s after %v: got %v, want %v", use.path, use.later, err, use.want)
			}
		}
	})
}
