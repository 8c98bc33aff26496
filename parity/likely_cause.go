package parity

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/darkfork/darkfork/parity/internal/score"
)

const (
	maxClientCalls = 8

	// A difference between calls is a likely cause if at least half of a cause's pairs have
	// it, and that share exceeds its share among passing pairs by minLift. Also, the cause's
	// pairs must make up at least minReach of the route's failing pairs that have the
	// difference. Otherwise a broken dependency would be blamed for every other bug that its
	// clients hit.
	minLift  = 0.25
	minReach = 0.25
)

// likelyCause returns what best explains c, or nil. A missed write comes first, since it makes later calls
// differ too, unless every client missed one and so there is nobody to compare.
func (c *cause) likelyCause(r run, baselines callBaselines) *LikelyCause {
	write, call := r.writes.likelyCause(r, c), baselines.likelyCause(c.Route, c.clients)
	if write != nil && write.Failing+write.Passing == write.FailingSeen+write.PassingSeen {
		return cmp.Or(call, write)
	}
	return cmp.Or(write, call)
}

// A callCount counts the pairs whose calls were compared, and those with each difference.
type callCount struct {
	pairs int
	with  map[score.CallPlace]int
}

func (n *callCount) add(c *score.Calls) {
	if c == nil {
		return
	}
	n.pairs++
	if n.with == nil {
		n.with = map[score.CallPlace]int{}
	}
	for _, d := range c.Differences {
		if !d.Noise {
			n.with[d.CallPlace]++
		}
	}
}

func (n callCount) share(place score.CallPlace) float64 {
	return float64(n.with[place]) / float64(max(n.pairs, 1))
}

// callBaselines holds, for each route, how often each call difference occurs in its passing
// and in its failing pairs.
type callBaselines map[string]struct{ passing, failing callCount }

func baselinesOf(r run) callBaselines {
	all := callBaselines{}
	for name, route := range r.Routes.Rows {
		b := all[string(name)]
		for _, sampled := range route.Baseline {
			b.passing.add(sampled.Calls)
		}
		all[string(name)] = b
	}
	for _, c := range r.Clients {
		withExamples := c.Causes[:min(len(c.Causes), score.MaxExamples)]
		for i, cc := range withExamples {
			if cc.Example != nil && cc.Example.Calls != nil && !slices.ContainsFunc(withExamples[:i], func(g score.ClientCause) bool { return g.Example != nil && g.Example.ID == cc.Example.ID }) {
				b := all[cc.Cause.Route]
				b.failing.add(cc.Example.Calls)
				all[cc.Cause.Route] = b
			}
		}
	}
	return all
}

func callDifferenceOf(d *score.CallDifference) CallDifference {
	return CallDifference{Service: d.Service, Route: d.Route, Part: d.Part, Path: d.Path, Kind: d.Kind, Values: valuesOf(d.Values)}
}

// appendDifferences appends one pair's call differences to listed, skipping duplicates, and
// sorts the unusual ones first.
func (b callBaselines) appendDifferences(listed []CallDifference, route string, c *score.Calls) []CallDifference {
	if c == nil {
		return listed
	}
	for i := range c.Differences {
		d := callDifferenceOf(&c.Differences[i])
		d.Usual = c.Differences[i].Noise || b[route].passing.share(c.Differences[i].CallPlace) > 0.5
		if !slices.ContainsFunc(listed, func(e CallDifference) bool {
			return e.Service == d.Service && e.Route == d.Route && e.Part == d.Part && e.Path == d.Path && e.Kind == d.Kind
		}) {
			listed = append(listed, d)
		}
	}
	slices.SortStableFunc(listed, func(a, b CallDifference) int { return compareBools(a.Usual, b.Usual) })
	return listed
}

// likelyCause returns the call difference that best distinguishes a cause's pairs from
// passing pairs, or nil if none does. Its values come from the first of the clients that has
// it, so they must be sorted.
func (b callBaselines) likelyCause(route string, clients []affectedClient) *LikelyCause {
	var failing callCount
	for _, c := range clients {
		if c.Example != nil {
			failing.add(c.Example.Calls)
		}
	}
	passing := b[route].passing
	lift := func(place score.CallPlace) float64 { return failing.share(place) - passing.share(place) }
	maps.DeleteFunc(failing.with, func(place score.CallPlace, n int) bool {
		return failing.share(place) < 0.5 || lift(place) < minLift || float64(n) < minReach*float64(b[route].failing.with[place])
	})
	if len(failing.with) == 0 {
		return nil
	}
	best := slices.MinFunc(slices.Collect(maps.Keys(failing.with)), func(a, b score.CallPlace) int {
		return cmp.Or(cmp.Compare(lift(b), lift(a)), compareParts(a.Part, b.Part), cmp.Compare(fmt.Sprint(a), fmt.Sprint(b)))
	})
	for _, c := range clients {
		if c.Example == nil || c.Example.Calls == nil {
			continue
		}
		found := c.Example.Calls.Differences
		if i := slices.IndexFunc(found, func(d score.CallDifference) bool { return d.CallPlace == best }); i >= 0 {
			return &LikelyCause{CallDifference: callDifferenceOf(&found[i]), Failing: failing.with[best], FailingSeen: failing.pairs, Passing: passing.with[best], PassingSeen: passing.pairs}
		}
	}
	return nil
}
