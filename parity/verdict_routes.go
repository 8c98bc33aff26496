package parity

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/internal/phrase"
	"github.com/darkfork/darkfork/parity/internal/score"
)

const (
	// minBrokenClients is for how many clients a route must fail, if it works for none, to fail the run.
	minBrokenClients = 10
	// slowMS is the median up to which a route is never too slow.
	slowMS = 1000
)

// brokenRoute returns why one route fails the whole run, or "" if none does. The pass rate would
// not show a rare route, nor a slow one.
func (l limits) brokenRoute(r run) string {
	failing := routesThatAlwaysFail(r)
	for _, route := range slices.Sorted(maps.Keys(failing)) {
		if failing[route] >= minBrokenClients {
			return fmt.Sprintf("%q fails for all %s of its clients", payload.Truncate(route, maxName), phrase.Number(failing[route]))
		}
	}
	if slow, _ := l.slowRoutes(r); len(slow) > 0 {
		return slow[0]
	}
	return ""
}

// slowRoutes describes the routes that are too slow. A pair or two in a large run may be a cold start, and
// are only doubtful.
func (l limits) slowRoutes(r run) (slow, doubtful []string) {
	const fewPairs, largeRun = 2, 100
	for _, name := range slices.Sorted(maps.Keys(r.Served.Rows)) {
		route := r.Served.Rows[name]
		prod, test := route.Prod.Percentile(50), route.Test.Percentile(50)
		if test <= slowMS || test <= l.maxSlowdown*prod {
			continue
		}
		text := fmt.Sprintf("the median of %q goes from %s ms to %s ms", payload.Truncate(string(name), maxName), strconv.FormatFloat(prod, 'f', -1, 64), phrase.Number(int(test)))
		if pairs := route.Test.Count(); pairs <= fewPairs && r.Compared > largeRun {
			doubtful = append(doubtful, text+", but over only "+phrase.Count(pairs, "pair"))
		} else {
			slow = append(slow, fmt.Sprintf("%s; --max-slowdown allows a factor of %g", text, l.maxSlowdown))
		}
	}
	return slow, doubtful
}

// routesThatAlwaysFail counts the clients of each route that works for none of them.
func routesThatAlwaysFail(r run) map[string]int {
	failing, works := map[string]int{}, map[string]bool{}
	for _, c := range r.Clients {
		for route, lead := range c.Balances() {
			switch {
			case works[*route]:
			case r.failsOn(c, *route):
				failing[*route]++
			case lead <= 0 && !c.MoreCauses && !r.neverPasses(*route): // else too little is known of this client
				works[*route] = true
				delete(failing, *route)
			}
		}
	}
	return failing
}

// neverPasses reports whether each compared pair that production served on a route fails. A client that
// agrees there got an error from both paths.
func (r run) neverPasses(name string) bool {
	route := r.Served.Rows[score.RouteName(name)]
	return route != nil && route.Passing == 0
}

// failsOn reports whether a route fails a client. MaxFailingPairs forgives a rare race, and not a
// route on which most pairs fail.
func (r run) failsOn(c *score.Client, name string) bool {
	if !slices.ContainsFunc(c.Causes, func(cc score.ClientCause) bool { return cc.Cause.Route == name }) {
		return false
	}
	route := r.Routes.Rows[score.RouteName(name)]
	return r.fails(c) || route != nil && 2*route.Failing > route.Compared
}
