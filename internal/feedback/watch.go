package feedback

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"mailq/internal/lease"
	"mailq/internal/store"
)

const (
	firstRetry, lastRetry = time.Second, 5 * time.Minute
	// afterRefusal is the least wait after a failed sign-in, since servers lock an account after many.
	afterRefusal = time.Minute
	claimEvery   = 3 * time.Second
	mailsAtOnce  = 200
	// mostRefusals are how many tries, over about two minutes, a mail gets before it no longer holds up the rest.
	mostRefusals = 7
)

// Run reads the mailboxes until ctx ends, each at one node at a time.
func (s *Service) Run(ctx context.Context) {
	var running sync.WaitGroup
	leases := lease.NewKeeper(s.store.Lease(), s.store.RenewMailboxes)
	watched := map[Mailbox]bool{}
	for _, from := range s.sources {
		if from.Mailbox != nil && !watched[*from.Mailbox] {
			watched[*from.Mailbox] = true
			running.Go(func() { (&watcher{Service: s, from: from, leases: leases}).run(ctx) })
		}
	}
	if len(watched) > 0 {
		leases.Run(ctx)
	}
	running.Wait()
}

// A watcher follows one mailbox.
type watcher struct {
	*Service
	from   *source
	leases *lease.Keeper[store.MailboxClaim]

	claim    store.MailboxClaim
	cursor   store.MailboxCursor
	problem  *string // as last stored; nil if that is not known
	refusals int     // fetches in a row that the server has refused
}

func (w *watcher) run(ctx context.Context) {
	for ; ctx.Err() == nil; sleep(ctx, claimEvery) {
		asked := time.Now()
		var err error
		if w.claim, w.cursor, err = w.store.ClaimMailbox(w.from.Mailbox.String()); err != nil {
			continue
		}
		claimed, end := context.WithCancel(ctx)
		w.leases.Keep(w.claim, asked, end)
		w.problem = nil
		w.stayConnected(claimed)
		end()
		w.leases.Forget(w.claim)
		_ = w.store.ReleaseMailbox(w.claim) // failing that, the lease runs out
	}
}

func (w *watcher) stayConnected(ctx context.Context) {
	for wait := firstRetry; ; wait = min(2*wait, lastRetry) {
		began := time.Now()
		worked, err := w.follow(ctx)
		switch {
		case ctx.Err() != nil, errors.Is(err, store.ErrMailboxTaken):
			return
		case worked && time.Since(began) > pollEvery: // servers end long sessions as a matter of course
			wait = firstRetry
		case errors.Is(err, store.ErrUnavailable):
			wait = min(wait, claimEvery)
		case errors.Is(err, errSignIn):
			wait = max(wait, afterRefusal)
			fallthrough
		case !worked:
			w.setProblem(oneLine(err.Error()))
		}
		sleep(ctx, wait)
	}
}

// follow reads new mail until the connection fails, and says whether it got to the end of the mailbox before.
func (w *watcher) follow(ctx context.Context) (worked bool, err error) {
	session, err := w.from.openMailbox(ctx, w.secretsOf(w.from).Mailbox)
	if err != nil {
		return false, err
	}
	defer session.close()
	if validity := session.selected.UIDValidity; validity != w.cursor.UIDValidity {
		w.cursor.UIDValidity, w.cursor.NextUID = validity, 0
	}
	for err == nil {
		if err = w.catchUp(ctx, session); err == nil {
			w.setProblem("")
			worked, err = true, session.await()
		}
	}
	return worked, err
}

func (w *watcher) catchUp(ctx context.Context, session *imapSession) error {
	if !w.leases.Holds(w.claim) {
		return store.ErrMailboxTaken
	}
	began := w.store.Now()
	uids, err := session.unread(w.cursor)
	if err != nil {
		return err
	}
	var since time.Time
	if w.cursor.NextUID == 0 {
		since = w.cursor.ReadAt.Add(-clockSlack)
	}
	for chunk := range slices.Chunk(uids, mailsAtOnce) {
		b := &batch{Service: w.Service, relay: w.from.Name}
		session.skipsRefused = w.refusals >= mostRefusals
		if err := session.readReports(chunk, since, b.add); err != nil {
			if isRefusal(err) {
				w.refusals++
			}
			return err
		}
		w.refusals = 0
		if err := b.record(ctx); err != nil {
			return err
		}
		if len(b.events) > 0 {
			w.recordHeardAt(w.from.Mailbox.String())
		}
		w.cursor.NextUID = uint32(chunk[len(chunk)-1]) + 1
	}
	if len(uids) == 0 && w.cursor.NextUID != 0 {
		return nil
	}
	w.cursor.NextUID, w.cursor.ReadAt = max(w.cursor.NextUID, uint32(session.selected.UIDNext)), began
	return w.store.MoveMailboxCursor(w.claim, w.cursor)
}

func (w *watcher) setProblem(problem string) {
	if w.problem != nil && *w.problem == problem {
		return
	}
	if problem == "" {
		w.log.Info("reading bounces", "mailbox", w.from.Mailbox.String())
	} else {
		w.log.Error("cannot read bounces", "mailbox", w.from.Mailbox.String(), "error", problem)
	}
	if w.store.SetMailboxProblem(w.claim, problem) == nil {
		w.problem = &problem
	}
}

func sleep(ctx context.Context, wait time.Duration) {
	select {
	case <-time.After(wait):
	case <-ctx.Done():
	}
}
