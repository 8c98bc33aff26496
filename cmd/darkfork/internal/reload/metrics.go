package reload

import (
	"context"
	"errors"
	"sync/atomic"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
)

// An outcome is what became of a reload.
type outcome int

const (
	applied      outcome = iota
	unchanged            // no key in force has another value
	needsRestart         // all is applied, but for keys that need a restart
	rejected
	unreadable
)

var outcomeNames = [...]string{applied: "applied", unchanged: "unchanged", needsRestart: "needs_restart", rejected: "rejected", unreadable: "unreadable"}

type metrics struct {
	counts     [len(outcomeNames)]atomic.Int64
	behind     atomic.Bool // some or all of the last config that was read is not in force
	unreadable atomic.Bool // the last read failed
}

func (m *metrics) count(o outcome) {
	if o == unreadable {
		m.unreadable.Store(true)
	} else {
		m.behind.Store(o == needsRestart || o == rejected)
	}
	m.counts[o].Add(1)
}

func (m *metrics) stale() bool { return m.behind.Load() || m.unreadable.Load() }

// register exports every outcome from the start, so that a rate over it shows the first.
func (m *metrics) register(meter metric.Meter) error {
	reloads, err1 := meter.Int64ObservableCounter("darkfork.config.reloads",
		metric.WithDescription("Reloads of the config, by outcome: applied, unchanged, needs_restart, rejected or unreadable."))
	stale, err2 := meter.Int64ObservableGauge("darkfork.config.stale",
		metric.WithDescription("1 while the config cannot be read, is rejected, or has a change that needs a restart."))
	if err := errors.Join(err1, err2); err != nil {
		return err
	}
	_, err := meter.RegisterCallback(func(_ context.Context, o metric.Observer) error {
		for i, name := range outcomeNames {
			o.ObserveInt64(reloads, m.counts[i].Load(), metric.WithAttributes(attribute.String("outcome", name)))
		}
		var value int64
		if m.stale() {
			value = 1
		}
		o.ObserveInt64(stale, value)
		return nil
	}, reloads, stale)
	return err
}
