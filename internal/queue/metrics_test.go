package queue_test

import (
	"fmt"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"mailq/internal/queue"
)

func TestMetricsStartAtZeroInEveryLaneAndBoundTheAppsLabels(t *testing.T) {
	t.Parallel()
	r := newRig(t, plan{Config: queue.Config{Routed: []queue.Lane{"webhook"}}})
	r.sendAs("", "normal", 2)
	apps := map[string]queue.Policy{}
	for i := range 300 {
		apps[fmt.Sprintf("app%03d", i)] = queue.Policy{}
	}
	r.SetPolicies(apps)
	r.sendAs("app200", "normal", 1)
	r.sendAs("app299", "normal", 2)
	hook := r.draftsOf("app000", "normal", 1)[0]
	hook.Lane = "webhook"
	r.enqueue(hook)

	registry, answer := prometheus.NewRegistry(), httptest.NewRecorder()
	registry.MustRegister(r.Collectors()...)
	promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP(answer, httptest.NewRequestWithContext(t.Context(), "GET", "/", nil))
	for _, line := range []string{
		`mailq_sent_total{lane="webhook"} 0`, `mailq_dead_total{lane="webhook",reason="expired"} 0`, `mailq_delivery_seconds_count{lane="webhook"} 0`,
		`mailq_lane_unsent{lane="webhook"} 1`, `mailq_lane_unsent{lane="mail"} 5`,
		`mailq_app_accepted_total{app="(admin)"} 2`, `mailq_app_accepted_total{app="app000"} 0`, `mailq_app_accepted_total{app="(others)"} 3`,
		`mailq_app_pending{app="(admin)"} 2`, `mailq_app_pending{app="app000"} 0`, `mailq_app_pending{app="(others)"} 3`,
	} {
		if !strings.Contains(answer.Body.String(), line+"\n") {
			t.Errorf("the metrics lack %s", line)
		}
	}
	equal(t, "labels", strings.Count(answer.Body.String(), "\nmailq_app_sent_total{"), 101)
}
