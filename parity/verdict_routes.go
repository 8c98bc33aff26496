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
			return failsForAll(route, failing[route])
		}
	}
	for _, name := range slices.Sorted(maps.Keys(r.Routes.Rows)) {
		route := r.Routes.Rows[name]
		if prod, test := route.Prod.Percentile(50), route.Test.Percentile(50); test > slowMS && test > l.maxSlowdown*prod {
			return fmt.Sprintf("the median of %q goes from %s ms to %s ms; --max-slowdown allows a factor of %g",
				payload.Truncate(string(name), maxName), strconv.FormatFloat(prod, 'f', -1, 64), phrase.Number(int(test)), l.maxSlowdown)
		}
	}
	return ""
}

func failsForAll(route string, clients int) string {
	if clients == 1 {
		return fmt.Sprintf("%q fails for its only client", payload.Truncate(route, maxName))
	}
	return fmt.Sprintf("%q fails for all %s of its clients", payload.Truncate(route, maxName), phrase.Number(clients))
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
			case lead <= 0 && !c.MoreCauses: // else too little is known of this client
				works[*route] = true
				delete(failing, *route)
			}
		}
	}
	return failing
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
