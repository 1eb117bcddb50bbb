package notify

import (
	"context"
	"slices"
	"strings"
	"time"

	"mailq/internal/breaker"
	"mailq/internal/queue"
)

// shownPauses keeps an alert short enough for any chat.
const shownPauses = 5

func (w *Watcher) incident(name string) *incident {
	if w.pauses[name] == nil {
		w.pauses[name] = &incident{name: name}
	}
	return w.pauses[name]
}

// checkRelay tells of a relay that takes no mail at all.
func (w *Watcher) checkRelay(ctx context.Context, r queue.RelayHealth) error {
	outage := w.incident("relay " + r.Name)
	switch {
	case r.Up() && (outage.reported || r.Proven): // that a relay answers after a restart does not show that it takes mail
		return w.close(ctx, outage, "Relay "+r.Name+" is back", "Mail goes through it again.")
	case r.Stopped == nil || time.Since(r.Stopped.Since) <= alertAfter:
		return nil
	}
	message := cause(r.Stopped.Fault) + " Its mail waits in the queue, unless another relay can take it.\n" + r.Stopped.Fault.Advice
	return w.open(ctx, outage, w.began(*r.Stopped), Alert{Level: Error, Title: "Relay " + r.Name + " is paused", Message: message})
}

// checkPauses tells of mail that a relay refuses while it takes the rest. One address is not worth an alert.
func (w *Watcher) checkPauses(ctx context.Context, r queue.RelayHealth) error {
	trouble := w.incident("pauses " + r.Name)
	pauses := slices.DeleteFunc(slices.Clone(r.Pauses), func(p breaker.Pause) bool { return p.Group.Level() == breaker.OneAddress })
	if len(pauses) == 0 && r.Up() && r.Proven {
		return w.close(ctx, trouble, "Relay "+r.Name+" holds no more mail back", "The mail that was paused has gone, or ended.")
	}
	pauses = slices.DeleteFunc(pauses, func(p breaker.Pause) bool { return time.Since(p.Since) <= alertAfter })
	if len(pauses) == 0 || !r.Up() {
		return nil
	}
	var message strings.Builder
	for _, p := range pauses[:min(len(pauses), shownPauses)] {
		message.WriteString("Paused: " + queue.Describe(p) + ". " + cause(p.Fault) + "\n" + p.Fault.Advice + "\n\n")
	}
	message.WriteString("Other mail goes on. The overview page lists every pause, with the relay's words.")
	return w.open(ctx, trouble, w.began(pauses[0]), Alert{Level: Warning, Title: "Relay " + r.Name + " refuses some mail", Message: message.String()})
}

// began is by the clock that all nodes share.
func (w *Watcher) began(p breaker.Pause) time.Time { return w.queue.Now().Add(-time.Since(p.Since)) }

// cause leaves out the relay's own words, since they may quote an address.
func cause(f *breaker.Fault) string {
	if f.Code == "" {
		return f.Cause + "."
	}
	return f.Cause + ". Its reply: " + f.Code + "."
}
