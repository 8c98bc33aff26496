package canary

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/darkfork/darkfork/internal/logs"
	"github.com/darkfork/darkfork/parity/canary/internal/store"
)

// campaign stands for election again and again, and leads whenever it wins, until ctx ends.
func (o *orchestrator) campaign(ctx context.Context) error {
	o.Logger.Info("standing by to lead")
	return o.retry(ctx, "not leading", func() error { return o.store.Lead(ctx, o.lead) })
}

// retry calls fn repeatedly, and logs its errors under message. It returns nil when ctx ends, or
// an error that retrying cannot fix.
func (o *orchestrator) retry(ctx context.Context, message string, fn func() error) error {
	for throttle := logs.NewThrottle(o.Logger); ; {
		err := fn()
		if errors.Is(err, errUnreadable) {
			return err
		}
		if ctx.Err() == nil {
			throttle.Error(message, "why", err)
		}
		select {
		case <-time.After(o.pollInterval()):
		case <-ctx.Done():
			return nil
		}
	}
}

// lead runs for one term as leader. Each tenant's queue runs and restarts by itself, so that one
// tenant's store errors do not stop the others.
func (o *orchestrator) lead(ctx context.Context, documents store.Documents) error {
	ctx, resign := context.WithCancelCause(ctx)
	defer resign(nil)
	var loading, running sync.WaitGroup
	for _, t := range o.tenants {
		loading.Add(1)
		loaded := sync.OnceFunc(loading.Done)
		running.Go(func() {
			resign(o.retry(ctx, "the experiments of "+t.name+" are on hold", func() error {
				defer loaded()
				return o.runQueue(ctx, documents, t, loaded)
			}))
		})
	}
	loading.Wait()
	o.leading.Store(true)
	o.Logger.Info("leading")
	<-ctx.Done()
	o.leading.Store(false)
	running.Wait()
	return context.Cause(ctx)
}

// runQueue loads a tenant's experiments and runs them until the term ends or a write fails. A
// failed write may still have taken effect, so the next queue starts from what is stored.
func (o *orchestrator) runQueue(ctx context.Context, documents store.Documents, t *tenant, loaded func()) error {
	q := &tenantQueue{orchestrator: o, tenant: t, documents: documents, wake: make(chan struct{}, 1)}
	q.ctx, q.cancel = context.WithCancelCause(ctx)
	defer q.cancel(nil)
	if err := q.load(); err != nil {
		return err
	}
	for _, e := range q.all() {
		q.startCallback(e)
	}
	t.queue.Store(q)
	loaded()
	q.run()
	t.queue.Store(nil)
	q.awaitWrite()
	q.callbacks.Wait()
	return context.Cause(q.ctx)
}
