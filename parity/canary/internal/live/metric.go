package live

import (
	"math"
	"time"
)

// A metric turns a client into a value from 0 to 1, where higher is better.
type metric struct {
	name, unit string
	value      func(c *client, now time.Duration) float64
	// minAge is the youngest stage that may show harm. Successes take time, so at a younger one
	// a slightly slower canary would seem to have none.
	minAge time.Duration
	toUnit func(mean float64) float64 // converts a mean of values for display

	// For latency, harm is an increase and the effect is a difference. For the other metrics,
	// harm is a decrease and the effect is a ratio.
	isLatency bool
	margin    float64 // harm this large must be ruled out to pass
	tolerance float64 // harm beyond this must be shown to fail
	weight    float64 // its share of failAlpha
}

// The metrics' shares of failAlpha. Harm to errors and latency is usually large, so a small
// share is enough to detect it early.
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

func newMetrics(s Settings) []metric {
	same := func(mean float64) float64 { return mean }
	scale := latencyScale{s.LatencyFloor}
	events := float64(len(s.Successes))
	var metrics []metric
	for i, event := range s.Successes {
		// The rate is more sensitive than the count, but misses clients that try less often.
		metrics = append(metrics, metric{
			name: event.Name + " rate", unit: Share, toUnit: same, margin: event.Margin, weight: rateWeight / events, minAge: s.Observe,
			value: func(c *client, _ time.Duration) float64 { return float64(c.succeeded[i]) / float64(max(c.tried[i], 1)) },
		}, metric{
			name: event.Name + " per client", unit: Count, margin: event.Margin, weight: countWeight / events, minAge: s.Observe,
			value:  func(c *client, _ time.Duration) float64 { return float64(min(c.succeeded[i], maxCount)) / maxCount },
			toUnit: func(mean float64) float64 { return mean * maxCount },
		})
	}
	return append(metrics, metric{
		name: "error-free requests", unit: Share, toUnit: same, margin: s.ErrorMargin, weight: errorsWeight,
		value: func(c *client, now time.Duration) float64 { return c.errorFree(now, s.Observe/5) },
	}, metric{
		// It has a tolerance because no two clusters are equally fast, and enough clients would
		// prove it.
		name: "latency", unit: Milliseconds, isLatency: true, margin: s.LatencyMargin, tolerance: s.LatencyMargin / 2, weight: latencyWeight,
		value:  func(c *client, now time.Duration) float64 { return 1 - c.meanLatency(now, scale) },
		toUnit: func(mean float64) float64 { return scale.milliseconds(1 - mean) },
	})
}

// effect converts harm, as a share of the baseline's value, to an effect of a
// sequential.Comparison.
func (m *metric) effect(harm float64) float64 {
	if m.isLatency {
		return -math.Log1p(harm) / logMaxLatencyFactor
	}
	return 1 - harm
}

// change converts an effect to the change in the displayed value, as a share of the baseline's.
func (m *metric) change(effect float64) float64 {
	if m.isLatency {
		return math.Expm1(-effect * logMaxLatencyFactor)
	}
	return max(effect, 0) - 1
}
