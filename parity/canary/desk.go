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
	// maxKept is how many of a tenant's experiments are shown, and known when announced again.
	maxKept = 1000
	// maxOpen bounds those that have not ended.
	maxOpen = 16
)

// A desk has one tenant's experiments, and conducts them one at a time.
type desk struct {
	*orchestrator
	tenant *tenant
	shelf  store.Shelf
	wake   chan struct{}

	term    context.Context // ends with the leadership, or with a write that fails
	resign  context.CancelCauseFunc
	posting sync.WaitGroup

	mu sync.Mutex // held while the store is written
	// Oldest first. What an Experiment points to never changes, so a copy may be read freely.
	experiments []Experiment
	current     *conduct // nil if none is under way
}

func (d *desk) load() error {
	documents, err := d.shelf.Load(d.term, d.tenant.name, maxKept)
	if err != nil {
		return fmt.Errorf("store: %w", err)
	}
	for _, document := range documents {
		e, err := readExperiment(d.tenant.name, document)
		if err != nil {
			return err
		}
		d.experiments = append(d.experiments, e)
	}
	return nil
}

// save stores e before anyone sees it. The caller holds mu.
func (d *desk) save(e Experiment) error {
	if err := context.Cause(d.term); err != nil {
		return fmt.Errorf("the tenant's experiments are on hold here: %w", err)
	}
	document, err := e.document()
	if err == nil {
		err = d.shelf.Save(d.term, e.Tenant, document)
	}
	if err != nil {
		err = fmt.Errorf("the experiment cannot be stored: %w", err)
		d.resign(err)
		return err
	}
	if i := d.index(e.ID); i >= 0 {
		d.experiments[i] = e
	} else {
		d.experiments = append(d.experiments[max(len(d.experiments)-maxKept+1, 0):], e)
	}
	return nil
}

// awaitWrite is for after the term, when no further write begins.
func (d *desk) awaitWrite() { d.all() }

func (d *desk) index(id string) int {
	return slices.IndexFunc(d.experiments, func(e Experiment) bool { return e.ID == id })
}

func (d *desk) all() []Experiment {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Clone(d.experiments)
}

func (d *desk) find(id string) (Experiment, bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if i := d.index(id); i >= 0 {
		return d.experiments[i], true
	}
	return Experiment{}, false
}

// show changes what is seen of an experiment, and keep what is stored too.
func (d *desk) show(e Experiment) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if i := d.index(e.ID); i >= 0 {
		d.experiments[i] = e
	}
}

func (d *desk) keep(e Experiment) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.index(e.ID) < 0 {
		return nil
	}
	return d.save(e)
}

func (d *desk) announce(a Announcement) (e Experiment, isNew bool, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	open, id := 0, ulid.Make()
	for i, known := range d.experiments {
		if known.Version == a.Version && known.Attempt == a.Attempt {
			if a.BaselineVersion != "" && a.BaselineVersion != known.BaselineVersion {
				return e, false, rest.Errorf(http.StatusConflict, "attempt %d of this version was not announced with that baseline_version: raise attempt to judge it anew", a.Attempt)
			}
			return known, false, nil
		}
		if open == 0 && known.State != Ended { // those aborted behind it count, so that it stays among the kept
			open = len(d.experiments) - i
		}
	}
	if open >= maxOpen {
		return e, false, rest.Errorf(http.StatusTooManyRequests, "the tenant's queue is full with %d experiments: wait for the first to end, or abort it", maxOpen)
	}
	// The store's order is that of the ids, whatever the last leader's clock said.
	if n := len(d.experiments); n > 0 {
		if last, err := ulid.Parse(d.experiments[n-1].ID); err == nil && last.Compare(id) >= 0 {
			id = ulid.MustNew(last.Time()+1, ulid.DefaultEntropy())
		}
	}
	e = Experiment{V: formatVersion, ID: id.String(), Announcement: a, Mode: d.tenant.Mode, State: Queued, Announced: now(), WindowSeconds: d.tenant.Window.Seconds()}
	if err := d.save(e); err != nil {
		return e, false, err
	}
	d.Logger.Info("a version is announced", "tenant", e.Tenant, "version", e.Version, "experiment", e.ID)
	select {
	case d.wake <- struct{}{}:
	default:
	}
	return e, true, nil
}

func now() time.Time { return time.Now().UTC().Truncate(time.Millisecond) }

var errAskedToAbort = errors.New("on request")

// abort returns once the experiment has ended, however it has.
func (d *desk) abort(id string) (Experiment, error) {
	d.mu.Lock()
	c, i := d.current, d.index(id)
	var err error
	if i >= 0 && d.experiments[i].State != Ended && (c == nil || c.id != id) {
		err = d.conclude(aborted(d.experiments[i], errAskedToAbort))
	}
	d.mu.Unlock()
	if c != nil && c.id == id {
		c.abort(errAskedToAbort)
		<-c.over // which takes one round of calls, and one write
	}
	if e, _ := d.find(id); e.State == Ended || err != nil {
		return e, err
	}
	return Experiment{}, errOnHold
}

func aborted(e Experiment, why error) Experiment {
	e.Verdict, e.Reason, e.Aborted = parity.Inconclusive, "aborted: "+why.Error(), true
	return e
}

// conclude tells nobody of a verdict until it is stored, so there is only ever one. The caller holds mu.
func (d *desk) conclude(e Experiment) error {
	if e.State, e.Ended = Ended, now(); d.tenant.Callback != "" {
		e.Callback = new(Delivery)
	}
	if err := d.save(e); err != nil {
		return err
	}
	d.tenant.verdicts[e.Verdict].Add(1)
	d.Logger.Info("an experiment has ended", "tenant", e.Tenant, "version", e.Version, "experiment", e.ID, "verdict", e.Verdict, "reason", e.Reason)
	d.post(e)
	return nil
}

// serve runs for the whole term.
func (d *desk) serve() {
	for d.term.Err() == nil {
		if c := d.next(); c != nil {
			c.run()
			continue
		}
		select {
		case <-d.wake:
		case <-d.term.Done():
		}
	}
}

func (d *desk) next() *conduct {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.current = nil
	if i := slices.IndexFunc(d.experiments, func(e Experiment) bool { return e.State != Ended }); i >= 0 {
		d.current = newConduct(d, d.experiments[i])
	}
	return d.current
}
