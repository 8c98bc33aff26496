package canary

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/darkfork/darkfork/internal/canaryapi"
	"github.com/darkfork/darkfork/parity"
)

const (
	// maxUnhealthy is how many checks in a row a cluster may fail.
	maxUnhealthy = 3
	// maxResumes keeps an experiment from going on for ever under leaders that keep dying.
	maxResumes = 3
)

// A judge is what the two modes do differently.
type judge interface {
	// take adds a member's report, which is never one that it has had.
	take(m *member, r canaryapi.Report) error
	// decide puts the numbers into e, and returns a verdict if one is due.
	decide(ctx context.Context, f *fleet, e *Experiment) (parity.Verdict, string, error)
}

// A conduct takes one experiment from where it was found to its verdict.
type conduct struct {
	desk  *desk
	id    string
	ctx   context.Context
	abort context.CancelCauseFunc
	over  chan struct{}

	e     Experiment
	fleet *fleet // nil until any proxy may have work
}

func newConduct(d *desk, e Experiment) *conduct {
	c := &conduct{desk: d, id: e.ID, e: e, over: make(chan struct{})}
	c.ctx, c.abort = context.WithCancelCause(d.term)
	return c
}

func (c *conduct) run() {
	defer close(c.over)
	defer c.abort(nil)
	d := c.desk
	var err error
	if c.e.State == Running {
		err = c.resume()
	} else {
		err = c.begin()
	}
	if err == nil {
		err = c.watch()
	}
	if d.term.Err() != nil {
		return // the proxies' leases leave the next leader time to go on
	}
	if err != nil {
		c.e = aborted(c.e, cmp.Or(context.Cause(c.ctx), err))
	}
	if c.fleet != nil {
		c.fleet.end(d.term) // first, since clients may be coming to harm
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	_ = d.conclude(c.e) // if it fails, the term ends
}

// newFleet gives each window of an experiment an id of its own at the proxies.
func (c *conduct) newFleet() *fleet {
	id := c.e.ID
	if c.e.Mode == modeDark {
		id = fmt.Sprint(id, ".", c.e.Resumed)
	}
	return &fleet{desk: c.desk, path: canaryapi.Path(c.e.Mode, id), known: map[string]bool{}}
}

// begin moves no client until all is ready, and the store knows.
func (c *conduct) begin() error {
	d, t, e := c.desk, c.desk.tenant, &c.e
	e.Mode, e.WindowSeconds = t.Mode, t.Window.Seconds()
	if e.State == Queued {
		e.State = Checking
	}
	d.show(*e)
	f := c.newFleet()
	for giveUp := time.Now().Add(t.ReadyWithin); ; {
		addresses, proxyErr := f.check(c.ctx)
		baseline, err := t.checkClusters(c.ctx, d.callTimeout(), e.BaselineVersion, e.Version)
		if isFinal(proxyErr) {
			return proxyErr
		}
		if err = cmp.Or(err, proxyErr); err == nil {
			e.State, e.Reason, e.BaselineVersion, e.Settings = Running, "", baseline, t.fingerprint()
			e.Started, e.Proxies = cmp.Or(e.Started, now()), len(addresses)
			if err := d.keep(*e); err != nil {
				return err
			}
			c.fleet = f
			return f.begin(c.ctx, addresses)
		}
		if time.Now().After(giveUp) {
			return err
		}
		e.Reason = err.Error()
		d.show(*e)
		if err := sleep(c.ctx, d.poll()); err != nil {
			return err
		}
	}
}

// resume reads a live experiment again from the proxies, if they still hold it. A dark
// one's score went with the last leader, but no client sees it, so it starts again.
func (c *conduct) resume() error {
	d, e := c.desk, &c.e
	c.fleet = c.newFleet()
	c.fleet.expect(c.ctx)
	switch {
	case e.Settings != d.tenant.fingerprint():
		return errors.New("a new leader took over, with other settings for the tenant")
	case e.Resumed == maxResumes:
		return fmt.Errorf("its leader changed %d times", maxResumes+1)
	}
	d.Logger.Info("resuming an experiment", "tenant", e.Tenant, "version", e.Version, "experiment", e.ID)
	if e.Resumed++; e.Mode == modeDark {
		c.fleet.end(c.ctx)
		return c.begin()
	}
	// A leader that cannot write must renew no lease, or the split would go on unjudged.
	if err := d.keep(*e); err != nil {
		return err
	}
	if err := c.fleet.find(c.ctx, e.Proxies); err != nil {
		return fmt.Errorf("a new leader took over, but %w", err)
	}
	return nil
}

// watch asks the clusters after the proxies, so that what it judges came from the right versions.
func (c *conduct) watch() error {
	d, t, e := c.desk, c.desk.tenant, &c.e
	j, err := t.newJudge()
	if err != nil {
		return err
	}
	for unhealthy, tick := 0, time.Tick(d.poll()); ; {
		behind, err := c.fleet.renew(c.ctx, j)
		if err != nil {
			return err
		}
		_, sick := t.checkClusters(c.ctx, d.callTimeout(), e.BaselineVersion, e.Version)
		if errors.Is(sick, errOutOfSync) {
			return sick
		}
		e.Seconds = min(c.fleet.through(), t.Window).Round(time.Millisecond).Seconds()
		verdict, reason, err := j.decide(c.ctx, c.fleet, e)
		if unhealthy++; sick == nil {
			unhealthy = 0
		}
		switch {
		case err != nil:
			return err
		case verdict == parity.Fail || verdict != "" && sick == nil && c.fleet.strangers.IsZero():
			e.Verdict, e.Reason = verdict, reason
			return nil
		case unhealthy == maxUnhealthy:
			return sick
		}
		if n := len(c.fleet.members); n == e.Proxies {
			d.show(*e)
		} else if e.Proxies = n; d.keep(*e) != nil { // a successor must know how many to find
			return context.Cause(d.term)
		}
		if behind && sick == nil {
			continue
		}
		select {
		case <-tick:
		case <-c.ctx.Done():
			return context.Cause(c.ctx)
		}
	}
}

func (t *tenant) newJudge() (judge, error) {
	if t.Mode == modeLive {
		return newLiveJudge(t), nil
	}
	return newDarkJudge(t)
}
