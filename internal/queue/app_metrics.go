package queue

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
)

// maxAppLabels is how many apps get series of their own. The rest share one label.
const maxAppLabels = 100

// No app can have these names. Prometheus would take the admin's empty one for no label at all.
const adminLabel, othersLabel = "(admin)", "(others)"

// appMetrics count each app's mail. An app keeps the label that it first gets until the process ends.
type appMetrics struct {
	accepted, sent, dead, bounced, complained *prometheus.CounterVec

	mu     sync.Mutex
	series map[string]*appSeries
	others *appSeries // nil until the labels have run out
}

type appSeries struct {
	label                                     string
	accepted, sent, dead, bounced, complained prometheus.Counter
}

func newAppMetrics() *appMetrics {
	return &appMetrics{
		accepted:   newCounter("mailq_app_accepted_total", "An app's mail that was accepted.", "app"),
		sent:       newCounter("mailq_app_sent_total", "An app's mail that was sent.", "app"),
		dead:       newCounter("mailq_app_dead_total", "An app's mail that became dead letters.", "app"),
		bounced:    newCounter("mailq_app_bounced_total", "An app's mail that bounced after it was sent.", "app"),
		complained: newCounter("mailq_app_complained_total", "An app's mail that was reported as spam.", "app"),
		series:     map[string]*appSeries{},
	}
}

func (m *appMetrics) of(app string) *appSeries {
	m.mu.Lock()
	defer m.mu.Unlock()
	start := func(label string) *appSeries {
		of := func(vec *prometheus.CounterVec) prometheus.Counter { return vec.WithLabelValues(label) }
		return &appSeries{label, of(m.accepted), of(m.sent), of(m.dead), of(m.bounced), of(m.complained)}
	}
	switch {
	case m.series[app] != nil:
	case len(m.series) < maxAppLabels:
		m.series[app] = start(cmp.Or(app, adminLabel))
	case m.others == nil:
		m.others = start(othersLabel)
	}
	return cmp.Or(m.series[app], m.others)
}

// add starts some apps' series at zero.
func (m *appMetrics) add(apps []string) {
	for _, app := range apps {
		m.of(app)
	}
}

// byLabel adds up the apps that share a label. An app that holds nothing has zeros, if it has a label already.
func (m *appMetrics) byLabel(apps map[string]AppTotals) map[string]AppTotals {
	sums := map[string]AppTotals{}
	for _, app := range slices.Sorted(maps.Keys(apps)) {
		if held := apps[app]; held.Pending+held.Scheduled > 0 {
			label := m.of(app).label
			sums[label] = AppTotals{Pending: sums[label].Pending + held.Pending, Scheduled: sums[label].Scheduled + held.Scheduled}
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, series := range append(slices.Collect(maps.Values(m.series)), m.others) {
		if series != nil && sums[series.label] == (AppTotals{}) {
			sums[series.label] = AppTotals{}
		}
	}
	return sums
}
