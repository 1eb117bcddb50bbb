package budget

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"
)

const megabyte = 1 << 20

var noise = sync.OnceValue(func() []byte {
	data := make([]byte, 2*megabyte)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
})

// tightBuffers fails its test unless all is given back in the end.
func tightBuffers(t *testing.T) *Buffers {
	tight := func() tier { return tier{newPool(megabyte), newPool(8 * megabyte), newPool(4 * megabyte)} }
	b := &Buffers{tight(), tight(), newPool(0), newPool(1)}
	t.Cleanup(func() {
		for i, p := range []*pool{b.small.memory, b.small.disk, b.small.work, b.large.memory, b.large.disk, b.large.work, b.overdraft} {
			if len(p.held)+len(p.waiting) > 0 {
				t.Errorf("pool %d still has %v held and %d waiting", i, p.held, len(p.waiting))
			}
		}
	})
	return b
}

// A slowLink takes a millisecond for each read, so that uploads overlap.
type slowLink struct{ io.Reader }

func (l slowLink) Read(p []byte) (int, error) {
	time.Sleep(time.Millisecond)
	return l.Reader.Read(p)
}

func expectWhole(t *testing.T, a Account, size int, announced bool) {
	t.Helper()
	length := Length{Limit: 2 * megabyte}
	if announced {
		length.Announced = int64(size)
	}
	upload, err := a.Read(t.Context(), slowLink{bytes.NewReader(noise()[:size])}, length)
	if err != nil {
		t.Errorf("%d bytes: %v", size, err)
		return
	}
	defer upload.Release()
	if !bytes.Equal(upload.Bytes, noise()[:size]) {
		t.Errorf("an upload of %d bytes was changed", size)
	}
}

// stall starts an upload that sends some bytes, and breaks off when the test ends.
func stall(t *testing.T, a Account, sent, announced int) {
	rest, end := io.Pipe()
	context.AfterFunc(t.Context(), func() { end.CloseWithError(io.ErrUnexpectedEOF) })
	var reading sync.WaitGroup
	t.Cleanup(reading.Wait)
	reading.Go(func() {
		if _, err := a.Read(t.Context(), io.MultiReader(bytes.NewReader(noise()[:sent]), rest), Length{Announced: int64(announced)}); err == nil {
			t.Error("half an upload passed for a whole one")
		}
	})
	synctest.Wait()
}

func TestFarMoreUploadsThanFitAllArriveWhole(t *testing.T) {
	for name, folder := range map[string]string{"with a temporary folder": t.TempDir(), "without": filepath.Join(t.TempDir(), "missing")} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("TMPDIR", folder)
			synctest.Test(t, func(t *testing.T) {
				b := tightBuffers(t)
				var uploads sync.WaitGroup
				for _, size := range []int{0, 1, freeBytes - 1, freeBytes, freeBytes + 1, freeBytes + chunkSize, Small, Small + 1, megabyte, 2 * megabyte} {
					for i := range 8 {
						uploads.Go(func() { expectWhole(t, b.Account(string(rune('a'+i%3))), size, i < 4) })
					}
				}
				uploads.Wait()
			})
		})
	}
}

func TestStalledUploadsHoldUpNoOtherAppAndNoLoginCode(t *testing.T) {
	folder := t.TempDir()
	t.Setenv("TMPDIR", folder)
	synctest.Test(t, func(t *testing.T) {
		b, began := tightBuffers(t), time.Now()
		for range 40 {
			stall(t, b.Account("stuck"), megabyte, 2*megabyte)
			stall(t, b.Account("stuck"), Small-1, Small)
		}
		for _, size := range []int{Small, 300_000, 2 * megabyte} {
			expectWhole(t, b.Account("other"), size, true)
			expectWhole(t, b.Account("other"), size, false)
		}
		expectWhole(t, b.Account("stuck"), 2000, true)
		if files, _ := os.ReadDir(folder); time.Since(began) > time.Second || len(files) > 0 {
			t.Errorf("it took %v, and a kill would leave %v", time.Since(began), files)
		}
	})
}

func TestWhatIsOnlyAnnouncedCostsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := tightBuffers(t).Account("app")
		for range 40 {
			stall(t, a, 1000, 128*megabyte)
		}
		expectWhole(t, a, 2*megabyte, true)
	})
}

func TestAnAnswerThatFindsNoRoomFailsAtOnce(t *testing.T) {
	b := tightBuffers(t)
	write := func(app string) error {
		spool := b.Account(app).NewSpool()
		t.Cleanup(spool.Close)
		if _, err := spool.Write(noise()); err != nil {
			return err
		}
		return iotest.TestReader(io.NewSectionReader(spool, 400_000, 5000), noise()[400_000:405_000])
	}
	if err := errors.Join(write("slow"), write("slow")); err != nil {
		t.Fatal(err)
	}
	if own, other := write("slow"), write("other"); !errors.Is(own, ErrBusy) || other != nil {
		t.Errorf("the slow app got %v, and the other %v", own, other)
	}
}

func TestABusyAppDoesNotStarveAnothersLargeRequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, began := newPool(64), time.Now()
		var busy sync.WaitGroup
		defer busy.Wait()
		for i := range 20 {
			busy.Go(func() {
				for range 100 {
					h, _ := p.take(t.Context(), "busy", 4)
					time.Sleep(time.Duration(50+i) * time.Millisecond)
					h.release()
				}
			})
		}
		synctest.Wait()
		h, err := p.take(t.Context(), "other", 40)
		if h.release(); err != nil || time.Since(began) > 100*time.Millisecond {
			t.Errorf("after %v: %v", time.Since(began), err)
		}
	})
}

func TestAWaitForAShareEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, began := newPool(2), time.Now()
		_, _ = p.try("app", 1)
		if _, err := p.take(t.Context(), "app", 1); !errors.Is(err, ErrBusy) || time.Since(began) != patience || len(p.waiting) > 0 {
			t.Errorf("after %v: %v", time.Since(began), err)
		}
	})
}

func TestAnUploadEarnsTimeOnlyByItsBytes(t *testing.T) {
	for name, c := range map[string]struct {
		perSecond, seconds int
		cutOffAfter        time.Duration
	}{
		"silent": {0, 0, LongestStall}, "trickling": {1, 100, LongestStall},
		"slow, then silent": {200_000, 100, 99*time.Second + LongestStall}, "fast, then silent": {2 * megabyte, 1, LongestStall},
	} {
		synctest.Test(t, func(t *testing.T) {
			ours, theirs := net.Pipe()
			var sending sync.WaitGroup
			sending.Go(func() {
				for range c.seconds {
					_, _ = theirs.Write(noise()[:c.perSecond])
					time.Sleep(time.Second)
				}
			})
			began := time.Now()
			_, err := io.Copy(io.Discard, Paced(ours, ours.SetReadDeadline))
			if took := time.Since(began).Round(time.Second); !errors.Is(err, os.ErrDeadlineExceeded) || took != c.cutOffAfter {
				t.Errorf("%s: %v after %v", name, err, took)
			}
			_ = ours.Close()
			sending.Wait()
		})
	}
}
