package capture

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/darkfork/darkfork/internal/payload"
)

// A SkipReason says why a request was not forked.
type SkipReason string

// The reasons that tallies and manifests give.
const (
	SkipWrite  SkipReason = "write"  // it is a write, and only reads are forked
	SkipStream SkipReason = "stream" // it has no end to wait for
	SkipRoute  SkipReason = "route"  // its route has fork: false
	SkipShare  SkipReason = "share"  // its client is outside the share
)

// These stand in for the name of a route.
const (
	UndeclaredRoute = "(not declared)" // no route matches, and the path cannot be redacted
	OtherRoutes     = "(other routes)" // there were too many to name
)

// A RouteCount is the requests on one route that were not forked for one reason.
type RouteCount struct {
	Route    string     `json:"route"`
	Reason   SkipReason `json:"reason"`
	Requests int64      `json:"requests"`
}

const (
	// maxCountedRoutes limits the routes that a RouteCounts names for each reason.
	maxCountedRoutes = 256
	// maxRouteCount keeps sums over many records from overflowing.
	maxRouteCount = 1 << 40
)

func validRouteCounts(counts []RouteCount) bool {
	return !slices.ContainsFunc(counts, func(c RouteCount) bool { return c.Requests < 0 || c.Requests > maxRouteCount })
}

// RouteCounts counts by route the requests that were not forked. It names up to 256 routes for each
// reason, and counts the rest as OtherRoutes. The zero value is empty, and safe for concurrent use.
type RouteCounts struct {
	mu      sync.Mutex
	counts  map[SkipReason]map[string]int64 // a route stays once it is stored, with 0
	pending int64                           // their sum
	fresh   bool                            // some route is new since the last List
}

// Add counts n requests.
func (c *RouteCounts) Add(route string, reason SkipReason, n int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	routes := c.counts[reason]
	if routes == nil {
		if c.counts == nil {
			c.counts = map[SkipReason]map[string]int64{}
		}
		routes = map[string]int64{}
		c.counts[reason] = routes
	}
	route = payload.Truncate(route, 2*maxRoutePart)
	if _, known := routes[route]; !known && len(routes) >= maxCountedRoutes {
		route = OtherRoutes
	} else if !known {
		c.fresh = true
	}
	routes[route] += n
	c.pending += n
}

// state reports whether there is anything to store, and whether that names a new route.
func (c *RouteCounts) state() (pending, fresh bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.pending > 0, c.fresh
}

// List returns the counts, sorted.
func (c *RouteCounts) List() (counts []RouteCount) {
	c.mu.Lock()
	for reason, routes := range c.counts {
		for route, n := range routes {
			if n > 0 {
				counts = append(counts, RouteCount{route, reason, n})
			}
		}
	}
	c.fresh = false
	c.mu.Unlock()
	slices.SortFunc(counts, func(a, b RouteCount) int {
		return cmp.Or(strings.Compare(a.Route, b.Route), cmp.Compare(a.Reason, b.Reason))
	})
	return counts
}

// stored takes away counts that List returned.
func (c *RouteCounts) stored(counts []RouteCount) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, count := range counts {
		c.counts[count.Reason][count.Route] -= count.Requests
		c.pending -= count.Requests
	}
}

// CountRoute says on which route, and why, n of the requests that Skip counts were not forked. The
// route is stored as it is, so it must be a declared one, or come from RouteOf.
func (r *Recorder) CountRoute(route string, reason SkipReason, n int64) {
	r.counters.routes.Add(route, reason, n)
	if w := r.counters.windowAt(time.Now()); w != nil {
		w.routes.Add(route, reason, n)
	}
}
