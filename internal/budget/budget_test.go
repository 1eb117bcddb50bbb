package budget

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"
)

const limit = 30 << 20

func twoAtOnce() *Uploads {
	return NewUploads(Limits{Total: 2 * limit, Share: limit, Patience: time.Minute})
}

// receive reads an upload of size bytes, announced or not, and checks that it came whole.
func receive(t *testing.T, u *Uploads, size int, announced bool) (*Upload, error) {
	t.Helper()
	sent := strings.Repeat("0123456", size/7+1)[:size]
	source := Source{Reader: strings.NewReader(sent), Limit: limit}
	if announced {
		source.Length = int64(size)
	}
	upload, err := u.Read(t.Context(), source)
	if err == nil && string(upload.Bytes) != sent {
		t.Errorf("an upload of %d bytes was changed", size)
	}
	return upload, err
}

func TestLargeUploadsWaitForAShareWhileSmallerOnesPass(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		u := twoAtOnce()
		first, _ := receive(t, u, 5<<20, false)
		_, _ = receive(t, u, 5<<20, false)
		for _, c := range []struct {
			size      int
			announced bool
			want      error
		}{{0, false, nil}, {Small, true, nil}, {Small + 1, false, nil}, {Small + 1, true, ErrBusy}, {5 << 20, false, ErrBusy}} {
			if _, err := receive(t, u, c.size, c.announced); !errors.Is(err, c.want) {
				t.Errorf("%+v: got %v", c, err)
			}
		}
		time.AfterFunc(time.Second, first.Release)
		if _, err := receive(t, u, 5<<20, true); err != nil {
			t.Errorf("with a share free again: %v", err)
		}
	})
}

func TestBrokenUploadsGiveTheirSharesBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		u, start := twoAtOnce(), strings.Repeat("x", medium+1)
		for range mediumAtOnce + 1 {
			broken := io.MultiReader(strings.NewReader(start), iotest.ErrReader(io.ErrClosedPipe))
			if _, err := u.Read(t.Context(), Source{Reader: broken, Limit: limit}); !errors.Is(err, io.ErrClosedPipe) {
				t.Fatalf("got %v", err)
			}
		}
	})
}

func TestMoreThanTheWholeBudgetCanBeHeldAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := New(Limits{Total: 1 << 20, Share: 1 << 20})
		if _, err := b.Reserve(t.Context(), limit); err != nil {
			t.Fatal(err)
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		if _, err := b.Reserve(ctx, Small+1); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v, want a wait for as long as the context", err)
		}
	})
}
