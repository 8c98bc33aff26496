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
	"github.com/darkfork/darkfork/internal/rest"
)

// A fleet is the proxies that do one piece of work.
type fleet struct {
	desk    *desk
	path    string
	clock   canaryapi.Clock
	members []*member
	known   map[string]bool // each address that was asked, and whether it leads to a member
	last    bool            // the window is to end now

	strangers time.Time // since when some proxy could not be brought in; zero if all are
}

// A member is one proxy, and how far its reports have come.
type member struct {
	address, process string
	heard            time.Time
	next             int
	through          time.Duration
	done             bool
}

func (f *fleet) call(ctx context.Context, method, address string, in any) (r canaryapi.Report, err error) {
	err = rest.Call(ctx, method, address+f.path, f.desk.AdminToken, in, &r)
	if rest.Status(err) == http.StatusUnauthorized {
		err = rest.Errorf(http.StatusUnauthorized, "its admin token is not the orchestrator's: give both the same")
	}
	if err != nil {
		err = fmt.Errorf("the proxy %s: %w", address, err)
	}
	return r, err
}

func (f *fleet) round(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, f.desk.callTimeout())
}

// send makes one round of calls.
func (f *fleet) send(ctx context.Context, method string, addresses []string, in any) ([]canaryapi.Report, []error) {
	ctx, cancel := f.round(ctx)
	defer cancel()
	reports := make([]canaryapi.Report, len(addresses))
	return reports, atOnce(len(addresses), func(i int) (err error) {
		reports[i], err = f.call(ctx, method, addresses[i], in)
		return err
	})
}

func (f *fleet) addresses(ctx context.Context) ([]string, error) {
	ctx, cancel := f.round(ctx)
	defer cancel()
	addresses, err := resolve(ctx, f.desk.tenant.Proxies)
	if err != nil {
		return nil, fmt.Errorf("the proxies cannot be found: %w", err)
	}
	return addresses, nil
}

func (f *fleet) order() canaryapi.StartRequest {
	t := f.desk.tenant
	return canaryapi.StartRequest{V: canaryapi.Version, Lease: f.desk.Lease, Window: t.Window, Settings: t.order}
}

// begin leaves a proxy that does not answer just now to be welcomed later.
func (f *fleet) begin(ctx context.Context, addresses []string) error {
	f.clock.Start = time.Now()
	if err := f.enlist(ctx, addresses); isFinal(err) || len(f.members) == 0 {
		return err
	}
	return nil
}

// enlist begins the work at the experiment's time, and never at one that has been judged.
func (f *fleet) enlist(ctx context.Context, addresses []string) error {
	order := f.order()
	order.Elapsed = max(f.clock.Now(), f.through())
	reports, errs := f.send(ctx, http.MethodPut, addresses, order)
	return f.admit(addresses, reports, errs)
}

// expect notes that any proxy may have work from another leader, so that end reaches it.
func (f *fleet) expect(ctx context.Context) {
	addresses, _ := f.addresses(ctx) // those that are not found let their leases lapse
	for _, address := range addresses {
		f.known[address] = false
	}
}

// find looks for the proxies at which another leader began the work, for up to a lease.
func (f *fleet) find(ctx context.Context, proxies int) error {
	for giveUp := time.Now().Add(f.desk.Lease); ; {
		addresses, err := f.addresses(ctx)
		reports, errs := f.send(ctx, http.MethodPost, addresses, canaryapi.RenewRequest{})
		hopeful := err != nil || slices.ContainsFunc(errs, func(err error) bool { return err != nil && !isFinal(err) })
		err, f.clock.Start = cmp.Or(err, f.admit(addresses, reports, errs)), time.Now()
		if len(f.members) >= proxies {
			return nil // any others have started since, and will be welcomed
		}
		if !hopeful || time.Now().After(giveUp) {
			return cmp.Or(err, fmt.Errorf("it found %d of the %d proxies", len(f.members), proxies))
		}
		if err := sleep(ctx, f.desk.poll()); err != nil {
			return err
		}
	}
}

func (f *fleet) admit(addresses []string, reports []canaryapi.Report, errs []error) error {
	for i, address := range addresses {
		f.known[address] = errs[i] == nil
		if errs[i] == nil && !slices.ContainsFunc(f.members, func(m *member) bool { return m.process == reports[i].Process }) {
			f.members = append(f.members, &member{address: address, process: reports[i].Process, heard: time.Now()})
		}
	}
	return cmp.Or(errs...)
}

// renew gives j what each member has to report, and says whether any has more. A proxy that
// is lost takes its counts with it, and its clients from their arms, so that is an error.
func (f *fleet) renew(ctx context.Context, j judge) (behind bool, err error) {
	calls, cancel := f.round(ctx)
	defer cancel()
	reports := make([]canaryapi.Report, len(f.members))
	errs := atOnce(len(f.members), func(i int) (err error) {
		m := f.members[i]
		reports[i], err = f.call(calls, http.MethodPost, m.address, canaryapi.RenewRequest{From: m.next, Last: f.last})
		return err
	})
	for i, m := range f.members {
		switch r := reports[i]; {
		case errs[i] != nil && (isFinal(errs[i]) || time.Since(m.heard) >= f.desk.Lease):
			return false, errs[i]
		case errs[i] != nil:
		case r.Process != m.process:
			return false, fmt.Errorf("%s leads to more than one proxy: name each, or use dns+http://", m.address)
		default:
			m.heard, m.next, m.through, m.done, behind = time.Now(), r.Next, r.Through, r.Done, behind || r.More
			if r.Through > f.clock.Now() { // as after a resume
				f.clock.Start = time.Now().Add(-r.Through)
			}
			if err := j.take(m, r); err != nil {
				return false, fmt.Errorf("the proxy %s: %w", m.address, err)
			}
		}
	}
	if behind { // so the clock may be too
		return true, nil
	}
	return false, f.welcome(ctx)
}

// welcome brings in the proxies that have started since, which would give a client of an
// arm production's answers.
func (f *fleet) welcome(ctx context.Context) error {
	if f.strangers.IsZero() && (f.last || f.clock.Now() >= f.desk.tenant.Window) {
		return nil
	}
	ctx, cancel := f.round(ctx)
	defer cancel()
	addresses, err := f.addresses(ctx)
	if err == nil {
		err = f.enlist(ctx, slices.DeleteFunc(addresses, func(a string) bool { return f.known[a] }))
	}
	if err == nil {
		f.strangers = time.Time{}
		return nil
	}
	if f.strangers = cmp.Or(f.strangers, time.Now()); isFinal(err) || time.Since(f.strangers) >= f.desk.Lease {
		return err
	}
	return nil
}

// through is the time before which every member has reported everything.
func (f *fleet) through() time.Duration {
	if len(f.members) == 0 {
		return 0
	}
	return slices.MinFunc(f.members, func(a, b *member) int { return cmp.Compare(a.through, b.through) }).through
}

// end tells every proxy that may have the work. One that does not hear lets its lease lapse.
func (f *fleet) end(ctx context.Context) {
	_, errs := f.send(ctx, http.MethodDelete, slices.Sorted(maps.Keys(f.known)), nil)
	if err := cmp.Or(errs...); err != nil {
		f.desk.Logger.Warn("a proxy did not hear that its experiment has ended, and will stop within the lease", "tenant", f.desk.tenant.name, "why", err)
	}
}
