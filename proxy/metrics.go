package proxy

import (
	"context"
	"errors"

	"github.com/sony/gobreaker/v2"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
)

// observe reads the counts that the Proxy keeps anyway when they are collected,
// so they cost a request nothing.
func (p *Proxy) observe(meter metric.Meter) error {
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
	if err := errors.Join(err1, err2, err3, err4); err != nil {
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
			var isOpen int64
			if l.breaker.State() != gobreaker.StateClosed {
				isOpen = 1
			}
			o.ObserveInt64(open, isOpen, label("leg", l.name))
		}
		return nil
	}, requests, legs, held, open)
	return err
}
