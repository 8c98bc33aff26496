package firehose

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/sony/gobreaker/v2"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
)

// counters count lines, not the packs that carry them.
type counters struct {
	shipped, retried, dropped, damaged atomic.Int64

	lost        atomic.Bool // some of the damaged lines were spooled by this process
	errorCounts sync.Map    // error name -> *atomic.Int64
}

func (c *counters) countError(name string) {
	n, _ := c.errorCounts.LoadOrStore(name, new(atomic.Int64))
	n.(*atomic.Int64).Add(1)
}

func (s *shipper) registerMetrics(meter metric.Meter) error {
	if meter == nil {
		return nil
	}
	outcome := func(name string) metric.ObserveOption {
		return metric.WithAttributes(attribute.String("outcome", name))
	}
	size, err1 := meter.Int64ObservableGauge("darkfork.spool.size", metric.WithUnit("By"),
		metric.WithDescription("Bytes of records that wait for Firehose."))
	age, err2 := meter.Float64ObservableGauge("darkfork.spool.age", metric.WithUnit("s"),
		metric.WithDescription("How long the oldest record in the spool has waited."))
	records, err3 := meter.Int64ObservableCounter("darkfork.firehose.records",
		metric.WithDescription("Records by what became of them: shipped, retried, dropped or damaged."))
	errorCounts, err4 := meter.Int64ObservableCounter("darkfork.firehose.errors",
		metric.WithDescription("Calls to Firehose that failed in whole or in part, by the error's name."))
	open, err5 := meter.Int64ObservableGauge("darkfork.firehose.breaker.open",
		metric.WithDescription("1 while the breaker holds calls to Firehose back."))
	if err := errors.Join(err1, err2, err3, err4, err5); err != nil {
		return err
	}
	_, err := meter.RegisterCallback(func(_ context.Context, o metric.Observer) error {
		o.ObserveInt64(size, s.spool.Size())
		o.ObserveFloat64(age, s.spool.Age().Seconds())
		o.ObserveInt64(records, s.counters.shipped.Load(), outcome("shipped"))
		o.ObserveInt64(records, s.counters.retried.Load(), outcome("retried"))
		o.ObserveInt64(records, s.counters.dropped.Load(), outcome("dropped"))
		o.ObserveInt64(records, s.counters.damaged.Load(), outcome("damaged"))
		for name, n := range s.counters.errorCounts.Range {
			o.ObserveInt64(errorCounts, n.(*atomic.Int64).Load(), metric.WithAttributes(attribute.String("error", name.(string))))
		}
		var isOpen int64
		if s.breaker.State() != gobreaker.StateClosed {
			isOpen = 1
		}
		o.ObserveInt64(open, isOpen)
		return nil
	}, size, age, records, errorCounts, open)
	return err
}
