package canary

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/darkfork/darkfork/internal/canaryapi"
	"github.com/darkfork/darkfork/internal/pause"
	"github.com/darkfork/darkfork/parity"
)

const (
	// maxUnhealthy is how many failed health checks in a row abort an experiment.
	maxUnhealthy = 3
	// maxResumes stops an experiment from running for ever when leaders keep dying.
	maxResumes = 3
)

// A judge turns the proxies' reports into a verdict. Each mode has its own.
type judge interface {
	// add takes in a report from one proxy. It never gets the same one twice.
	add(m *member, report canaryapi.Report) error
	// decide writes the current numbers into e, and returns a verdict and its reason if there is
	// one yet. An error aborts the experiment.
	decide(ctx context.Context, f *fleet, e *Experiment) (parity.Verdict, string, error)
}

// An experimentRunner takes one experiment from its stored state to its verdict.
type experimentRunner struct {
	queue *tenantQueue
	id    string // a copy of e.ID that other goroutines may read
	ctx   context.Context
	abort context.CancelCauseFunc
	done  chan struct{} // closed when run returns

	e     Experiment
	fleet *fleet // nil until the experiment may have started on a proxy
}

func newExperimentRunner(q *tenantQueue, e Experiment) *experimentRunner {
	r := &experimentRunner{queue: q, id: e.ID, e: e, done: make(chan struct{})}
	r.ctx, r.abort = context.WithCancelCause(q.ctx)
	return r
}

func (r *experimentRunner) run() {
	defer close(r.done)
	defer r.abort(nil)
	q := r.queue
	var err error
	if r.e.State == Running {
		err = r.resume()
	} else {
		err = r.start()
	}
	if err == nil {
		err = r.monitor()
	}
	if q.ctx.Err() != nil {
		return // the proxies keep running until their leases expire, so the next leader can resume
	}
	if err != nil {
		r.e = aborted(r.e, cmp.Or(context.Cause(r.ctx), err))
	}
	if r.fleet != nil {
		r.fleet.end(q.ctx) // before the verdict is stored, since the canary may be harming clients
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	_ = q.finish(r.e) // a failure cancels the queue
}

// newFleet gives each restart of a dark experiment its own id, because a proxy refuses an id
// that has ended.
func (r *experimentRunner) newFleet() *fleet {
	id := r.e.ID
	if r.e.Mode == modeDark {
		id = fmt.Sprint(id, ".", r.e.Resumed)
	}
	return &fleet{queue: r.queue, path: canaryapi.Path(r.e.Mode, id), contacted: map[string]bool{}}
}

// start waits for the clusters and proxies to be ready, and stores the experiment as running.
// Only then does it start it on the proxies.
func (r *experimentRunner) start() error {
	q, t := r.queue, r.queue.tenant
	e := &r.e
	e.Mode, e.WindowSeconds = t.Mode, t.Window.Seconds()
	if e.State == Queued {
		e.State = Checking
	}
	q.update(*e)
	f := r.newFleet()
	for deadline := time.Now().Add(t.ReadyWithin); ; {
		addresses, proxyErr := f.check(r.ctx)
		baseline, err := r.checkClusters()
		if isPermanent(proxyErr) {
			return proxyErr
		}
		err = cmp.Or(err, proxyErr)
		if err == nil {
			e.State, e.Reason = Running, ""
			e.BaselineVersion = baseline
			e.Settings = t.fingerprint()
			e.Started = cmp.Or(e.Started, now())
			e.Proxies = len(addresses)
			if err := q.persist(*e); err != nil {
				return err
			}
			r.fleet = f
			return f.start(r.ctx, addresses)
		}
		if time.Now().After(deadline) {
			return err
		}
		e.Reason = err.Error()
		q.update(*e)
		if err := pause.For(r.ctx, q.pollInterval()); err != nil {
			return err
		}
	}
}

// resume continues an experiment that another leader started. A live one is rebuilt from the
// proxies' event logs, if their leases still hold. A dark one's score was lost with that leader,
// so it starts again, which no client notices.
func (r *experimentRunner) resume() error {
	q := r.queue
	e := &r.e
	r.fleet = r.newFleet()
	r.fleet.assumeStarted(r.ctx)
	switch {
	case e.Settings != q.tenant.fingerprint():
		return errors.New("a new leader took over, with other settings for the tenant")
	case e.Resumed == maxResumes:
		return fmt.Errorf("its leader changed %d times", maxResumes+1)
	}
	q.Logger.Info("resuming an experiment", "tenant", e.Tenant, "version", e.Version, "experiment", e.ID)
	e.Resumed++
	if e.Mode == modeDark {
		r.fleet.end(r.ctx)
		return r.start()
	}
	// Store before renewing. A leader that cannot write must renew no lease, or the split would
	// continue with nobody to judge it.
	if err := q.persist(*e); err != nil {
		return err
	}
	if err := r.fleet.reattach(r.ctx, e.Proxies); err != nil {
		return fmt.Errorf("a new leader took over, but %w", err)
	}
	return nil
}

// monitor polls until there is a verdict or an error. Each poll checks the clusters after it has
// read the reports, so that what is judged is known to come from the right versions.
func (r *experimentRunner) monitor() error {
	q, t := r.queue, r.queue.tenant
	e := &r.e
	j, err := t.newJudge()
	if err != nil {
		return err
	}
	for unhealthy, tick := 0, time.Tick(q.pollInterval()); ; {
		behind, err := r.fleet.renew(r.ctx, j)
		if err != nil {
			return err
		}
		_, clusterErr := r.checkClusters()
		if errors.Is(clusterErr, errOutOfSync) {
			return clusterErr
		}
		e.Seconds = min(r.fleet.through(), t.Window).Round(time.Millisecond).Seconds()
		verdict, reason, err := j.decide(r.ctx, r.fleet, e)
		if clusterErr == nil {
			unhealthy = 0
		} else {
			unhealthy++
		}
		switch {
		case err != nil:
			return err
		// A fail counts at once. Any other verdict waits until the clusters are healthy and
		// every proxy has joined.
		case verdict == parity.Fail || verdict != "" && clusterErr == nil && r.fleet.joinFailingSince.IsZero():
			e.Verdict, e.Reason = verdict, reason
			return nil
		case unhealthy == maxUnhealthy:
			return clusterErr
		}
		if n := len(r.fleet.members); n == e.Proxies {
			q.update(*e)
		} else {
			e.Proxies = n // stored, because the next leader must know how many to find
			if q.persist(*e) != nil {
				return context.Cause(q.ctx)
			}
		}
		if behind && clusterErr == nil {
			continue
		}
		select {
		case <-tick:
		case <-r.ctx.Done():
			return context.Cause(r.ctx)
		}
	}
}

func (t *tenant) newJudge() (judge, error) {
	if t.Mode == modeLive {
		return newLiveJudge(t), nil
	}
	return newDarkJudge(t)
}
