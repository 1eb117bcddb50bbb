package queue_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"mailq/internal/mail"
	"mailq/internal/queue"
	"mailq/internal/testenv/smtptest"
)

var mixedRuns = flag.Int("mixed-runs", 6, "how many seeds TestMixedFaults tries")

// A mix is one seed's faults, which are all at work at once.
type mix struct {
	*rand.Rand
	scripts []smtptest.Script
	offered atomic.Int32 // of the mail that came during the outage
	outage  atomic.Pointer[smtptest.Script]
}

func pick[T any](m *mix, choices ...T) T { return choices[m.IntN(len(choices))] }

func (m *mix) refusal(codes ...string) string { return madeUp(m.Rand, pick(m, codes...)) }

func (m *mix) script(s smtptest.Step) (reply smtptest.Reply) {
	if s.Stage == smtptest.MAIL && s.From == "shop@example.com" {
		m.offered.Add(1)
	}
	scripts := m.scripts
	if outage := m.outage.Load(); outage != nil {
		scripts = append([]smtptest.Script{*outage}, scripts...)
	}
	for _, script := range scripts {
		if reply = script(s); reply != (smtptest.Reply{}) {
			break
		}
	}
	return reply
}

// Each run has refused addresses, domains, senders and messages, a list that is half bad, and then an outage.
func TestMixedFaults(t *testing.T) {
	t.Parallel()
	anyCode := []string{"450", "451 4.7.1", "452", "454 4.7.0", "550", "550 5.7.1", "552", "554 5.7.0"}
	anyStage := []smtptest.Stage{smtptest.MAIL, smtptest.RCPT, smtptest.DATA, smtptest.Dot}
	for seed := range uint64(*mixedRuns) {
		m := &mix{Rand: rand.New(rand.NewPCG(seed, 11))}
		m.scripts = []smtptest.Script{
			refusing(pick(m, anyStage...), "@news.", m.refusal(anyCode...)),
			refusing(smtptest.RCPT, "busy@", pick(m, rateLimited, m.refusal(anyCode...))),
			refusing(smtptest.RCPT, "@closed.", pick(m, noRelaying, m.refusal(anyCode...))),
			refusing(smtptest.RCPT, "gone", pick(m, "550 5.1.1 User unknown", m.refusal("550"))),
			refusing(pick(m, anyStage[1:]...), "odd", m.refusal("550", "554 5.7.1")),
		}
		inWorld(t, fmt.Sprint("seed ", seed), pick(m, alone, backed)(m.script), func(t *testing.T, w *world) {
			good := slices.Concat(m.passBadMail(w), m.rideOutAnOutage(w, answer(pick(m, anyStage...), m.refusal(anyCode...))))
			for _, to := range good {
				equal(t, "copies for "+to, w.copies(to), 1)
			}
			if t.Failed() {
				t.Log(w.log.String())
			}
		})
	}
}

// untilItGoes sends mail like e until one gets through, which ends any pause that bad mail has caused.
func (w *world) untilItGoes(e mail.Email) {
	for gone := false; !gone; {
		other := w.mail(1, anyone, e)
		time.Sleep(2 * time.Second)
		gone = w.relay.got(other.to...) == 1
	}
}

func (m *mix) priority() mail.Email { return mail.Email{Priority: pick(m, "high", "normal", "low")} }

func (m *mix) passBadMail(w *world) (good []string) {
	for _, kind := range m.Perm(4) {
		e, n := m.priority(), pick(m, 0, 1, 2, 10, 150)
		switch kind {
		case 0:
			w.mail(n, "busy@d1.example", e)
		case 1:
			w.mail(n, "user#@closed.example", e)
		case 2:
			e.From = "app@news.example"
			w.mail(n, "reader#@d%.example", e)
		case 3:
			for range min(n, 40) {
				w.mail(1, "gone#@d%.example", e)
				good = append(good, w.mail(1, anyone, e).to...)
			}
		}
		time.Sleep(pick(m, 0, 300*time.Millisecond, 1500*time.Millisecond, 12*time.Second))
		other := w.mail(pick(m, 1, 10), anyone, m.priority())
		time.Sleep(2 * time.Second)
		if w.copies(other.to...) != len(other.to) {
			w.t.Errorf("%v: 2 s behind %d of kind %d, other mail waits: %+v", time.Now(), n, kind, w.record(other.ids[0]))
		}
	}
	e := m.priority()
	w.untilItGoes(e)
	odd := w.mail(1, "odd@d2.example", e)
	for range 8 {
		good = append(good, w.mail(2, anyone, e).to...)
		time.Sleep(time.Second)
	}
	equal(w.t, "the one that is refused while others get through", w.record(odd.ids[0]).Status, queue.Failed)
	return good
}

func (m *mix) rideOutAnOutage(w *world, outage smtptest.Script) (good []string) {
	e, trickle := m.priority(), m.IntN(2) == 0
	if w.backup != nil {
		e.Priority = pick(m, "high", "normal")
	}
	w.untilItGoes(e)
	m.outage.Store(&outage)
	e.From = "shop@example.com"
	for minute := range 4 {
		if trickle {
			good = append(good, w.mail(1, anyone, e).to...)
		} else if minute == 0 {
			good = w.mail(150, anyone, e).to
		}
		if time.Sleep(5 * time.Second); w.backup != nil && (!trickle || minute >= 2) {
			equal(w.t, "copies at the backup", w.backup.got(good...), len(good))
		}
		time.Sleep(55 * time.Second)
		w.atMost(fmt.Sprint("messages in minute ", minute), int(m.offered.Swap(0)), map[bool]int{true: 300, false: 61}[minute == 0])
	}
	equal(w.t, "the relay is up", w.Relays()[0].Up(), false)
	m.outage.Store(nil)
	time.Sleep(40 * time.Second)
	return good
}
