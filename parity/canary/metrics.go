package canary

import (
	"context"
	"errors"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
)

func (o *orchestrator) registerMetrics() error {
	leading, err1 := o.Meter.Int64ObservableGauge("darkfork.canary.leading",
		metric.WithDescription("1 while this orchestrator leads."))
	verdicts, err2 := o.Meter.Int64ObservableCounter("darkfork.canary.verdicts",
		metric.WithDescription("Experiments that this orchestrator has ended, by verdict."))
	pending, err3 := o.Meter.Int64ObservableGauge("darkfork.canary.callbacks.pending",
		metric.WithDescription("Verdicts that a tenant's callback has not taken yet."))
	if err := errors.Join(err1, err2, err3); err != nil {
		return err
	}
	_, err := o.Meter.RegisterCallback(func(_ context.Context, observer metric.Observer) error {
		for name, t := range o.tenants {
			for verdict, n := range t.verdicts {
				observer.ObserveInt64(verdicts, n.Load(), metric.WithAttributes(attribute.String("tenant", name), attribute.String("verdict", string(verdict))))
			}
		}
		if !o.leading.Load() {
			observer.ObserveInt64(leading, 0)
			return nil
		}
		observer.ObserveInt64(leading, 1)
		queues, _ := o.queues("") // a tenant that is on hold is left out
		for _, q := range queues {
			var n int64
			for _, e := range q.all() {
				if e.awaitsCallback() {
					n++
				}
			}
			observer.ObserveInt64(pending, n, metric.WithAttributes(attribute.String("tenant", q.tenant.name)))
		}
		return nil
	}, leading, verdicts, pending)
	return err
}
