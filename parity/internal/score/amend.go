package score

import (
	"slices"
	"strings"

	"github.com/darkfork/darkfork/parity/internal/delta"
)

// A pair is scored by its answers as soon as it is read, and its calls may come later. The methods
// here amend the score for those. They are for the Score of a whole lake, after the last Merge.

// AddWrites adds the differences between the writes of a compared pair. writes has only those.
func (s *Score) AddWrites(pair *Stub, writes *Pair) {
	r := s.Runs[pair.Run]
	c := r.Clients[pair.Client]
	s.AddMatched(writes)
	r.addRuleUses(writes)
	r.addFindings(writes)
	c.addDifferences(writes)
	if writes.Over && !pair.Over {
		c.Failing++
		if route := r.Routes.Rows[RouteName(pair.Route)]; route != nil {
			route.Failing++
			route.unsample(pair.ID)
		}
		if route := r.Served.Rows[RouteName(pair.Route)]; route != nil && pair.Served {
			route.addCompared(-1, pair.TestServed, false)
			route.addCompared(1, pair.TestServed, true)
		}
	}
	if d := r.detailOf(pair); d != nil {
		d.AddWrites(writes)
		r.putDetail(d)
	}
}

// Shorten takes some time off the latency of a pair's test leg.
func (s *Score) Shorten(pair *Stub, ms float64) {
	const shortest = 0.001
	r, left := s.Runs[pair.Run], max(pair.TestMS-ms, shortest)
	if route := r.Routes.Rows[RouteName(pair.Route)]; route != nil {
		route.Test.move(pair.TestMS, left)
	}
	if route := r.Served.Rows[RouteName(pair.Route)]; route != nil && pair.Served {
		route.Test.move(pair.TestMS, left)
	}
}

// MakeUncompared takes a compared pair out of the verdict, with its causes. Unless problem is nil, it also
// keeps the client from passing. Neither text is cloned.
func (s *Score) MakeUncompared(pair *Stub, reason string, problem *string) {
	r := s.Runs[pair.Run]
	c := r.Clients[pair.Client]
	if pair.Repeat {
		c.removeCauses(pair, nil)
		return
	}
	r.Compared--
	addCount(&r.Uncompared, reason, 1)
	c.Compared--
	c.Uncompared++
	c.MayBeServed = true
	c.addProblem(problem)
	c.addBalance(new(strings.Clone(pair.Route)), 2) // from compared to uncompared
	if pair.Succeeded {
		c.Successes--
		c.Succeeded = c.Successes > 0
	}
	if pair.Over {
		c.Failing--
		c.removeCauses(pair, r.Fields[delta.Over].Rows)
	}
	if route := r.Routes.Rows[RouteName(pair.Route)]; route != nil {
		route.Compared--
		if pair.Over {
			route.Failing--
		}
		addCount(&route.Uncompared, reason, 1)
		route.unsample(pair.ID)
	}
	if route := r.Served.Rows[RouteName(pair.Route)]; route != nil && pair.Served {
		route.addCompared(-1, pair.TestServed, pair.Over)
		addCount(&route.Uncompared, reason, 1)
	}
	if d := r.detailOf(pair); d != nil {
		d.MakeUncompared(reason)
		r.putDetail(d)
	}
}

// removeCauses takes a pair's causes from its client and from fields. A cause that other pairs have too may
// keep this pair as its example.
func (c *Client) removeCauses(pair *Stub, fields map[FieldKey]*Field) {
	for i := range c.Causes {
		cc := &c.Causes[i]
		if !pair.hasCause(cc.Cause) {
			continue
		}
		cc.Pairs--
		if f := fields[FieldKey{Place: *cc.Cause}]; f != nil && f.Pairs > 1 {
			f.Pairs--
		} else {
			delete(fields, FieldKey{Place: *cc.Cause})
		}
	}
	c.Causes = slices.DeleteFunc(c.Causes, func(cc ClientCause) bool { return cc.Pairs == 0 })
}

// RefreshWorst finds the client's worst difference again, after pairs were made uncompared.
func (c *Client) RefreshWorst() {
	if !c.Over {
		return
	}
	if c.Failing == 0 && len(c.Causes) == 0 {
		c.Over, c.Delta, c.Worst, c.MoreCauses = false, 0, nil, false
		return
	}
	var worst *Example
	for _, cc := range c.Causes {
		if cc.Example != nil && (worst == nil || cc.Example.compare(worst) < 0) {
			worst = cc.Example
		}
	}
	if worst != nil {
		c.Delta, c.Worst = worst.Delta, worst
	}
}

// unsample keeps a pair that no longer passes from counting in the Baseline.
func (r *Route) unsample(id string) {
	if i := slices.IndexFunc(r.Baseline, func(s SampledPair) bool { return s.ID == id }); i >= 0 {
		r.Baseline[i].Calls = nil
	}
}

// detailOf takes a pair's Detail out of the run, or makes it anew. It returns nil unless the pair's client is
// being explained.
func (r *Run) detailOf(pair *Stub) *Detail {
	if pair.Line == "" {
		return nil
	}
	d := Detail{Urgency: passingDetail, ID: strings.Clone(pair.ID), Line: strings.Clone(pair.Line)}
	if i := slices.IndexFunc(r.Details, func(d Detail) bool { return d.ID == pair.ID }); i >= 0 {
		d = r.Details[i]
		r.Details = slices.Delete(r.Details, i, i+1)
	} else if pair.Over {
		d.Urgency = failingDetail
	}
	return &d
}

func (r *Run) putDetail(d *Detail) { insertBounded(&r.Details, MaxDetails, *d, CompareDetails) }
