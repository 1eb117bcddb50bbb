package notify

import (
	"context"
	"fmt"
	"strings"
	"time"

	"mailq/internal/queue"
)

const (
	digestEvery = 5 * time.Minute
	// commitLag keeps a digest from closing over a dead letter whose commit is still on its way.
	commitLag   = 5 * time.Second
	shownCauses = 10
)

// A digest tells of a lane's dead letters: the first soon, and the rest together. Its mark is the time up to which
// they have been told of.
type digest struct {
	lane      queue.Lane
	noun      string
	seenUntil time.Time
	notBefore time.Time
}

func (w *Watcher) checkDeadLetters(ctx context.Context, d *digest) error {
	until := w.queue.Now().Add(-commitLag)
	if !w.queue.LocalState(d.lane).LastDeath.After(d.seenUntil) || until.Before(d.notBefore) {
		return nil
	}
	name := "dead " + string(d.lane)
	mark, err := w.queue.Mark(ctx, name)
	if err != nil {
		return err
	}
	since := time.UnixMicro(mark)
	if d.seenUntil, d.notBefore = since, since.Add(digestEvery); until.Before(d.notBefore) {
		return nil
	}
	problems, err := w.queue.Problems(ctx, d.lane, since, until)
	if err != nil {
		return err
	}
	if len(problems) == 0 {
		d.seenUntil = until
		return nil
	}
	// The next check reads how far the mark has got, whichever node moved it.
	return w.announce(ctx, name, mark, until.UnixMicro(), d.alert(problems))
}

func (d *digest) alert(problems []queue.Problem) Alert {
	var lines strings.Builder
	total := 0
	for i, p := range problems {
		if total += p.Count; i < shownCauses {
			fmt.Fprintf(&lines, "%s × %s (%s)\n", number(p.Count), p.Cause, p.Reason)
		}
	}
	if more := len(problems) - shownCauses; more > 0 {
		fmt.Fprintf(&lines, "and %s\n", counted(more, "other cause"))
	}
	lines.WriteString("\nThe admin page lists dead letters, and can retry them.")
	return Alert{Level: Warning, Title: counted(total, d.noun) + " could not be sent", Message: lines.String()}
}
