package admin

import "mailq/internal/queue"

// A chart is stacked bars, each one unit wide, on a canvas 100 units high. Bounces were sent too, so they are
// drawn over the foot of that part.
type chart struct {
	Title, Began, Per           string
	Sent, Failed, Bounced, Peak int
	Bars                        []bar
}

type bar struct {
	queue.Period
	SentHeight, FailedHeight, BouncedHeight float64
}

// of returns the chart with its figures and bars.
func (c chart) of(periods []queue.Period) chart {
	for _, p := range periods {
		c.Sent, c.Failed, c.Bounced = c.Sent+p.Sent, c.Failed+p.Failed, c.Bounced+p.Bounced
		c.Peak = max(c.Peak, max(p.Sent, p.Bounced)+p.Failed)
	}
	height := func(n int) float64 {
		if n == 0 {
			return 0
		}
		return max(98*float64(n)/float64(c.Peak), 2) // one failure among thousands must still show
	}
	for _, p := range periods {
		c.Bars = append(c.Bars, bar{p, height(p.Sent), height(p.Failed), height(p.Bounced)})
	}
	return c
}
