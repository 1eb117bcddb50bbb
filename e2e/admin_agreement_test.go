package e2e

import (
	"encoding/csv"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"

	"mailq/internal/testenv/smtptest"
	"mailq/internal/testenv/storetest"
)

var fatesSeed = flag.Uint64("fates-seed", 1, "the seed of the mail that the pages and the API must agree on")

// An expectedFate follows from how an address begins, and from what the test does with its mail.
type expectedFate struct{ address, status, reason, cause, reply string }

type expectedMail struct {
	id, status string
	fates      []expectedFate
}

func (e expectedMail) count(status string) (n int) {
	for _, f := range e.fates {
		if f.status == status {
			n++
		}
	}
	return n
}

var (
	causesByPrefix = map[string]string{
		"gone": "The address does not exist", "full": "The mailbox is full", "tight": "The mailbox is full", "busy": "The mailbox is not taking mail",
	}
	statusWords = map[string]string{
		"failed": "Failed", "delivery_delayed": "Delayed", "canceled": "Canceled", "sent": "Sent",
		"delivered": "Delivered", "bounced": "Bounced", "complained": "Complained",
	}
)

// sendAtRandom returns mail that has had its first attempt.
func (m *mailq) sendAtRandom(random *rand.Rand, n int) (all []*expectedMail) {
	for range n {
		e, to := &expectedMail{}, []string{}
		for range 1 + random.IntN(4) {
			prefix := []string{"ok", "ok", "gone", "full", "busy", "tight"}[random.IntN(6)]
			f := expectedFate{fmt.Sprintf("%s%d@example.org", prefix, random.Uint32()), "sent", "", causesByPrefix[prefix], repliesByPrefix[prefix]}
			if strings.HasPrefix(f.reply, "5") {
				f.status, f.reason = "failed", "rejected"
			} else if f.reply != "" {
				f.status = "delivery_delayed"
			}
			e.fates, to = append(e.fates, f), append(to, f.address)
		}
		e.id, all = m.send(plain("", fields{"to": to})), append(all, e)
	}
	for _, e := range all {
		m.await(e)
	}
	return all
}

// await waits for the status that the fates of its recipients add up to.
func (m *mailq) await(e *expectedMail) {
	for _, e.status = range []string{"delivery_delayed", "failed", "bounced", "complained", "sent", "delivered", "canceled"} {
		if e.count(e.status) > 0 {
			break
		}
	}
	m.waitFor(e.id, e.status)
}

const secretOfReports = "the-secret-of-the-reports"

// reportAtRandom has the provider report on most of the recipients that the relay took, twice.
func (m *mailq) reportAtRandom(random *rand.Rand, relay *smtptest.Server, all []*expectedMail) {
	stamps := map[string]string{}
	for _, message := range relay.Messages() {
		for _, to := range message.To {
			stamps[to] = message.Header("X-Mailq-Stamp")
		}
	}
	var events []string
	for _, e := range all {
		for i := range e.fates {
			f, event := &e.fates[i], ""
			if f.status != "sent" {
				continue
			}
			switch prefix := []string{"", "delivered", "delivered", "complained", "gone", "full"}[random.IntN(6)]; prefix {
			case "":
				continue
			case "delivered":
				f.status, event = prefix, "delivered"
			case "complained":
				f.status, event = prefix, "spamreport"
			default:
				*f, event = expectedFate{f.address, "bounced", "bounced", causesByPrefix[prefix], repliesByPrefix[prefix]}, "bounce"
			}
			events = append(events, fmt.Sprintf(`{"event":%q,"email":%q,"mailq":%q,"reason":%q,"sg_event_id":%[2]q}`, event, f.address, stamps[f.address], f.reply))
		}
	}
	for range 2 {
		m.call("", "POST /feedback/smtp?secret="+secretOfReports, "["+strings.Join(events, ",")+"]").expect(http.StatusOK)
	}
	for _, e := range all {
		m.await(e)
	}
}

func (e *expectedMail) endWaiting(status, reason string) {
	for i, f := range e.fates {
		if f.status == "delivery_delayed" {
			e.fates[i].status, e.fates[i].reason = status, reason
		}
	}
}

func TestPagesExportAndAPIAgreeOnMailWithRandomFates(t *testing.T) {
	t.Parallel()
	storetest.Databases(t, func(t *testing.T, database string) {
		m, relay := withSecondTries(t, settings{"DATABASE": database, "SMTP_PROVIDER": "sendgrid", "SMTP_FEEDBACK_SECRET": secretOfReports})
		random := rand.New(rand.NewPCG(*fatesSeed, 0))
		all := m.sendAtRandom(random, 16)
		for _, e := range all {
			if e.status == "delivery_delayed" && e.count("sent") > 0 && random.IntN(2) == 0 {
				m.visit("/admin/mail/" + e.id).press("Cancel")
				e.endWaiting("canceled", "")
			}
		}
		m.reportAtRandom(random, relay, all[:8]) // some of these still have recipients that wait
		m.admin("POST /queue/flush", "")
		for _, e := range all {
			e.endWaiting("failed", "exhausted")
			m.await(e)
		}
		all = append(all, m.sendAtRandom(random, 8)...)
		for range 8 {
			address := fmt.Sprintf("ok%d@example.org", random.Uint32())
			all = append(all, &expectedMail{id: m.mailTo("sent", strings.TrimSuffix(address, "@example.org")), fates: []expectedFate{{address: address, status: "sent"}}})
		}
		m.reportAtRandom(random, relay, all[8:])

		rows, _ := m.visit("/admin/mail").rows()
		for _, e := range all {
			m.expectToldTruly(e, rows[e.id], e.fates[random.IntN(len(e.fates))])
		}
		m.expectCounts(all)
		m.expectGroups(all)
	})
}

func (m *mailq) expectToldTruly(e *expectedMail, row shown, searched expectedFate) {
	page := m.visit("/admin/mail/" + e.id)
	box := page.one("#verdict", "")
	for i, got := range m.email(e.id).Recipients {
		f := e.fates[i]
		if got.Address != f.address || got.Status != f.status || f.reply != "" && got.Reply != f.reply {
			m.t.Errorf("the API has %+v, want %+v", got, f)
		}
		if f.status == "delivered" || f.status == "bounced" || f.status == "complained" {
			page.one(".timeline", "").one("li", statusWords[f.status]+" "+f.address).says(f.cause)
		}
		if f.status == "failed" || f.status == "bounced" || f.status == "delivery_delayed" {
			box.says(f.cause, f.reply)
		}
		for _, part := range append(box.all("li"), row) {
			if strings.Contains(part.text(), f.address) {
				expectFate(part, f)
			}
		}
	}
	for _, status := range []string{"failed", "bounced", "delivery_delayed", "complained", "canceled"} {
		if n := e.count(status); n > 0 {
			if tally := fmt.Sprintf("%s for %d of %d", statusWords[status], n, len(e.fates)); n < len(e.fates) {
				box.says(tally)
				row.says(tally)
			}
			break
		}
	}
	expectFate(m.visit("/admin/mail?q="+searched.address).lists(e.id).one("tr", searched.address), searched)
}

func expectFate(part shown, f expectedFate) {
	part.t.Helper()
	part.says(statusWords[f.status] + " " + f.address)
	for _, cause := range causesByPrefix {
		if cause == f.cause && f.status != "canceled" {
			part.says(cause)
		} else {
			part.saysNot(cause)
		}
	}
}

func (m *mailq) expectCounts(all []*expectedMail) {
	ids := map[string][]string{}
	for _, e := range all {
		ids[e.status] = append(ids[e.status], e.id)
	}
	for _, status := range []string{"delivery_delayed", "sent", "delivered", "complained", "bounced", "failed"} {
		m.expectFound("/emails?limit=100&status="+status, ids[status]...)
	}
	for _, status := range []string{"delivered", "complained", "bounced"} {
		m.visit("/admin/mail?status=" + status).lists(ids[status]...)
	}
	m.visit("/admin").says(fmt.Sprintf("%d bounced", len(slices.DeleteFunc(slices.Clone(all), func(e *expectedMail) bool { return e.count("bounced") == 0 }))))
	// On the pages, Sent includes delivered and complained mail, and Failed includes bounced mail.
	ids["sent"], ids["failed"] = slices.Concat(ids["sent"], ids["delivered"], ids["complained"]), slices.Concat(ids["failed"], ids["bounced"])
	overview := m.visit("/admin").one(".figures", "")
	for status, card := range map[string]string{"delivery_delayed": "Pending", "sent": "Sent", "failed": "Failed"} {
		overview.follow(fmt.Sprint(card, len(ids[status]))).lists(ids[status]...)
		m.visit("/admin/mail?status=" + status).lists(ids[status]...)
	}
	m.expectFound("/dead-letters?limit=100", ids["failed"]...)
	if health := m.health(); health.Dead != len(ids["failed"]) || health.Pending != len(ids["delivery_delayed"]) {
		m.t.Errorf("the health check has %+v, but the mail is %v", health, ids)
	}
}

func (m *mailq) expectGroups(all []*expectedMail) {
	type failure struct{ reason, cause string }
	ids, lines, byReason := map[failure][]string{}, map[failure][]string{}, map[string][]string{}
	for _, e := range all {
		for _, f := range e.fates {
			if key := (failure{f.reason, f.cause}); (e.status == "failed" || e.status == "bounced") && f.reason != "" {
				ids[key], byReason[f.reason] = slices.Compact(append(ids[key], e.id)), slices.Compact(append(byReason[f.reason], e.id))
				lines[key] = append(lines[key], strings.Join([]string{e.id, f.address, f.reason, f.cause, f.reply}, " "))
			}
		}
	}
	page := m.visit("/admin/failed")
	if groups := page.all(".tally"); len(groups) != len(ids) {
		m.t.Errorf("%d groups, want %v", len(groups), slices.Collect(maps.Keys(ids)))
	}
	for key, want := range ids {
		group := page.one("section", "latest").one("li", key.cause+" "+map[string]string{"rejected": "Refused", "exhausted": "Out of attempts", "bounced": "Bounced"}[key.reason])
		if got := group.one(".tally", "").text(); got != fmt.Sprint(len(want)) {
			m.t.Errorf("%v counts %s, want %d", key, got, len(want))
		}
		list := group.follow(key.cause).lists(want...)
		list.one(".why", key.cause)
		for _, why := range list.all(".why") {
			why.says(key.cause)
		}
		list.one(".without-selection", "").press("Delete").says(fmt.Sprintf("Delete %d failed", len(want)))
		m.expectExport(list.one("a", "Export CSV").href(), lines[key])
	}
	m.expectExport("/admin/failed/export.csv", slices.Concat(slices.Collect(maps.Values(lines))...))
	for reason, want := range byReason {
		m.expectFound("/dead-letters?limit=100&reason="+reason, want...)
		m.visit("/admin/failed?reason=" + reason).lists(want...)
	}
}

func (m *mailq) expectExport(path string, want []string) {
	rows, err := csv.NewReader(strings.NewReader(m.adminPage(path).body)).ReadAll()
	must(m.t, err)
	var got []string
	for _, row := range rows[1:] {
		got = append(got, strings.Join([]string{row[0], row[2], row[6], row[7], row[8]}, " "))
	}
	if !sameSet(got, want) {
		m.t.Errorf("%s has\n%s\nwant\n%s", path, strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}
