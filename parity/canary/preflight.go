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

// check asks every proxy whether it could start, and returns one address for each.
func (f *fleet) check(ctx context.Context) (distinct []string, err error) {
	addresses, err := f.addresses(ctx)
	if err != nil {
		return nil, err
	}
	if err := f.checkLegs(ctx, addresses); err != nil {
		return nil, err
	}
	request := f.startRequest()
	request.Check = true
	reports, errs := f.send(ctx, http.MethodPut, addresses, request)
	for i, address := range addresses {
		if !slices.ContainsFunc(reports[:i], func(r canaryapi.Report) bool { return r.Process == reports[i].Process }) {
			distinct = append(distinct, address)
		}
	}
	return distinct, firstError(errs, isPermanent)
}

// checkLegs reads each address's ProxyInfo, which needs no token. It runs first, so that the
// token is sent only to a proxy's admin port.
func (f *fleet) checkLegs(ctx context.Context, addresses []string) error {
	ctx, cancel := f.withCallTimeout(ctx)
	defer cancel()
	return firstError(inParallel(len(addresses), func(i int) error {
		var info canaryapi.ProxyInfo
		err := f.queue.client.Call(ctx, http.MethodGet, addresses[i]+canaryapi.InfoPath, "", nil, &info)
		if isPermanent(err) || errors.Is(err, rest.ErrNotDarkfork) && rest.Status(err) < http.StatusInternalServerError || err == nil && info.V == 0 {
			err = permanentError("it is no admin port of darkfork proxy: give that one, as in :9901")
		}
		err = cmp.Or(err, f.queue.tenant.checkProxyInfo(info))
		if err != nil {
			return fmt.Errorf("the proxy %s: %w", addresses[i], err)
		}
		return nil
	}), isPermanent)
}

// checkProxyInfo checks that a proxy's legs are set up for the tenant. It recognizes a cluster
// only by an identical URL.
func (t *tenant) checkProxyInfo(proxy canaryapi.ProxyInfo) error {
	contains := func(cluster []string, leg string) bool {
		return slices.Contains(cluster, leg) || slices.Contains(cluster, dnsPrefix+leg)
	}
	switch {
	case proxy.TestIsOther:
		return permanentError("its test leg has the URL and the headers of another leg, so any version could pass: lead it to the canary")
	case proxy.Test != proxy.Control && (contains(t.Baseline, proxy.Test) || contains(t.Canary, proxy.Control)): // legs with one URL differ by headers
		return permanentError("its legs are mixed up: test must lead to the canary, and control to the baseline")
	case proxy.BreakerOpen && t.Mode == modeDark: // temporary: the previous version may have opened it
		return errors.New("its test leg's breaker is open, since the canary is down for it")
	}
	return nil
}

func permanentError(why string) error {
	return &rest.StatusError{Status: http.StatusUnprocessableEntity, Message: why}
}

// isPermanent reports whether a proxy has rejected a call, and would reject a retry too.
func isPermanent(err error) bool {
	status := rest.Status(err)
	return status/100 == 4 && status != http.StatusConflict && status != http.StatusTooManyRequests
}
