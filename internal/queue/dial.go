package queue

import (
	"context"
	"time"
)

// dial gives up when ctx ends, but a connection that it has opened lasts as long as sending does.
func (o *outlet) dial(ctx, sending context.Context) {
	connection, cut := context.WithCancel(sending)
	stopWatching := context.AfterFunc(ctx, cut)
	fault := o.Dial(connection)
	if fault != nil {
		cut()
	}
	if stopWatching() {
		o.breaker.Dialed(time.Now(), fault)
		o.breakerChanged()
	}
}

// redial probes an outlet that cannot be reached, which risks no message.
func (o *outlet) redial(ctx, sending context.Context) {
	for ctx.Err() == nil {
		if now, at := time.Now(), o.breaker.NextDial(); at.IsZero() || at.After(now) {
			o.wakeDialer.wait(ctx, now, at)
		} else {
			o.dial(ctx, sending)
		}
	}
}
