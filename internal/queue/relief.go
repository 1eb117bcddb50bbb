package queue

import (
	"context"
	"slices"
	"time"

	"mailq/internal/store"
)

// A hang is some apps' jobs holding every ordinary sender of an outlet. While it lasts, those apps' further jobs stay
// in the store, and the relief sender takes everybody else's.
type hang struct {
	apps    []string
	reserve bool // the reserve sender hangs too; until it does, it still takes these apps' high jobs
}

// holds reports whether a track's jobs must stay in the store while the hang lasts. A nil hang holds none.
func (h *hang) holds(track store.Track) bool {
	return h != nil && (h.reserve || track.Priority != High) && slices.Contains(h.apps, track.Owner)
}

// waitsForHang reports whether a track's jobs would go to an outlet at which its app's jobs hang.
func (d *dispatcher) waitsForHang(track store.Track) bool {
	return slices.ContainsFunc(d.outlets, func(o *outlet) bool {
		if !o.hang.Load().holds(track) {
			return false
		}
		free, _ := d.outletsFor(track)
		return free != nil && free.outlet == o
	})
}

// watchForHangs sleeps while the outlet holds no job.
func (o *outlet) watchForHangs(ctx, sending context.Context, feeds []*Feed) {
	before := make([]*Job, len(feeds))
	for {
		if o.held.Load() == 0 && o.hang.Load() == nil {
			o.wakeHangWatch.wait(ctx, time.Time{}, time.Time{})
		}
		for i, f := range feeds {
			before[i] = f.oldest.Load()
		}
		select {
		case <-time.After(o.ReserveAfter):
		case <-ctx.Done():
			return
		}
		o.noteHang(ctx, sending, hangOf(feeds, before))
	}
}

// hangOf is nil unless every ordinary sender still has the job that it had before.
func hangOf(feeds []*Feed, before []*Job) *hang {
	h := &hang{}
	for i, f := range feeds {
		if job := f.oldest.Load(); job != nil && job == before[i] {
			h.apps, h.reserve = append(h.apps, job.Owner), h.reserve || f.reserve != nil
		} else if f.reserve == nil {
			return nil
		}
	}
	return h
}

func (o *outlet) noteHang(ctx, sending context.Context, now *hang) {
	switch was := o.hang.Load(); {
	case now == nil:
		o.endHang()
		return
	case was == nil || was.reserve != now.reserve || !slices.Equal(was.apps, now.apps):
		if o.dispatcher.claiming.Acquire(ctx, 1) != nil {
			return
		}
		o.recall(sending) // the channels are full of what would hang the relief sender too
		o.hang.Store(now)
		o.dispatcher.claiming.Release(1)
	}
	o.dispatcher.tracks.recheckHeld() // a pause may meanwhile have opened the way to another outlet
}

func (o *outlet) endHang() {
	if o.hang.Load() != nil {
		o.hang.Store(nil)
		o.dispatcher.tracks.recheckHeld()
	}
}

// nextForRelief leaves high jobs to the reserve while that works, since some may be of the apps that hang.
func (o *outlet) nextForRelief() *Job {
	switch h := o.hang.Load(); {
	case h == nil:
		return nil
	case h.reserve:
		return o.next()
	default:
		return take(o.jobs[Normal:])
	}
}
