package observe

import (
	"maps"
	"net"
	"sync/atomic"

	"go.opentelemetry.io/otel/attribute"
	semconv "go.opentelemetry.io/otel/semconv/v1.45.0"

	"github.com/darkfork/darkfork/capture"
)

// A Leg holds the labels and the counters of one leg.
type Leg struct {
	name       string
	attributes []attribute.KeyValue
	failures   failures
}

// failures counts a leg's failures by kind. Each kind is there from the start, so that a rate
// over it shows the first one.
type failures map[capture.Failure]*atomic.Int64

// Leg returns the Leg with this name and address. Its counters go by the name alone, so they
// survive a change of address. extra are the failures that only this kind of leg can have.
func (o *Observer) Leg(name, address string, extra ...capture.Failure) *Leg {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.failures[name] == nil {
		o.failures[name] = failures{}
		for _, kind := range append(extra, capture.Timeout, capture.Broken, capture.Unreachable, capture.Shed, capture.TooLarge, capture.Canceled) {
			o.failures[name][kind] = new(atomic.Int64)
		}
	}
	key := [2]string{name, address}
	if o.legs[key] == nil {
		host, service, _ := net.SplitHostPort(address)
		port, _ := net.LookupPort("tcp", service)
		o.legs[key] = &Leg{name, []attribute.KeyValue{semconv.ServerAddress(host), semconv.ServerPort(port)}, o.failures[name]}
	}
	return o.legs[key]
}

// CountFailure counts one failure of the leg. An empty one is ignored.
func (l *Leg) CountFailure(kind capture.Failure) {
	if n := l.failures[kind]; n != nil {
		n.Add(1)
	}
}

// EachFailureCount calls f for each kind of failure of each leg.
func (o *Observer) EachFailureCount(f func(leg string, kind capture.Failure, n int64)) {
	o.mu.Lock()
	all := maps.Clone(o.failures)
	o.mu.Unlock()
	for leg, counts := range all {
		for kind, n := range counts {
			f(leg, kind, n.Load())
		}
	}
}
