package canary

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/darkfork/darkfork/parity/canary/internal/store"
)

// A leader is an orchestrator for one term. All that it knows comes from the store, so
// after a write that may or may not have held, it resigns, and the next term reads what did.
type leader struct {
	*orchestrator
	term   context.Context
	resign context.CancelCauseFunc
	shelf  store.Shelf
	desks  map[string]*desk
	work   sync.WaitGroup
}

// stand leads whenever it is elected, until ctx ends.
func (o *orchestrator) stand(ctx context.Context) error {
	for {
		o.Logger.Info("standing by to lead")
		err := o.store.Lead(ctx, o.lead)
		if errors.Is(err, errUnreadable) {
			return err
		}
		if ctx.Err() == nil {
			o.Logger.Error("not leading", "why", err)
		}
		select {
		case <-time.After(o.poll()):
		case <-ctx.Done():
			return nil
		}
	}
}

func (o *orchestrator) lead(ctx context.Context, shelf store.Shelf) error {
	l := &leader{orchestrator: o, shelf: shelf, desks: map[string]*desk{}}
	l.term, l.resign = context.WithCancelCause(ctx)
	defer l.resign(nil)
	for name, t := range o.tenants {
		l.desks[name] = &desk{leader: l, tenant: t, wake: make(chan struct{}, 1)}
	}
	desks := slices.Collect(maps.Values(l.desks))
	if err := cmp.Or(atOnce(len(desks), func(i int) error { return desks[i].load() })...); err != nil {
		return err
	}
	for _, d := range desks {
		for _, e := range d.all() {
			d.post(e)
		}
		l.work.Go(d.serve)
	}
	o.leader.Store(l)
	o.Logger.Info("leading")
	<-l.term.Done()
	o.leader.Store(nil)
	for _, d := range desks {
		d.awaitWrite()
	}
	l.work.Wait()
	return context.Cause(l.term)
}
