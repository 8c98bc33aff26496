package canary

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/darkfork/darkfork/internal/canaryapi"
	"github.com/darkfork/darkfork/internal/rest"
)

// check asks all whether they could begin, and returns one address for each.
func (f *fleet) check(ctx context.Context) (distinct []string, err error) {
	addresses, err := f.addresses(ctx)
	if err != nil {
		return nil, err
	}
	if err := f.checkLegs(ctx, addresses); err != nil {
		return nil, err
	}
	order := f.order()
	order.Check = true
	reports, errs := f.send(ctx, http.MethodPut, addresses, order)
	for i, address := range addresses {
		if !slices.ContainsFunc(reports[:i], func(r canaryapi.Report) bool { return r.Process == reports[i].Process }) {
			distinct = append(distinct, address)
		}
	}
	return distinct, firstOf(errs, isFinal)
}

// checkLegs comes first, so that the token goes to nothing but a proxy's admin port.
func (f *fleet) checkLegs(ctx context.Context, addresses []string) error {
	ctx, cancel := f.round(ctx)
	defer cancel()
	return firstOf(atOnce(len(addresses), func(i int) error {
		var about canaryapi.ProxyInfo
		err := rest.Call(ctx, http.MethodGet, addresses[i]+canaryapi.InfoPath, "", nil, &about)
		if isFinal(err) || errors.Is(err, rest.ErrNotDarkfork) && rest.Status(err) < http.StatusInternalServerError || err == nil && about.V == 0 {
			err = refusal("it is no admin port of darkfork proxy: give that one, as in :9901")
		}
		if err = cmp.Or(err, f.desk.tenant.suits(about)); err != nil {
			return fmt.Errorf("the proxy %s: %w", addresses[i], err)
		}
		return nil
	}), isFinal)
}

// suits knows a cluster only by the same URL.
func (t *tenant) suits(proxy canaryapi.ProxyInfo) error {
	names := func(cluster []string, leg string) bool {
		return slices.Contains(cluster, leg) || slices.Contains(cluster, eachOf+leg)
	}
	switch {
	case proxy.TestIsOther:
		return refusal("its test leg has the URL and the headers of another leg, so any version could pass: lead it to the canary")
	case proxy.Test != proxy.Control && (names(t.Baseline, proxy.Test) || names(t.Canary, proxy.Control)): // or else headers tell them apart
		return refusal("its legs are mixed up: test must lead to the canary, and control to the baseline")
	case proxy.BreakerOpen && t.Mode == modeDark: // perhaps from the version before
		return errors.New("its test leg's breaker is open, since the canary is down for it")
	}
	return nil
}

func refusal(why string) error {
	return &rest.StatusError{Status: http.StatusUnprocessableEntity, Message: why}
}

// isFinal reports whether a proxy has refused, and would again.
func isFinal(err error) bool {
	status := rest.Status(err)
	return status/100 == 4 && status != http.StatusConflict && status != http.StatusTooManyRequests
}
