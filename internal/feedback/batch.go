package feedback

import (
	"cmp"
	"context"
	"strings"

	"mailq/internal/queue"
)

// A batch collects the events that may be ours.
type batch struct {
	*Service
	relay  string
	events []queue.Feedback
}

func (b *batch) add(e event) {
	f := queue.Feedback{Kind: e.kind, Relay: b.relay, At: e.at, Mailed: e.mailed, Guessed: e.guessed}
	var isOurs, isAddress bool
	if e.stamp != "" || e.mailed { // anyone can send mail, and a relay's ids can be guessed
		f.Message, isOurs = b.stamps.read(e.stamp)
	} else {
		f.RelayID, isOurs = e.relayID, isRelayID(e.relayID)
	}
	if e.kind == "" || !isOurs || e.mailed && e.kind == queue.Delivered {
		return
	}
	if f.Recipient, isAddress = envelopeForm(e.recipient); !isAddress && (e.recipient != "" || e.kind != queue.Complained) {
		return
	}
	if now := b.store.Now(); f.At.IsZero() || f.At.After(now) {
		f.At = now
	}
	e.Reply = oneLine(strings.TrimPrefix(strings.TrimSpace(e.Reply), "smtp;"))
	if f.Reply = cmp.Or(e.Reply, oneLine(e.remark)); e.kind == queue.Bounced {
		f.Cause, f.NoSuchAddress = e.Explain(f.Recipient)
	}
	f.Key = e.key()
	b.events = append(b.events, f)
}

func (b *batch) record(ctx context.Context) error {
	if len(b.events) == 0 {
		return nil
	}
	return b.recorder(ctx, b.events)
}
