package canary

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/darkfork/darkfork/internal/logs"
	"github.com/darkfork/darkfork/parity/canary/internal/store"
)

// stand leads whenever it is elected, until ctx ends.
func (o *orchestrator) stand(ctx context.Context) error {
	o.Logger.Info("standing by to lead")
	return o.retry(ctx, "not leading", func() error { return o.store.Lead(ctx, o.lead) })
}

// retry returns nothing when ctx ends, or else an error that no retry would mend.
func (o *orchestrator) retry(ctx context.Context, trouble string, work func() error) error {
	for alarm := logs.NewThrottle(o.Logger); ; {
		err := work()
		if errors.Is(err, errUnreadable) {
			return err
		}
		if ctx.Err() == nil {
			alarm.Error(trouble, "why", err)
		}
		select {
		case <-time.After(o.poll()):
		case <-ctx.Done():
			return nil
		}
	}
}

// lead keeps a desk open for each tenant, so that one's trouble with the store is not another's.
func (o *orchestrator) lead(ctx context.Context, shelf store.Shelf) error {
	ctx, resign := context.WithCancelCause(ctx)
	defer resign(nil)
	var loading, working sync.WaitGroup
	for _, t := range o.tenants {
		loading.Add(1)
		loaded := sync.OnceFunc(loading.Done)
		working.Go(func() {
			resign(o.retry(ctx, "the experiments of "+t.name+" are on hold", func() error {
				defer loaded()
				return o.openDesk(ctx, shelf, t, loaded)
			}))
		})
	}
	loading.Wait()
	o.leading.Store(true)
	o.Logger.Info("leading")
	<-ctx.Done()
	o.leading.Store(false)
	working.Wait()
	return context.Cause(ctx)
}

// openDesk works until the term ends or a write fails. That write may or may not have held,
// so the next desk reads from the store what did.
func (o *orchestrator) openDesk(ctx context.Context, shelf store.Shelf, t *tenant, loaded func()) error {
	d := &desk{orchestrator: o, tenant: t, shelf: shelf, wake: make(chan struct{}, 1)}
	d.term, d.resign = context.WithCancelCause(ctx)
	defer d.resign(nil)
	if err := d.load(); err != nil {
		return err
	}
	for _, e := range d.all() {
		d.post(e)
	}
	t.desk.Store(d)
	loaded()
	d.serve()
	t.desk.Store(nil)
	d.awaitWrite()
	d.posting.Wait()
	return context.Cause(d.term)
}
