package queue

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"mailq/internal/store"
)

// metrics count what this node has done since it started.
type metrics struct {
	accepted, sent, retried, dead *prometheus.CounterVec
	delivery                      *prometheus.HistogramVec
	apps                          *appMetrics
}

func newCounter(name, help string, labels ...string) *prometheus.CounterVec {
	return prometheus.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
}

func newMetrics() *metrics {
	return &metrics{
		apps:     newAppMetrics(),
		accepted: newCounter("mailq_accepted_total", "Messages accepted.", "lane"),
		sent:     newCounter("mailq_sent_total", "Messages sent.", "lane"),
		retried:  newCounter("mailq_retried_total", "Attempts that were put off and will be repeated.", "lane"),
		dead:     newCounter("mailq_dead_total", "Messages that became dead letters.", "lane", "reason"),
		delivery: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "mailq_delivery_seconds", Help: "Time from when a message was first due until it was sent.",
			Buckets: prometheus.ExponentialBuckets(0.005, 4, 13),
		}, []string{"lane"}),
	}
}

// addLane starts a lane's series at zero, so that they show their first increase.
func (m *metrics) addLane(lane Lane) {
	for _, vec := range []*prometheus.CounterVec{m.accepted, m.sent, m.retried} {
		vec.WithLabelValues(string(lane))
	}
	for _, reason := range Reasons() {
		m.dead.WithLabelValues(string(lane), string(reason))
	}
	m.delivery.WithLabelValues(string(lane))
}

// countAccepted takes the jobs of one request or outcome, and their follow-ups.
func (m *metrics) countAccepted(jobs []*store.JobRow) {
	for _, job := range jobs {
		m.accepted.WithLabelValues(string(job.Lane)).Inc()
		m.countAccepted(job.FollowUps)
	}
	if len(jobs) > 0 && jobs[0].Lane == Mail {
		m.apps.of(jobs[0].Owner).accepted.Add(float64(len(jobs)))
	}
}

func (m *metrics) countVerdict(job *Job, v verdict, now time.Time) {
	switch lane := string(job.Lane); v.action {
	case deliver:
		m.sent.WithLabelValues(lane).Inc()
		m.delivery.WithLabelValues(lane).Observe(now.Sub(job.FirstDueAt).Seconds())
	case retry, postpone:
		m.retried.WithLabelValues(lane).Inc()
	case fail:
		m.dead.WithLabelValues(lane, string(v.reason)).Inc()
	}
	if job.Lane == Mail && v.action == deliver {
		m.apps.of(job.Owner).sent.Inc()
	} else if job.Lane == Mail && v.action == fail {
		m.apps.of(job.Owner).dead.Inc()
	}
}

func (m *metrics) countRevision(r *store.Revision) {
	app := m.apps.of(r.Was.Owner)
	for _, kind := range r.Counted {
		if kind == Bounced {
			m.dead.WithLabelValues(string(Mail), string(ReasonBounced)).Inc()
			app.dead.Inc()
			app.bounced.Inc()
		} else {
			app.complained.Inc()
		}
	}
}

// Collectors are the queue's Prometheus metrics.
func (q *EmailQueue) Collectors() []prometheus.Collector {
	m := q.metrics
	return []prometheus.Collector{m.accepted, m.sent, m.retried, m.dead, m.delivery, m.apps.accepted, m.apps.sent, m.apps.dead, m.apps.bounced, m.apps.complained, gauges{q}}
}

// gauges reads the queue's state at each scrape.
type gauges struct{ queue *EmailQueue }

// Describe names nothing, since which gauges there are depends on whether the database answers.
func (gauges) Describe(chan<- *prometheus.Desc) {}

func (g gauges) Collect(out chan<- prometheus.Metric) {
	gauge := func(name, help string, value float64, labels prometheus.Labels) {
		out <- prometheus.MustNewConstMetric(prometheus.NewDesc(name, help, nil, labels), prometheus.GaugeValue, value)
	}
	flag := map[bool]float64{true: 1}
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	health, err := g.queue.Health(ctx)
	for _, r := range health.Relays {
		gauge("mailq_relay_up", "Whether this node is using the relay.", flag[r.Up()], prometheus.Labels{"relay": r.Name})
		gauge("mailq_relay_pauses", "The pauses that hold some or all of the relay's mail on this node.", float64(len(r.All())), prometheus.Labels{"relay": r.Name})
	}
	if space := health.Space; space.Size > 0 {
		gauge("mailq_disk_size_bytes", "The space for mail: the disk without its reserve, or the database's limit.", float64(space.Size), nil)
		gauge("mailq_disk_used_bytes", "How much of that is used.", float64(space.Used()), nil)
	}
	for kind, rung := range map[string]store.Rung{"bulk": store.BulkMail, "ordinary": store.OrdinaryMail, "high": store.HighMail} {
		gauge("mailq_disk_refusing", "Whether this kind of mail has no room.", flag[health.Space.Refuses(rung)], prometheus.Labels{"mail": kind})
	}
	if gauge("mailq_database_up", "Whether the database answers.", flag[err == nil], nil); err != nil {
		return
	}
	gauge("mailq_queue_pending", "Mail that is due or backing off.", float64(health.Pending), nil)
	gauge("mailq_queue_scheduled", "Mail that is not due yet.", float64(health.Scheduled), nil)
	gauge("mailq_queue_dead", "Mail among the dead letters.", float64(health.Dead), nil)
	gauge("mailq_queue_limit", "The most unsent mail that the queue takes.", float64(health.Limit), nil)
	gauge("mailq_queue_oldest_pending_seconds", "How long the oldest pending mail has been due.", health.OldestPending.Seconds(), nil)
	gauge("mailq_queue_paused", "Whether sending is paused.", flag[health.Paused], nil)
	for _, lane := range g.queue.Lanes() {
		if totals, err := g.queue.Totals(ctx, lane); err == nil {
			gauge("mailq_lane_unsent", "Messages that the lane has still to send.", float64(totals.Unsent), prometheus.Labels{"lane": string(lane)})
			gauge("mailq_lane_dead", "The lane's dead letters.", float64(totals.Failed), prometheus.Labels{"lane": string(lane)})
		}
	}
	apps, _ := g.queue.AppTotals(ctx) // the database has just answered; failing now, it leaves these out
	for label, totals := range g.queue.metrics.apps.byLabel(apps) {
		gauge("mailq_app_pending", "An app's mail that is due or backing off.", float64(totals.Pending), prometheus.Labels{"app": label})
		gauge("mailq_app_scheduled", "An app's mail that is not due yet.", float64(totals.Scheduled), prometheus.Labels{"app": label})
	}
}
