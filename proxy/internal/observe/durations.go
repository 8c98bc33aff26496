package observe

import (
	"context"
	"sync"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
)

// maxCachedSets is as many series as the SDK keeps of a metric by default.
const maxCachedSets = 2000

// durations is a histogram that sorts and hashes each set of labels only once.
// A nil one records nothing.
type durations struct {
	histogram metric.Float64Histogram

	mu   sync.RWMutex
	sets map[labels][]metric.RecordOption
}

// newDurations has the buckets of the semantic conventions for HTTP.
func newDurations(meter metric.Meter, name, description string) (*durations, error) {
	histogram, err := meter.Float64Histogram(name, metric.WithDescription(description), metric.WithUnit("s"),
		metric.WithExplicitBucketBoundaries(0.005, 0.01, 0.025, 0.05, 0.075, 0.1, 0.25, 0.5, 0.75, 1, 2.5, 5, 7.5, 10))
	return &durations{histogram: histogram, sets: map[labels][]metric.RecordOption{}}, err
}

func (d *durations) record(l labels, start time.Time) {
	if d == nil {
		return
	}
	l.status = knownStatus(l.status)
	// The context is empty so that no span becomes an exemplar.
	d.histogram.Record(context.Background(), time.Since(start).Seconds(), d.set(l)...)
}

func (d *durations) set(l labels) []metric.RecordOption {
	d.mu.RLock()
	set, ok := d.sets[l]
	d.mu.RUnlock()
	if ok {
		return set
	}
	attributes := l.appendOutcome(l.appendRequest(nil))
	if l.leg != nil {
		attributes = append(attributes, attribute.String("leg", l.leg.name))
	}
	set = []metric.RecordOption{metric.WithAttributeSet(attribute.NewSet(attributes...))}
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.sets) < maxCachedSets {
		d.sets[l] = set
	}
	return set
}
