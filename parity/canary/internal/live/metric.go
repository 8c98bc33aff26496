package live

import (
	"math"
	"time"
)

// A metric turns a client into a value from 0 to 1, of which more is better.
type metric struct {
	name, unit string
	value      func(c *client, now time.Duration) float64
	// minAge gives a success its time to come, or a canary that is a little slower would seem to have none.
	minAge time.Duration
	shown  func(mean float64) float64 // in the unit

	// For latency, a change is upward and its effect a difference. For the rest, it is
	// downward and its effect a ratio.
	isLatency bool
	margin    float64 // a change that must be ruled out to pass
	tolerance float64 // and one that must be shown to be exceeded to fail
	weight    float64 // its part of the error budget
}

// The parts of the error budget. Harm to errors and latency is gross as a rule, and soon
// shown on a small part.
const (
	rateWeight    = 0.6
	countWeight   = 0.1
	errorsWeight  = 0.15
	latencyWeight = 0.15
)

// maxCount is the most successes of one client that count, so that a few very active
// clients do not drown out the rest.
const maxCount = 5

// The units.
const (
	Share        = "share"
	Count        = "count"
	Milliseconds = "ms"
)

func metricsOf(s Settings) []metric {
	same := func(mean float64) float64 { return mean }
	scale, events := latencyScale{s.LatencyFloor}, float64(len(s.Successes))
	var metrics []metric
	for i, event := range s.Successes {
		// The rate is the more sensitive, but blind to clients that try less often.
		metrics = append(metrics, metric{
			name: event.Name + " rate", unit: Share, shown: same, margin: event.Margin, weight: rateWeight / events, minAge: s.Observe,
			value: func(c *client, _ time.Duration) float64 { return float64(c.succeeded[i]) / float64(max(c.tried[i], 1)) },
		}, metric{
			name: event.Name + " per client", unit: Count, margin: event.Margin, weight: countWeight / events, minAge: s.Observe,
			value: func(c *client, _ time.Duration) float64 { return float64(min(c.succeeded[i], maxCount)) / maxCount },
			shown: func(mean float64) float64 { return mean * maxCount },
		})
	}
	return append(metrics, metric{
		name: "error-free requests", unit: Share, shown: same, margin: s.ErrorMargin, weight: errorsWeight,
		value: func(c *client, now time.Duration) float64 { return c.errorFree(now, s.Observe/5) },
	}, metric{
		// No two clusters are quite as fast, and enough clients would prove it.
		name: "latency", unit: Milliseconds, isLatency: true, margin: s.LatencyMargin, tolerance: s.LatencyMargin / 2, weight: latencyWeight,
		value: func(c *client, now time.Duration) float64 { return 1 - c.meanSlowness(now, scale) },
		shown: func(mean float64) float64 { return scale.milliseconds(1 - mean) },
	})
}

// effect is that of a canary that is worse by harm, which is a share of the baseline.
func (m *metric) effect(harm float64) float64 {
	if m.isLatency {
		return -math.Log1p(harm) / logSlowest
	}
	return 1 - harm
}

// change is by what share of the baseline's an effect moves the value that is shown.
func (m *metric) change(effect float64) float64 {
	if m.isLatency {
		return math.Expm1(-effect * logSlowest)
	}
	return max(effect, 0) - 1
}
