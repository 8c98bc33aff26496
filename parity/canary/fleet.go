package canary

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/darkfork/darkfork/internal/canaryapi"
	"github.com/darkfork/darkfork/internal/pause"
	"github.com/darkfork/darkfork/internal/rest"
)

// A fleet is the proxies that take part in one experiment.
type fleet struct {
	queue     *tenantQueue
	path      string // of the experiment, on each proxy's admin port
	clock     canaryapi.Clock
	members   []*member
	contacted map[string]bool // each address that may have the experiment, and whether it is a member's
	endWindow bool            // ask the proxies to end the window now

	joinFailingSince time.Time // zero while every proxy has joined
}

// A member is one proxy in a fleet, with the position of its latest report.
type member struct {
	address, process string
	lastSeen         time.Time
	next             int
	through          time.Duration
	done             bool
}

func (f *fleet) call(ctx context.Context, method, address string, in any) (r canaryapi.Report, err error) {
	err = f.queue.client.Call(ctx, method, address+f.path, f.queue.AdminToken, in, &r)
	if rest.Status(err) == http.StatusUnauthorized {
		err = rest.Errorf(http.StatusUnauthorized, "its admin token is not the orchestrator's: give both the same")
	}
	if err != nil {
		err = fmt.Errorf("the proxy %s: %w", address, err)
	}
	return r, err
}

func (f *fleet) withCallTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, f.queue.callTimeout())
}

// send makes the same call to all addresses in parallel.
func (f *fleet) send(ctx context.Context, method string, addresses []string, in any) ([]canaryapi.Report, []error) {
	ctx, cancel := f.withCallTimeout(ctx)
	defer cancel()
	reports := make([]canaryapi.Report, len(addresses))
	return reports, inParallel(len(addresses), func(i int) (err error) {
		reports[i], err = f.call(ctx, method, addresses[i], in)
		return err
	})
}

func (f *fleet) addresses(ctx context.Context) ([]string, error) {
	ctx, cancel := f.withCallTimeout(ctx)
	defer cancel()
	addresses, err := resolve(ctx, f.queue.tenant.Proxies)
	if err != nil {
		return nil, fmt.Errorf("the proxies cannot be found: %w", err)
	}
	return addresses, nil
}

func (f *fleet) startRequest() canaryapi.StartRequest {
	t := f.queue.tenant
	return canaryapi.StartRequest{V: canaryapi.Version, Lease: f.queue.Lease, Window: t.Window, Settings: t.proxySettings}
}

// start starts the experiment on the proxies. If some fail with a temporary error, addNewProxies
// retries them later.
func (f *fleet) start(ctx context.Context, addresses []string) error {
	f.clock.Start = time.Now()
	if err := f.startOn(ctx, addresses); isPermanent(err) || len(f.members) == 0 {
		return err
	}
	return nil
}

// startOn starts the experiment on some proxies. Their clocks are set to the experiment's, and
// never to a time that has already been judged.
func (f *fleet) startOn(ctx context.Context, addresses []string) error {
	request := f.startRequest()
	request.Elapsed = max(f.clock.Now(), f.through())
	reports, errs := f.send(ctx, http.MethodPut, addresses, request)
	return f.addMembers(addresses, reports, errs)
}

// assumeStarted records that another leader may have started the experiment on any proxy, so
// that end reaches them all.
func (f *fleet) assumeStarted(ctx context.Context) {
	addresses, _ := f.addresses(ctx) // if they cannot be resolved, their leases expire
	for _, address := range addresses {
		f.contacted[address] = false
	}
}

// reattach finds the proxies on which another leader started the experiment. It retries for up
// to a lease.
func (f *fleet) reattach(ctx context.Context, proxies int) error {
	for deadline := time.Now().Add(f.queue.Lease); ; {
		addresses, err := f.addresses(ctx)
		reports, errs := f.send(ctx, http.MethodPost, addresses, canaryapi.RenewRequest{})
		retryable := err != nil || slices.ContainsFunc(errs, func(err error) bool { return err != nil && !isPermanent(err) })
		err = cmp.Or(err, f.addMembers(addresses, reports, errs))
		f.clock.Start = time.Now()
		if len(f.members) >= proxies {
			return nil // any other proxy is new, and addNewProxies will add it
		}
		if !retryable || time.Now().After(deadline) {
			return cmp.Or(err, fmt.Errorf("it found %d of the %d proxies", len(f.members), proxies))
		}
		if err := pause.For(ctx, f.queue.pollInterval()); err != nil {
			return err
		}
	}
}

// addMembers adds each proxy that responded, once however many addresses it has, and returns the
// first error.
func (f *fleet) addMembers(addresses []string, reports []canaryapi.Report, errs []error) error {
	for i, address := range addresses {
		f.contacted[address] = errs[i] == nil
		if errs[i] == nil && !slices.ContainsFunc(f.members, func(m *member) bool { return m.process == reports[i].Process }) {
			f.members = append(f.members, &member{address: address, process: reports[i].Process, lastSeen: time.Now()})
		}
	}
	return cmp.Or(errs...)
}

// renew renews every member's lease, passes its report to j, and says whether any has more to
// report. Losing a proxy is an error, because its counts are lost and its clients leave their
// arms.
func (f *fleet) renew(ctx context.Context, j judge) (behind bool, err error) {
	calls, cancel := f.withCallTimeout(ctx)
	defer cancel()
	reports := make([]canaryapi.Report, len(f.members))
	errs := inParallel(len(f.members), func(i int) (err error) {
		m := f.members[i]
		reports[i], err = f.call(calls, http.MethodPost, m.address, canaryapi.RenewRequest{From: m.next, Last: f.endWindow})
		return err
	})
	for i, m := range f.members {
		switch r := reports[i]; {
		case errs[i] != nil && (isPermanent(errs[i]) || time.Since(m.lastSeen) >= f.queue.Lease):
			return false, errs[i]
		case errs[i] != nil: // retried at the next poll
		case r.Process != m.process:
			return false, fmt.Errorf("%s leads to more than one proxy: name each, or use dns+http://", m.address)
		default:
			m.lastSeen = time.Now()
			m.next, m.through, m.done = r.Next, r.Through, r.Done
			behind = behind || r.More
			if r.Through > f.clock.Now() { // after a resume, the clock catches up with the proxies
				f.clock.Start = time.Now().Add(-r.Through)
			}
			if err := j.add(m, r); err != nil {
				return false, fmt.Errorf("the proxy %s: %w", m.address, err)
			}
		}
	}
	if behind { // the clock may be behind too, so it is too early to give it to a new proxy
		return true, nil
	}
	return false, f.addNewProxies(ctx)
}

// addNewProxies starts the experiment on proxies that do not have it yet. Otherwise they would
// send an arm's clients to production. It tolerates temporary errors for a lease.
func (f *fleet) addNewProxies(ctx context.Context) error {
	if f.joinFailingSince.IsZero() && (f.endWindow || f.clock.Now() >= f.queue.tenant.Window) {
		return nil
	}
	ctx, cancel := f.withCallTimeout(ctx)
	defer cancel()
	addresses, err := f.addresses(ctx)
	if err == nil {
		err = f.startOn(ctx, slices.DeleteFunc(addresses, func(a string) bool { return f.contacted[a] }))
	}
	if err == nil {
		f.joinFailingSince = time.Time{}
		return nil
	}
	f.joinFailingSince = cmp.Or(f.joinFailingSince, time.Now())
	if isPermanent(err) || time.Since(f.joinFailingSince) >= f.queue.Lease {
		return err
	}
	return nil
}

// through returns the time before which every member has reported everything.
func (f *fleet) through() time.Duration {
	if len(f.members) == 0 {
		return 0
	}
	return slices.MinFunc(f.members, func(a, b *member) int { return cmp.Compare(a.through, b.through) }).through
}

// end ends the experiment on every proxy that may have it. One that misses the call stops when
// its lease expires.
func (f *fleet) end(ctx context.Context) {
	_, errs := f.send(ctx, http.MethodDelete, slices.Sorted(maps.Keys(f.contacted)), nil)
	if err := cmp.Or(errs...); err != nil {
		f.queue.Logger.Warn("a proxy did not hear that its experiment has ended, and will stop within the lease", "tenant", f.queue.tenant.name, "why", err)
	}
}
