//go:build linux

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const (
	kb = 1000
	mb = 1000 * kb

	distantRelay = 20 * time.Millisecond

	// roomyQueue keeps a million messages under half of the limit, where bulk jobs start to wait.
	roomyQueue = "MAILQ_QUEUE_LIMIT=100000000"
)

// A benchCase runs several entrants under the same conditions.
type benchCase struct {
	name, about string
	plan        plan
	scenario    scenario // nil means flood
	entrants    []entrant
	targets     []target
}

func allCases() []benchCase {
	return slices.Concat(headlineCases(), allOnCases(), postgresCases(), featureCases(), appCases(), feedbackCases(), suppressionCases(), storedCases())
}

func headlineCases() []benchCase {
	inline, template := payload{size: 10 * kb}, payload{size: 10 * kb, template: true}
	distant := relay{roundTrip: distantRelay}
	halfOfOwn, _ := halfLoad()
	halfOfPostfix, sameAsPostfix := halfLoad()
	quarterOfPostfix := target{entrant: "mailq", metric: acceptP99, below: true, factor: 0.25, otherName: "postfix"}
	return []benchCase{{
		name: "headline-20ms", about: "20 ms round trip, 10 KB",
		plan:     plan{payload: inline, relay: distant},
		entrants: []entrant{mailq(4800), postfix(1400), memoryOnly(650)},
		targets:  []target{outruns("mailq", 3, "postfix"), nearsLimit(0.95, defaultSenders, 1)},
	}, {
		name: "headline-20ms-fsync-2ms", about: "the same with 2 ms added to each fsync of mailq alone",
		plan:     plan{payload: inline, relay: distant, fsyncDelay: 2 * time.Millisecond},
		entrants: []entrant{mailq(4800), postfix(1400)},
		targets:  []target{nearsLimit(0.85, defaultSenders, 1)},
	}, {
		name: "headline-20ms-fsync-8ms", about: "the same with 8 ms",
		plan:     plan{payload: inline, relay: distant, fsyncDelay: 8 * time.Millisecond},
		entrants: []entrant{mailq(3600), postfix(1400)},
	}, {
		name: "headline-20ms-starttls", about: "20 ms round trip, 64 senders, over STARTTLS",
		plan:     plan{payload: inline, senders: 64, relay: relay{roundTrip: distantRelay, startTLS: true}},
		entrants: []entrant{mailq(18_000), postfix(3000)},
		targets:  []target{nearsLimit(0.85, 64, 1)},
	}, {
		name: "headline-20ms-lockstep", about: "20 ms round trip, a relay without PIPELINING",
		plan:     plan{payload: inline, relay: relay{roundTrip: distantRelay, noPipelining: true}},
		entrants: []entrant{mailq(1200), postfix(800)},
		targets:  []target{nearsLimit(0.9, defaultSenders, 4)},
	}, {
		name: "headline-10kb", about: "loopback, 10 KB in the request",
		plan:     plan{payload: inline},
		entrants: []entrant{mailq(24_000), postfix(3000), memoryOnly(15_000)},
		targets:  []target{outruns("mailq", 10, "postfix")},
	}, {
		name: "headline-template", about: "loopback, a 10 KB template",
		plan:     plan{payload: template},
		entrants: []entrant{mailq(30_000), memoryOnly(18_000)},
		targets:  []target{outruns("mailq", 2, "baseline")},
	}, {
		name: "headline-100kb", about: "loopback, 100 KB in the request",
		plan:     plan{payload: payload{size: 100 * kb}},
		entrants: []entrant{mailq(4000), postfix(1800)},
		targets:  []target{outruns("mailq", 4, "postfix")},
	}, {
		name: "headline-5mb", about: "loopback, 5 MB attachments, each different",
		plan:     plan{payload: payload{size: 10 * kb, attachment: 5 * mb}},
		entrants: []entrant{mailq(96), postfix(64)},
		targets:  []target{outruns("mailq", 2, "postfix")},
	}, {
		name: "headline-bulk-attachment", about: "a bulk job with one 200 KB attachment, from upload to relay; Postfix is given the same mails",
		plan:     plan{payload: payload{size: 10 * kb, template: true, attachment: 200 * kb}},
		entrants: []entrant{mailq(6000).playing((*trial).bulkCSV), postfix(1200)},
		targets:  []target{outruns("mailq", 4, "postfix")},
	}, {
		name: "headline-batch", about: "batches of 100 beside single requests, 10 KB each",
		plan:     plan{payload: inline},
		entrants: []entrant{mailq(24_000).with("batch", func(p *plan) { p.payload.batch = 100 }), mailq(24_000)},
		targets:  []target{outruns("mailq batch", 1, "mailq")},
	}, {
		name: "headline-half-load", about: "accept latency at half of each contender's own peak",
		plan: plan{payload: inline}, scenario: halfOfOwn,
		entrants: []entrant{mailq(12_000), postfix(1500)},
		targets:  []target{quarterOfPostfix},
	}, {
		name: "headline-same-load", about: "accept latency with both at half of Postfix's peak",
		plan:     plan{payload: inline},
		entrants: []entrant{postfix(3000).playing(halfOfPostfix), mailq(0).playing(sameAsPostfix)},
		targets:  []target{quarterOfPostfix},
	}, {
		name: "headline-idle", about: "one message to an idle queue, connection open, 20 ms round trip",
		plan: plan{payload: inline, relay: distant}, scenario: (*trial).lone,
		entrants: []entrant{mailq(25), postfix(15)},
		targets:  []target{under(loneWait, millis(distantRelay)+5)},
	}, {
		name: "headline-25mb", about: "32 clients, each sending a 25 MB attachment",
		plan:     plan{payload: payload{size: 10 * kb, attachment: 25 * mb}},
		entrants: []entrant{mailq(defaultClients)},
		targets:  []target{under(memory, 1000)},
	}, {
		name: "headline-smtp", about: "SMTP in to SMTP out, 10 KB",
		plan:     plan{payload: inline, overSMTP: true},
		entrants: []entrant{mailq(18_000), postfix(3000)},
		targets:  []target{outruns("mailq", 4, "postfix")},
	}}
}

func allOnCases() []benchCase {
	compare := func(name, about string, dkim bool, count int) benchCase {
		all := mailq(count).with("all on", func(p *plan) {
			p.apps, p.domains, p.suppressions, p.feedback, p.payload.topic = 100, true, 1_000_000, true, "newsletter"
		})
		return benchCase{
			name: name, about: about,
			plan: plan{payload: payload{size: 10 * kb}, dkim: dkim}, scenario: (*trial).warmFlood,
			entrants: []entrant{mailq(count), all},
			targets:  []target{outruns(all.label(), 0.9, "mailq")},
		}
	}
	return []benchCase{
		compare("all-on-unsigned", "100 apps, their domains, a million suppressions, a topic and stamps beside one plain app, 10 KB", false, 24_000),
		compare("all-on-dkim", "the same with DKIM for both", true, 6000),
	}
}

func postgresCases() []benchCase {
	return []benchCase{{
		name: "postgres-10kb", about: "PostgreSQL, loopback, 10 KB in the request",
		plan:     plan{payload: payload{size: 10 * kb}},
		entrants: []entrant{mailqPG(12_000), postfix(3000)},
		targets:  []target{outruns("mailq-pg", 4, "postfix")},
	}, {
		name: "postgres-two-nodes", about: "two nodes beside one, 20 ms round trip",
		plan:     plan{payload: payload{size: 10 * kb}, relay: relay{roundTrip: distantRelay}},
		entrants: []entrant{mailqPG(4500), mailqPG(9000).with("two nodes", func(p *plan) { p.nodes = 2 })},
		targets:  []target{outruns("mailq-pg two nodes", 1.8, "mailq-pg")},
	}}
}

// featureCases time each feature with small and large bodies, on both databases. Read them beside "plain".
func featureCases() (cases []benchCase) {
	features := []struct {
		name, about  string
		plan         plan
		small, large int // messages on SQLite; PostgreSQL gets half
	}{
		{"plain", "no feature", plan{}, 20_000, 2400},
		{"dkim", "DKIM with RSA-2048", plan{dkim: true}, 3000, 1200},
		{"idempotency", "an Idempotency-Key on each request", plan{payload: payload{idempotent: true}}, 18_000, 2400},
		{"html-only", "HTML without a text part", plan{payload: payload{noText: true}}, 14_000, 1000},
		{"template-html-only", "a template without body.txt", plan{payload: payload{template: true, noText: true}}, 14_000, 1400},
		{"50-recipients", "50 recipients", plan{payload: payload{recipients: 50}}, 2000, 1000},
		{"non-latin", "non-Latin text", plan{payload: payload{nonLatin: true}}, 18_000, 2000},
		{"smtp", "SMTP submission", plan{overSMTP: true}, 16_000, 2000},
		{"webhooks", "webhooks to a healthy endpoint", plan{webhooks: healthyEndpoint}, 10_000, 2000},
	}
	for _, f := range features {
		add := func(name string, size, count int) {
			f.plan.payload.size = size
			cases = append(cases, benchCase{
				name: "feature-" + f.name + "-" + name, about: fmt.Sprintf("%s, %d KB", f.about, size/kb),
				plan: f.plan, entrants: []entrant{mailq(count), mailqPG(count / 2)},
			})
		}
		add("small", 2*kb, f.small)
		add("large", 100*kb, f.large)
	}
	return append(cases, benchCase{
		name: "feature-webhooks-hanging", about: "a hanging webhook endpoint beside a healthy one, 10 KB",
		plan:     plan{payload: payload{size: 10 * kb}, webhooks: healthyEndpoint},
		entrants: []entrant{mailq(10_000), mailq(10_000).with("hanging", func(p *plan) { p.webhooks = hangingEndpoint })},
		targets:  []target{outruns("mailq hanging", 1, "mailq")},
	})
}

func appCases() (cases []benchCase) {
	for _, one := range []entrant{mailq(40_000), mailqPG(40_000)} {
		many := one.name + " 1,000 apps"
		cases = append(cases, benchCase{
			name: "apps-" + one.name, about: "a backlog of 1,000 apps beside that of one, 10 KB",
			plan: plan{payload: payload{size: 10 * kb}}, scenario: (*trial).sharedBacklog,
			entrants: []entrant{one, one.with("1,000 apps", func(p *plan) { p.apps = 1000 })},
			targets:  []target{outruns(many, 0.8, one.name), {entrant: many, metric: shareSpread, below: true, factor: 1, value: 2}},
		})
	}
	return cases
}

func feedbackCases() []benchCase {
	return []benchCase{{
		name: "feedback-events", about: "SendGrid's events in batches of 1,000, one in 20 a bounce that suppresses",
		plan:     plan{payload: payload{size: 2 * kb}, feedback: true},
		scenario: (*trial).events,
		entrants: []entrant{mailq(30_000), mailqPG(15_000)},
		targets:  []target{{entrant: "mailq", metric: eventRate, factor: 1, value: 10_000}},
	}}
}

func suppressionCases() (cases []benchCase) {
	for _, none := range []entrant{mailq(40_000), mailqPG(20_000)} {
		million := none.with("1,000,000 suppressions", func(p *plan) { p.suppressions = 1_000_000 })
		cases = append(cases, benchCase{
			name: "suppressions-" + none.name, about: "sending with a million suppressions beside none, 2 KB",
			plan: plan{payload: payload{size: 2 * kb}}, scenario: (*trial).warmFlood,
			entrants: []entrant{none, million},
			targets: []target{
				outruns(million.label(), 0.95, none.name),
				{entrant: million.label(), metric: cpuCost, below: true, factor: 1.05, otherName: none.name},
			},
		})
	}
	return cases
}

// storedCases put many messages in the database. They use a template, which keeps a million within a gigabyte or two.
func storedCases() []benchCase {
	roomy := plan{payload: payload{size: 10 * kb, template: true}, settings: []string{roomyQueue}}
	quickPages := []target{under(retryP99, 100)}
	for _, path := range append(apiReads(), adminPages()...) {
		quickPages = append(quickPages, under(readTime(path), 100))
	}
	return []benchCase{{
		name: "reads-small", about: "lists, search, health, metrics and pages, with 2,000 messages stored",
		plan: roomy, scenario: (*trial).history,
		entrants: []entrant{mailq(2000).once(), mailqPG(2000).once()},
	}, {
		name: "reads-large", about: "the same with 100,000",
		plan: roomy, scenario: (*trial).history,
		entrants: []entrant{mailq(100_000).once(), mailqPG(100_000).once()},
	}, {
		name: "bulk-small", about: "a CSV file of 10,000 rows",
		plan: roomy, scenario: (*trial).bulkCSV,
		entrants: []entrant{mailq(10_000), mailqPG(10_000)},
	}, {
		name: "bulk-csv", about: "a CSV file of 100,000 rows",
		plan: roomy, scenario: (*trial).bulkCSV,
		entrants: []entrant{mailq(100_000), mailqPG(100_000).once()},
		targets:  []target{{entrant: "mailq", metric: rowRate, factor: 1, value: 20_000}},
	}, {
		name: "bulk-xlsx", about: "an XLSX file of 100,000 rows",
		plan: roomy, scenario: (*trial).bulkXLSX,
		entrants: []entrant{mailq(100_000).once()},
	}, {
		name: "million-bulk", about: "a CSV file of 1,000,000 rows beside one of 100,000",
		plan: roomy, scenario: (*trial).bulkCSV,
		entrants: []entrant{mailq(1_000_000).once(), mailq(100_000).with("tenth", nil).once()},
		targets: []target{
			{entrant: "mailq", metric: rowRate, factor: 1, value: 20_000},
			{entrant: "mailq", metric: rowRate, factor: 0.8, otherName: "mailq tenth"},
			under(memory, 200),
		},
	}, {
		name: "million-queued", about: "accept, restart and drain with 1,000,000 queued",
		plan: roomy, scenario: (*trial).backlog,
		entrants: []entrant{mailq(1_000_000).once()},
		targets: []target{
			{entrant: "mailq", metric: acceptFull, factor: 0.8, otherMetric: acceptEmpty},
			{entrant: "mailq", metric: drainFull, factor: 0.8, otherMetric: drainEmpty},
			under(memory, 150),
			under(restartTime, 2000),
		},
	}, {
		name: "million-pages", about: "pages and a retry of all, with 1,000,000 messages of which 100,000 are dead letters",
		plan: roomy, scenario: (*trial).history,
		entrants: []entrant{mailq(1_000_000).once()},
		targets:  quickPages,
	}}
}

// bodyCases makes a case of each NAME.html in dir.
func bodyCases(dir string) (cases []benchCase, err error) {
	files, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		if name, ok := strings.CutSuffix(file.Name(), ".html"); ok {
			cases = append(cases, benchCase{
				name: "body-" + name, about: "loopback, " + file.Name() + " in the request",
				plan:     plan{payload: payload{file: filepath.Join(dir, name)}},
				entrants: []entrant{mailq(12_000), postfix(2500), memoryOnly(8000)},
			})
		}
	}
	if len(cases) == 0 {
		return nil, fmt.Errorf("%s holds no .html file", dir)
	}
	return cases, nil
}
