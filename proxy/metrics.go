package proxy

import (
	"context"
	"errors"

	"github.com/sony/gobreaker/v2"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/darkfork/darkfork/capture"
)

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
		metric.WithDescription("Bytes held, queued or being redacted, against max_held."))
	open, err4 := meter.Int64ObservableGauge("darkfork.breaker.open",
		metric.WithDescription("1 while a leg's breaker holds requests back."))
	failed, err5 := meter.Int64ObservableCounter("darkfork.leg.failures",
		metric.WithDescription("Legs that left no answer to compare, by why."))
	moving, err6 := meter.Int64ObservableGauge("darkfork.split.active",
		metric.WithDescription("1 while a live canary answers some clients."))
	maxHeld, err7 := meter.Int64ObservableGauge("darkfork.max_held", metric.WithUnit("By"),
		metric.WithDescription("The memory budget."))
	shed, err8 := meter.Int64ObservableCounter("darkfork.pairs.shed",
		metric.WithDescription("Pairs that lost their contents for lack of room under max_held."))
	if err := errors.Join(err1, err2, err3, err4, err5, err6, err7, err8); err != nil {
		return err
	}
	_, err := meter.RegisterCallback(func(_ context.Context, o metric.Observer) error {
		t := p.recorder.Tally()
		o.ObserveInt64(requests, t.Recorded, label("outcome", "recorded"))
		o.ObserveInt64(requests, t.Dropped, label("outcome", "dropped"))
		o.ObserveInt64(requests, t.NotForked, label("outcome", "not_forked"))
		o.ObserveInt64(legs, p.group.Legs())
		o.ObserveInt64(held, p.recorder.Budget().Held())
		o.ObserveInt64(maxHeld, p.recorder.Budget().Max())
		o.ObserveInt64(shed, p.recorder.Shed())
		c := p.config.Load()
		for _, shadow := range c.shadows {
			o.ObserveInt64(open, oneIf(shadow.Breaker() != gobreaker.StateClosed), label("leg", shadow.Name))
		}
		if c.arms != nil {
			o.ObserveInt64(moving, oneIf(p.splitter.Active() != nil))
		}
		p.shared.Observer.EachFailureCount(func(leg string, kind capture.Failure, n int64) {
			o.ObserveInt64(failed, n, label("leg", leg), label("failure", string(kind)))
		})
		return nil
	}, requests, legs, held, open, failed, moving, maxHeld, shed)
	return err
}

func oneIf(holds bool) int64 {
	if holds {
		return 1
	}
	return 0
}
