package canary

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/darkfork/darkfork/internal/rest"
	"github.com/darkfork/darkfork/parity"
	"github.com/darkfork/darkfork/parity/canary/internal/store"
)

const (
	// maxRetained is how many of a tenant's newest experiments are kept in memory, where they
	// can be listed and matched to a repeated announcement.
	maxRetained = 1000
	// maxQueueLength limits a tenant's experiments, counted from the oldest that has not ended.
	maxQueueLength = 16
)

// A tenantQueue holds one tenant's experiments on the leader, and runs them one at a time.
type tenantQueue struct {
	*orchestrator
	tenant    *tenant
	documents store.Documents
	wake      chan struct{} // signals a new experiment

	ctx       context.Context // canceled when the term ends or a write fails
	cancel    context.CancelCauseFunc
	callbacks sync.WaitGroup

	mu sync.Mutex // held during writes to the store
	// Oldest first. What an Experiment points to is never modified, so a copy needs no lock.
	experiments []Experiment
	current     *experimentRunner // nil if none is running
}

func (q *tenantQueue) load() error {
	documents, err := q.documents.Load(q.ctx, q.tenant.name, maxRetained)
	if err != nil {
		return fmt.Errorf("store: %w", err)
	}
	for _, document := range documents {
		e, err := readExperiment(q.tenant.name, document)
		if err != nil {
			return err
		}
		q.experiments = append(q.experiments, e)
	}
	return nil
}

// save writes e to the store, and only then makes it visible. If the write fails, it cancels the
// queue. The caller holds mu.
func (q *tenantQueue) save(e Experiment) error {
	if err := context.Cause(q.ctx); err != nil {
		return fmt.Errorf("the tenant's experiments are on hold here: %w", err)
	}
	document, err := e.document()
	if err == nil {
		err = q.documents.Save(q.ctx, e.Tenant, document)
	}
	if err != nil {
		err = fmt.Errorf("the experiment cannot be stored: %w", err)
		q.cancel(err)
		return err
	}
	if i := q.index(e.ID); i >= 0 {
		q.experiments[i] = e
	} else {
		q.experiments = append(q.experiments[max(len(q.experiments)-maxRetained+1, 0):], e)
	}
	return nil
}

// awaitWrite waits for a write in progress, by taking mu. Once ctx has ended, no other starts.
func (q *tenantQueue) awaitWrite() { q.all() }

func (q *tenantQueue) index(id string) int {
	return slices.IndexFunc(q.experiments, func(e Experiment) bool { return e.ID == id })
}

func (q *tenantQueue) all() []Experiment {
	q.mu.Lock()
	defer q.mu.Unlock()
	return slices.Clone(q.experiments)
}

func (q *tenantQueue) find(id string) (Experiment, bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if i := q.index(id); i >= 0 {
		return q.experiments[i], true
	}
	return Experiment{}, false
}

// update replaces an experiment in memory only. It is for progress that need not be stored.
func (q *tenantQueue) update(e Experiment) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if i := q.index(e.ID); i >= 0 {
		q.experiments[i] = e
	}
}

// persist saves an experiment, unless it is no longer retained.
func (q *tenantQueue) persist(e Experiment) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.index(e.ID) < 0 {
		return nil
	}
	return q.save(e)
}

// announce queues a new experiment, or returns the one with the same version and attempt.
func (q *tenantQueue) announce(a Announcement) (e Experiment, isNew bool, err error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	queued := 0
	for i, existing := range q.experiments {
		if existing.Version == a.Version && existing.Attempt == a.Attempt {
			if a.BaselineVersion != "" && a.BaselineVersion != existing.BaselineVersion {
				return e, false, rest.Errorf(http.StatusConflict, "attempt %d of this version was not announced with that baseline_version: raise attempt to judge it anew", a.Attempt)
			}
			return existing, false, nil
		}
		// Count from the oldest that has not ended. Aborted ones behind it count too, or they
		// could push it out of the retained experiments.
		if queued == 0 && existing.State != Ended {
			queued = len(q.experiments) - i
		}
	}
	if queued >= maxQueueLength {
		return e, false, rest.Errorf(http.StatusTooManyRequests, "the tenant's queue is full with %d experiments: wait for the first to end, or abort it", maxQueueLength)
	}
	// The store sorts by id, so the new one must be the greatest even if the last leader's clock
	// was ahead.
	id := ulid.Make()
	if n := len(q.experiments); n > 0 {
		if last, err := ulid.Parse(q.experiments[n-1].ID); err == nil && last.Compare(id) >= 0 {
			id = ulid.MustNew(last.Time()+1, ulid.DefaultEntropy())
		}
	}
	e = Experiment{V: formatVersion, ID: id.String(), Announcement: a, Mode: q.tenant.Mode, State: Queued, Announced: now(), WindowSeconds: q.tenant.Window.Seconds()}
	if err := q.save(e); err != nil {
		return e, false, err
	}
	q.Logger.Info("a version is announced", "tenant", e.Tenant, "version", e.Version, "experiment", e.ID)
	select {
	case q.wake <- struct{}{}:
	default:
	}
	return e, true, nil
}

func now() time.Time { return time.Now().UTC().Truncate(time.Millisecond) }

var errAbortRequested = errors.New("on request")

// abort returns the experiment once it has ended, which may be with a verdict that came first.
func (q *tenantQueue) abort(id string) (Experiment, error) {
	q.mu.Lock()
	runner := q.current
	i := q.index(id)
	var err error
	if i >= 0 && q.experiments[i].State != Ended && (runner == nil || runner.id != id) {
		err = q.finish(aborted(q.experiments[i], errAbortRequested))
	}
	q.mu.Unlock()
	if runner != nil && runner.id == id {
		runner.abort(errAbortRequested)
		<-runner.done // takes one round of calls and one write
	}
	if e, _ := q.find(id); e.State == Ended || err != nil {
		return e, err
	}
	return Experiment{}, errOnHold
}

func aborted(e Experiment, why error) Experiment {
	e.Verdict, e.Reason, e.Aborted = parity.Inconclusive, "aborted: "+why.Error(), true
	return e
}

// finish ends an experiment. It stores the verdict before it logs it or starts the callback, so
// an experiment can never have two. The caller holds mu.
func (q *tenantQueue) finish(e Experiment) error {
	e.State, e.Ended = Ended, now()
	if q.tenant.Callback != "" {
		e.Callback = new(Delivery)
	}
	if err := q.save(e); err != nil {
		return err
	}
	q.tenant.verdicts[e.Verdict].Add(1)
	q.Logger.Info("an experiment has ended", "tenant", e.Tenant, "version", e.Version, "experiment", e.ID, "verdict", e.Verdict, "reason", e.Reason)
	q.startCallback(e)
	return nil
}

// run runs experiments in order until ctx ends.
func (q *tenantQueue) run() {
	for q.ctx.Err() == nil {
		if runner := q.next(); runner != nil {
			runner.run()
			continue
		}
		select {
		case <-q.wake:
		case <-q.ctx.Done():
		}
	}
}

// next sets current to a runner for the oldest experiment that has not ended, or to nil, and
// returns it.
func (q *tenantQueue) next() *experimentRunner {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.current = nil
	if i := slices.IndexFunc(q.experiments, func(e Experiment) bool { return e.State != Ended }); i >= 0 {
		q.current = newExperimentRunner(q, q.experiments[i])
	}
	return q.current
}
