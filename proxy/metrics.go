package proxy

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/sony/gobreaker/v2"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/darkfork/darkfork/capture"
)

// failures count a leg's failures by kind. Each kind is there from the start, so
// that a rate over it shows the first one.
type failures map[capture.Failure]*atomic.Int64

func newFailures(kinds ...capture.Failure) failures {
	f := failures{}
	for _, kind := range append(kinds, capture.Timeout, capture.Broken, capture.Unreachable, capture.Shed, capture.TooLarge, capture.Canceled) {
		f[kind] = new(atomic.Int64)
	}
	return f
}

func (f failures) count(kind capture.Failure) {
	if n := f[kind]; n != nil {
		n.Add(1)
	}
}

func (p *Proxy) measure(meter metric.Meter) error {
	var errs [2]error
	p.requestDurations, errs[0] = newDurations(meter, "http.server.request.duration", "Duration of HTTP server requests.")
	p.legDurations, errs[1] = newDurations(meter, "http.client.request.duration", "Duration of HTTP client requests.")
	return errors.Join(errs[0], errs[1], p.observeCounts(meter))
}

// observeCounts reads the counts that the Proxy keeps anyway when they are
// collected, so they cost a request nothing.
func (p *Proxy) observeCounts(meter metric.Meter) error {
	label := func(key, value string) metric.ObserveOption {
		return metric.WithAttributes(attribute.String(key, value))
	}
	requests, err1 := meter.Int64ObservableCounter("darkfork.requests",
		metric.WithDescription("Requests by what became of them: recorded, dropped or not_forked."))
	legs, err2 := meter.Int64ObservableGauge("darkfork.legs.in_flight",
		metric.WithDescription("Test and control legs in flight."))
	held, err3 := meter.Int64ObservableGauge("darkfork.held", metric.WithUnit("By"),
		metric.WithDescription("Bytes held for pairs whose legs have not all ended."))
	open, err4 := meter.Int64ObservableGauge("darkfork.breaker.open",
		metric.WithDescription("1 while a leg's breaker holds requests back."))
	failed, err5 := meter.Int64ObservableCounter("darkfork.leg.failures",
		metric.WithDescription("Legs that left no answer to compare, by why."))
	moving, err6 := meter.Int64ObservableGauge("darkfork.split.active",
		metric.WithDescription("1 while a live canary answers some clients."))
	if err := errors.Join(err1, err2, err3, err4, err5, err6); err != nil {
		return err
	}
	_, err := meter.RegisterCallback(func(_ context.Context, o metric.Observer) error {
		t := p.recorder.Tally()
		o.ObserveInt64(requests, t.Recorded, label("outcome", "recorded"))
		o.ObserveInt64(requests, t.Dropped, label("outcome", "dropped"))
		o.ObserveInt64(requests, t.NotForked, label("outcome", "not_forked"))
		o.ObserveInt64(legs, p.limits.legs.Load())
		o.ObserveInt64(held, p.limits.held.Load())
		for _, l := range p.shadows {
			o.ObserveInt64(open, oneIf(l.breaker.State() != gobreaker.StateClosed), label("leg", l.name))
		}
		if p.live != nil {
			o.ObserveInt64(moving, oneIf(p.activeSplit() != nil))
		}
		for _, l := range p.legs() {
			for kind, n := range l.failures {
				o.ObserveInt64(failed, n.Load(), label("leg", l.name), label("failure", string(kind)))
			}
		}
		return nil
	}, requests, legs, held, open, failed, moving)
	return err
}

func oneIf(holds bool) int64 {
	if holds {
		return 1
	}
	return 0
}
