package budget

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestMoreThanTheWholeBudgetCanBeHeldAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := New(Limits{Total: 1 << 20, Share: 1 << 20})
		if _, err := b.Reserve(t.Context(), 30<<20); err != nil {
			t.Fatal(err)
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		if _, err := b.Reserve(ctx, Small+1); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v, want a wait for as long as the context", err)
		}
	})
}
