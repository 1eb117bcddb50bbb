package notify

import (
	"context"
	"errors"
	"time"
)

// A shortage is an incident that ends only once it has been over for a while, since room comes and goes with each
// message that is sent.
type shortage struct {
	incident
	lastSeen time.Time
}

// checkSpace asks the database only when there is something to tell.
func (w *Watcher) checkSpace(ctx context.Context) error {
	space, name := w.space(), "The disk"
	if space.IsLimit {
		name = "The database"
	}
	state := space.Figures() + " " + space.Effect()
	check := func(s *shortage, present, over bool, level Level, title, recovery string) error {
		if !over {
			s.lastSeen = time.Now()
		}
		switch {
		case present && !s.reported:
			return w.open(ctx, &s.incident, w.queue.Now(), Alert{Level: level, Title: title, Message: state + "\n" + space.Advice()})
		case time.Since(s.lastSeen) >= alertAfter:
			return w.close(ctx, &s.incident, recovery, state)
		default:
			return nil
		}
	}
	roomy := !space.Filling() && space.Percent() < roomyPercent
	return errors.Join(
		check(&w.filling, space.Filling(), roomy, Warning, name+" is filling up", name+" has room again"),
		check(&w.refusing, !space.Accepting(), space.Accepting(), Error, "Mail is refused for lack of space", "Mail is accepted again"),
	)
}
