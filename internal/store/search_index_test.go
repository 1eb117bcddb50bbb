package store_test

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"mailq/internal/mail"
	"mailq/internal/store"
	"mailq/internal/testenv"
	"mailq/internal/testenv/storetest"
)

// A mailroom does to a store, at random, all that can happen to messages.
type mailroom struct {
	*node
	*rand.Rand
	ids       []store.ID
	held      []*store.JobRow
	summaries []mail.Summary
	words     []string // of replies
}

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

// text has few kinds of pieces, so that searches meet near misses, and among them JSON's and LIKE's own signs.
func (m *mailroom) text(pieces int) (text string) {
	for range 1 + m.IntN(pieces) {
		text += pick(m.Rand, "Order", "reply", "null", "subject", "Zoë", "ЗАКАЗ", "注文", "İ", " ", " ", "%", "_", "!", `"`, `\`, "<", ">", "&", ":", "[", "=",
			`","to":`, "003c", fmt.Sprint(m.IntN(1000)), fmt.Sprintf("%x", m.Uint32()))
	}
	return text
}

func (m *mailroom) address() string {
	return fmt.Sprintf("%s%d@%s", pick(m.Rand, "ana", "Bo.", "o'neil&co", "no-reply"), m.IntN(12), pick(m.Rand, "example.org", "mail.example.org", "Example.com"))
}

func (m *mailroom) mailbox(address string) string {
	return pick(m.Rand, address, m.text(3)+" <"+address+">")
}

func (m *mailroom) accept(count int) {
	app, bulk, lane := pick(m.Rand, "", "shop", "blog"), pick[store.ID](m.Rand, 0, 0, 7, 8), pick(m.Rand, store.Mail, store.Mail, store.Mail, webhooks)
	drafts := make([]store.Draft, count)
	for i := range drafts {
		to := m.address()
		s := mail.Summary{MessageID: "<" + m.text(2) + "@example.org>", From: m.mailbox(m.address()), To: []string{m.mailbox(to)}, Subject: m.text(6)}
		for range m.IntN(3) {
			s.Tags, s.ReplyTo = append(s.Tags, mail.Tag{Name: m.text(1), Value: m.text(2)}), append(s.ReplyTo, m.mailbox(m.address()))
		}
		drafts[i] = filled(store.Draft{Lane: lane, Owner: app, Bulk: bulk, Subject: s.Subject, Recipients: []string{to}})
		drafts[i].Summary, m.summaries = encoded(s), append(m.summaries, s)
	}
	receipt, jobs, err := m.Accept(store.Acceptance{Drafts: drafts, Claimed: true})
	ok(m.t, err)
	m.ids, m.held = append(m.ids, receipt.IDs...), append(m.held, jobs...)
}

func encoded[T mail.Summary | map[string]string](value T) []byte {
	text, _ := json.Marshal(value)
	return text
}

func (m *mailroom) history() []byte {
	word := pick(m.Rand, fmt.Sprintf("0100018c%016x", m.Uint64()), m.text(4))
	m.words = append(m.words, word)
	return encoded(map[string]string{"reply": "250 " + m.address() + pick(m.Rand, " ", " id=", " [", " <") + word})
}

func (m *mailroom) failure() store.Failure {
	return store.Failure{Reason: pick[store.Reason](m.Rand, "rejected", "expired"), Cause: pick(m.Rand, "Full", "Unknown", "Spam")}
}

// settleMost leaves some jobs for much later.
func (m *mailroom) settleMost() {
	var outcomes []store.Settlement
	m.held = slices.DeleteFunc(m.held, func(job *store.JobRow) bool {
		o := store.Settlement{Job: job, History: m.history(), DueAt: m.inAnHour(), Status: pick(m.Rand, "", store.Sent, store.Sent, store.Sent, store.Failed, store.Failed, store.Delayed)}
		if failure := m.failure(); o.Status == store.Failed {
			o.Reason, o.Cause, o.OtherFailures = failure.Reason, failure.Cause, []store.Failure{m.failure()}
		}
		if o.Status != "" {
			outcomes = append(outcomes, o)
		}
		return o.Status != ""
	})
	ok(m.t, m.Settle(outcomes))
}

func (m *mailroom) some() store.Filter {
	return only(pick(m.Rand, m.ids...), pick(m.Rand, m.ids...), pick(m.Rand, m.ids...), pick(m.Rand, m.ids...))
}

func (m *mailroom) giveFeedback() {
	reported, err := m.Reported(m.t.Context(), m.some().IDs)
	ok(m.t, err)
	var revisions []*store.Revision
	for _, was := range slices.DeleteFunc(reported, func(r *store.Reported) bool { return r.Status != store.Sent }) {
		r := &store.Revision{Was: was, Status: store.Sent, History: m.history()}
		if r.Reason = pick[store.Reason](m.Rand, "delivered", "complained", "bounced"); r.Reason == store.ReasonBounced {
			r.Status, r.Cause, r.FailsAnew = store.Failed, "Bounced", true
		}
		revisions = append(revisions, r)
	}
	_, err = m.Revise(revisions, nil, nil, nil)
	ok(m.t, err)
}

func (m *mailroom) act() {
	var err error
	switch ctx := m.t.Context(); m.IntN(12) {
	case 0, 1, 2:
		m.accept(1 + m.IntN(20))
	case 3, 4:
		m.settleMost()
	case 5, 6, 7:
		m.giveFeedback()
	case 8:
		_, _, err = m.Requeue(ctx, m.some(), nil)
	case 9:
		m.cancel(m.some())
	case 10:
		_, err = m.DeleteDead(ctx, m.some())
	case 11:
		_, err = m.Erase(ctx, m.address())
	}
	ok(m.t, err)
}

func (m *mailroom) partOf(text string) string {
	letters := []rune(text)
	start := m.IntN(len(letters))
	return string(letters[start : start+1+m.IntN(len(letters)-start)])
}

func (m *mailroom) clue() store.Clue {
	s := pick(m.Rand, m.summaries...)
	tag := append(s.Tags, mail.Tag{Name: "none"})[0]
	return pick(m.Rand,
		store.InSubjectOrAddress(m.partOf(pick(m.Rand, s.Subject, m.address(), m.text(2), "[erased]"))),
		store.InMailboxes(m.partOf(pick(m.Rand, s.From, s.To[0], strings.ToUpper(s.From), m.text(2)))),
		store.HasMessageID(s.MessageID), store.FromAddress(m.address()), store.FromDomain(mail.Domain(m.address())),
		store.HasTag(tag.Name, tag.Value), store.HasTagNamed(tag.Name),
		store.InReply(pick(m.Rand, m.words...)), store.InReply(m.words[max(len(m.words)-1-m.IntN(8), 0)]), store.InReply(m.partOf(pick(m.Rand, m.words...))))
}

func (m *mailroom) filter() (f store.Filter) {
	for _, narrow := range []func(){
		func() { f.Matches = append(f.Matches, store.Match{m.clue(), m.clue()}) },
		func() { f.Lane = pick(m.Rand, store.Mail, webhooks) },
		func() { f.App = new(pick(m.Rand, "", "shop")) },
		func() { f.Owner, f.Bulk = pick(m.Rand, "", "blog"), pick[store.ID](m.Rand, 0, 7) },
		func() {
			f.Reason, f.Cause = pick[store.Reason](m.Rand, "", "expired", "bounced"), pick(m.Rand, "", "Spam")
		},
		func() { f.Since = pick(m.Rand, m.ids...).Time() },
		func() { f.Until = pick(m.Rand, m.ids...).Time() },
		func() { f.OutcomeSince = pick(m.Rand, m.ids...).Time() },
		func() { f.OutcomeBy = pick(m.Rand, m.ids...).Time() },
		func() { f.Address = m.address() },
		func() { f.After = pick(m.Rand, m.ids...) },
		func() { f.Before = pick(m.Rand, m.ids...) },
	} {
		if m.IntN(9) == 0 {
			narrow()
		}
	}
	if m.IntN(3) > 0 {
		f.Matches = append(f.Matches, store.Match{m.clue()})
	}
	if f.Matches == nil || m.IntN(5) == 0 {
		f.Exactly, f.Status = m.IntN(2) == 0, pick(m.Rand, store.Sent, store.Failed, store.Delivered, store.Complained, store.Bounced,
			store.Canceled, store.Queued, store.Delayed, store.Pending)
	}
	if m.IntN(6) == 0 { // as the page of failed sends has it
		if f.Lane, f.Status, f.Exactly, f.ByFailure = store.Mail, store.Failed, false, true; f.After != 0 || f.Before != 0 {
			f.CursorAt = max(f.After, f.Before).Time()
		}
	}
	return f
}

// compare relies on a filter that names ids making no use of the index.
func (m *mailroom) compare(f store.Filter) (found bool) {
	m.t.Helper()
	type answer struct {
		page         []store.ID
		count, dead  int
		byTheirCause []store.Problem
	}
	ctx, limit := m.t.Context(), pick(m.Rand, 3, 1000)
	ask := func(f store.Filter) answer {
		records, err := m.List(ctx, f, limit)
		ok(m.t, err)
		count, err := m.Count(ctx, f, limit)
		ok(m.t, err)
		dead, err := m.CountDead(ctx, f)
		ok(m.t, err)
		causes, err := m.Causes(ctx, f)
		ok(m.t, err)
		return answer{recordIDs(records), count, dead.All, causes}
	}
	scan := f
	scan.IDs = m.ids
	want := ask(scan)
	equal(m.t, fmt.Sprintf("%+v", f), ask(f), want)
	return want.count > 0
}

func TestTheIndexFindsWhatReadingEveryMessageDoes(t *testing.T) {
	for seed := range uint64(2) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			conform(t, func(t *testing.T, n *node) {
				m := &mailroom{node: n, Rand: rand.New(rand.NewPCG(seed, 0))}
				m.ShrinkIndex(24, []int{1000, 6}[seed%2])
				m.accept(100)
				m.settleMost()
				fruitful := 0
				for range 12 {
					// The index is made while messages change, and is then left to lag.
					var indexing sync.WaitGroup
					var err error
					indexing.Go(func() { err = m.UpdateIndex(t.Context()) })
					m.act()
					indexing.Wait()
					ok(t, err)
					for range 5 {
						m.act()
					}
					for range 20 {
						if m.compare(m.filter()) {
							fruitful++
						}
					}
				}
				if fruitful < 40 {
					t.Errorf("only %d searches found anything", fruitful)
				}
			})
		})
	}
}

// numbered is mail that differs in its number alone.
func numbered(i int) store.Draft {
	s := mail.Summary{
		MessageID: fmt.Sprintf("<%d@example.org>", i), From: fmt.Sprintf("Shop <shop%d@%d.example.org>", i, i), To: []string{"ana@example.org"},
		Subject: fmt.Sprintf("Order #%d.", i), Tags: []mail.Tag{{Name: "order", Value: fmt.Sprint(i)}},
	}
	d := filled(store.Draft{Subject: s.Subject})
	d.Summary = encoded(s)
	return d
}

func (n *node) holdNumbered(count int) []*store.JobRow {
	n.t.Helper()
	drafts := make([]store.Draft, count)
	for i := range drafts {
		drafts[i] = numbered(i)
	}
	_, jobs, err := n.Accept(store.Acceptance{Drafts: drafts, Claimed: true})
	ok(n.t, err)
	return jobs
}

func (n *node) settleAll(jobs []*store.JobRow, status store.Status) {
	n.t.Helper()
	outcomes := make([]store.Settlement, len(jobs))
	for i, job := range jobs {
		outcomes[i] = store.Settlement{Job: job, Status: status, History: fmt.Appendf(nil, `{"reply":"250 queued as 0100018c%04d"}`, i)}
	}
	ok(n.t, n.Settle(outcomes))
}

func (n *node) reads(clue store.Clue) int {
	n.t.Helper()
	read, err := n.MessagesRead(n.t.Context(), matching(clue))
	ok(n.t, err)
	return read
}

func (n *node) blocks() int {
	n.t.Helper()
	blocks, err := n.IndexBlocks(n.t.Context())
	ok(n.t, err)
	return blocks
}

func matching(clue store.Clue) store.Filter { return store.Filter{Matches: []store.Match{{clue}}} }

func TestASearchReadsLittleMoreThanItFinds(t *testing.T) {
	conform(t, func(t *testing.T, n *node) {
		const blockSize, newest = 2000, 10
		n.ShrinkIndex(blockSize, 10)
		jobs := n.holdNumbered(blockSize + newest)
		ok(t, n.UpdateIndex(t.Context()))
		relayID := store.InReply("0100018c0777")
		equal(t, "read while nothing is sent", n.reads(relayID), newest)
		n.settleAll(jobs, store.Sent)
		sameIDs(t, "sent after it was indexed", n.find(matching(relayID)), jobs[777].ID)

		ok(t, n.UpdateIndex(t.Context()))
		for i, clue := range []store.Clue{
			relayID, store.InSubjectOrAddress("order #777."), store.InMailboxes("shop777@"), store.HasMessageID("<777@example.org>"),
			store.FromAddress("shop777@777.example.org"), store.FromDomain("777.example.org"), store.HasTag("order", "777"),
		} {
			sameIDs(t, fmt.Sprint("clue ", i), n.find(matching(clue)), jobs[777].ID)
			equal(t, fmt.Sprint("read for clue ", i), n.reads(clue), 1+newest)
		}
		for _, absent := range []string{"%", "qz", "reply"} {
			equal(t, "read for "+absent, n.reads(store.InSubjectOrAddress(absent)), newest)
		}
		equal(t, "found by what all have", len(n.find(matching(store.InSubjectOrAddress("order")))), len(jobs))
	})
}

func TestARetriedDeadLetterIsFoundByItsNewResult(t *testing.T) {
	conform(t, func(t *testing.T, n *node) {
		n.ShrinkIndex(8, 8)
		jobs := n.holdNumbered(8)
		n.settleAll(jobs, store.Failed)
		ok(t, n.UpdateIndex(t.Context()))
		_, _, err := n.Requeue(t.Context(), only(jobs[3].ID), nil)
		ok(t, err)
		sameIDs(t, "queued", n.find(store.Filter{Text: "order", Status: store.Queued}), jobs[3].ID)
		n.settle(store.Settlement{Job: n.claim(1)[0], Status: store.Sent, History: []byte(`{"reply":"250 queued as 4XyZ77"}`)})
		sameIDs(t, "by the relay's id", n.find(matching(store.InReply("4XyZ77"))), jobs[3].ID)
	})
}

func TestACopyToPostgresKeepsTheIndex(t *testing.T) {
	t.Parallel()
	source, target := filepath.Join(t.TempDir(), "mailq.db"), testenv.Postgres(t)
	n := open(t, store.Options{Database: source})
	n.ShrinkIndex(8, 0)
	jobs := n.holdNumbered(16)
	n.settleAll(jobs, store.Sent)
	ok(t, n.UpdateIndex(t.Context()))
	n.close()
	_, err := store.Copy(t.Context(), source, target)
	ok(t, err)

	n = open(t, store.Options{Database: target})
	sameIDs(t, "found", n.find(store.Filter{Text: "#12."}), jobs[12].ID)
	equal(t, "read", n.reads(store.InSubjectOrAddress("#12.")), 1)
}

func TestErasedTextLeavesTheIndex(t *testing.T) {
	conform(t, func(t *testing.T, n *node) {
		n.ShrinkIndex(2, 0)
		for _, d := range []store.Draft{{Recipients: []string{"zyx@example.org"}}, {}, {Subject: "About zyx@example.org"}, {}} {
			n.addWith(d, store.Settlement{Status: store.Sent})
		}
		holds := func() bool {
			held, err := n.IndexHolds(t.Context(), "zyx")
			ok(t, err)
			return held
		}
		ok(t, n.UpdateIndex(t.Context()))
		equal(t, "before", holds(), true)
		_, err := n.Erase(t.Context(), "zyx@example.org")
		ok(t, err)
		equal(t, "after", holds(), false)
	})
}

func TestWhatRetentionLeavesOfBlocksIsJoined(t *testing.T) {
	conform(t, func(t *testing.T, n *node) {
		n.ShrinkIndex(10, 0)
		jobs := n.holdNumbered(50)
		for ten := range slices.Chunk(jobs[:40], 10) {
			n.settleAll(ten[:1], store.Failed)
			n.settleAll(ten[1:], store.Sent)
			ok(t, n.UpdateIndex(t.Context()))
			ok(t, n.Sweep(t.Context(), store.Retention{}))
		}
		ok(t, n.UpdateIndex(t.Context()))
		equal(t, "blocks", n.blocks(), 2)
		equal(t, "read", n.reads(store.InSubjectOrAddress("absent")), 0)
	})
}

func TestMailIsNotIndexedWhileAnotherNodeMayStillCommitBeforeIt(t *testing.T) {
	conform(t, func(t *testing.T, n *node) {
		n.ShrinkIndex(2, 0)
		n.SetCommitLag(time.Hour)
		n.holdNumbered(4)
		ok(t, n.UpdateIndex(t.Context()))
		equal(t, "blocks", n.blocks(), 0)
	})
}

func TestMailThatANodeTookOnWakingIsFoundAndErased(t *testing.T) {
	t.Parallel()
	awake := open(t, store.Options{Database: storetest.Postgres(t)})
	woken := awake.peer()
	awake.ShrinkIndex(8, 0)
	awake.holdNumbered(8)
	ok(t, awake.UpdateIndex(t.Context()))
	equal(t, "blocks", awake.blocks(), 1)

	woken.Suspend(time.Hour)
	id := woken.add(store.Draft{Recipients: []string{"late@example.org"}})
	_, err := woken.Poll(t.Context())
	ok(t, err)
	ok(t, awake.UpdateIndex(t.Context()))
	sameIDs(t, "found", awake.find(store.Filter{Text: "late@"}), id)
	erased, err := awake.Erase(t.Context(), "late@example.org")
	ok(t, err)
	equal(t, "erased", erased, 1)
}

func TestNewIDsStayOutOfOldBlocksWhenTheClockGoesBack(t *testing.T) {
	t.Parallel()
	n := open(t, store.Options{Database: filepath.Join(t.TempDir(), "mailq.db")})
	n.ShrinkIndex(3, 0)
	jobs := n.holdNumbered(6)
	// The first block is made anew without its last messages, and still covers their ids.
	for _, deleted := range [][]*store.JobRow{jobs[1:3], jobs[3:]} {
		n.settleAll(deleted, store.Failed)
		ok(t, n.UpdateIndex(t.Context()))
		_, err := n.DeleteDead(t.Context(), store.Filter{})
		ok(t, err)
	}
	n.options.Clock = func() time.Time { return time.Now().Add(-time.Hour) }
	n = n.reopen()
	later := n.add(store.Draft{Subject: "later"})
	sameIDs(t, "found", n.find(store.Filter{Text: "later"}), later)
}

func TestTheIndexWaitsWhileTheQueueIsBusy(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		n := open(t, store.Options{Database: filepath.Join(t.TempDir(), "mailq.db")})
		ctx, stop := context.WithCancel(t.Context())
		var keeper sync.WaitGroup
		defer keeper.Wait()
		defer stop()
		keeper.Go(func() { n.KeepSearchIndex(ctx, func(err error) { t.Error(err) }) })
		synctest.Wait()
		for range 4 {
			n.addAll(drafts(2100))
			time.Sleep(900 * time.Millisecond)
		}
		synctest.Wait()
		equal(t, "blocks while busy", n.blocks(), 0)
		time.Sleep(3 * time.Second)
		equal(t, "blocks afterwards", n.blocks(), 2)
	})
}
