package score

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/darkfork/darkfork/parity/internal/delta"
)

const (
	// MaxCauses limits the causes that are kept for one client.
	MaxCauses = delta.MaxFindings
	// MaxExamples is how many of them keep an example.
	MaxExamples = 8

	// listedRoutes is how many of a client's routes are kept in a list, which
	// for the usual few takes far less memory than a map.
	listedRoutes = 32
)

// A Client is the score of one client in one run.
type Client struct {
	Compared, Uncompared, Ignored int
	Revalidated                   int
	Failing                       int   // of Compared
	Successes                     int32 // the compared pairs that make Succeeded true
	Succeeded                     bool  // production answered a compared pair with a 2xx that holds no error
	MayBeServed                   bool  // an uncompared pair is not one that both legs refused
	MoreCauses                    bool  // it has more than MaxCauses

	// From a replay's manifests: whether the replay finished the client, how many pairs it
	// made, and why it skipped any steps. Problem may also name a write that could not be judged.
	Done    bool
	Made    int
	Problem *string

	// These describe the client's worst pair. Worst is nil while every delta is 0.
	Over  bool
	Delta float64
	Worst *Example

	Causes []ClientCause // the first MaxCauses, in the order of comparePlaces

	Accepted []int // the accept rules whose causes it has, sorted

	Excused Excused

	Missed *MissedWrites // nil for most clients

	Routes     []RouteBalance // the first listedRoutes
	MoreRoutes map[string]int // the Lead of each other route
}

// A RouteBalance says whether most of a client's pairs on one route are uncompared.
type RouteBalance struct {
	Route *string // shared among clients; gob makes an empty one nil
	Lead  int     // uncompared pairs minus compared ones
}

var noRoute string

func (b RouteBalance) route() *string { return cmp.Or(b.Route, &noRoute) }

// A ClientCause is a cause that a client has, with the client's largest delta for it.
type ClientCause struct {
	Cause   *Place
	Delta   float64
	Pairs   int32    // that have it
	Example *Example // may be nil, as it is beyond the client's first MaxExamples
	First   int64    // the time of the first pair that has it, in Unix milliseconds
}

// Missing is how many of the pairs that a replay made for the client were not found.
func (c *Client) Missing() int { return max(c.Made-c.Found(), 0) }

// Found counts the client's pairs that are in the lake.
func (c *Client) Found() int { return c.Compared + c.Uncompared + c.Ignored + c.Revalidated }

// MostlyUncomparedRoute returns the first route by name on which most of the client's pairs
// are uncompared.
func (c *Client) MostlyUncomparedRoute() (route string, found bool) {
	for name, lead := range c.Balances() {
		if lead > 0 && (!found || *name < route) {
			route, found = *name, true
		}
	}
	return route, found
}

// Balances yields each of the client's routes, with its Lead.
func (c *Client) Balances() iter.Seq2[*string, int] {
	return func(yield func(*string, int) bool) {
		for _, b := range c.Routes {
			if !yield(b.route(), b.Lead) {
				return
			}
		}
		for route, lead := range c.MoreRoutes {
			if !yield(&route, lead) {
				return
			}
		}
	}
}

// NetCompared returns the client's compared pairs on a route, less its uncompared ones.
func (c *Client) NetCompared(route string) int {
	if i := slices.IndexFunc(c.Routes, func(b RouteBalance) bool { return *b.route() == route }); i >= 0 {
		return -c.Routes[i].Lead
	}
	return -c.MoreRoutes[route]
}

func (c *Client) addBalance(route *string, by int) {
	switch i := slices.IndexFunc(c.Routes, func(b RouteBalance) bool { return *b.route() == *route }); {
	case i >= 0:
		c.Routes[i].Lead += by
	case len(c.Routes) < listedRoutes:
		// Not append: spare capacity in every client would take too much memory.
		c.Routes = slices.Concat(c.Routes, []RouteBalance{{route, by}})
	default:
		addCount(&c.MoreRoutes, *route, by)
	}
}

func (c *Client) add(p *Pair) {
	if p.Missed != nil {
		c.addMissed(*p.Missed)
	}
	switch {
	case p.Ignored:
		c.Ignored++
	case p.Revalidated:
		c.Revalidated++
	case p.Uncompared != "":
		c.Uncompared++
		c.MayBeServed = c.MayBeServed || !strings.HasPrefix(p.Uncompared, "both ")
		c.addBalance(p.Route, 1)
	default:
		c.Compared++
		if p.Over {
			c.Failing++
		}
		c.addBalance(p.Route, -1)
		if p.Succeeded {
			c.Succeeded = true
			c.Successes++
		}
		c.addDifferences(p)
	}
}

func (c *Client) addDifferences(p *Pair) {
	if p.Delta > 0 && (c.Worst == nil || cmp.Or(c.compareToWorst(p.Over, p.Delta, p.Size), strings.Compare(p.ID, c.Worst.ID)) <= 0) {
		c.updateWorst(p.Over, p.Delta, p.Example(Worst))
	}
	c.MoreCauses = c.MoreCauses || p.MoreCauses
	c.addAccepted(p.Accepted)
	for i := range p.Findings {
		if f := &p.Findings[i]; f.Class != delta.Over {
			c.Excused.add(f)
		} else if cc, keepsExample := c.addCause(f.Place, 1, f.Delta, p.Time.UnixMilli()); keepsExample && p.mayReplace(i, cc.Example) {
			cc.updateExample(p.Example(i))
		}
	}
}

// HasExampleOf reports whether one of the client's examples is of a pair.
func (c *Client) HasExampleOf(pair string) bool {
	return c.Worst != nil && c.Worst.ID == pair || slices.ContainsFunc(c.Causes, func(cc ClientCause) bool { return cc.Example != nil && cc.Example.ID == pair })
}

func (c *Client) addAccepted(rules []int) {
	for _, rule := range rules {
		if i, known := slices.BinarySearch(c.Accepted, rule); !known {
			c.Accepted = slices.Insert(c.Accepted, i, rule)
		}
	}
}

// compareToWorst returns a negative number for a pair that is worse than the client's worst.
func (c *Client) compareToWorst(over bool, d, size float64) int {
	switch {
	case over == c.Over:
		return cmp.Or(cmp.Compare(c.Delta, d), delta.CompareSizes(c.Worst.Size, size))
	case over:
		return -1
	}
	return 1
}

func (c *Client) updateWorst(over bool, delta float64, e *Example) {
	if c.Worst == nil || cmp.Or(c.compareToWorst(over, delta, e.Size), strings.Compare(e.ID, c.Worst.ID), e.compare(c.Worst)) < 0 {
		c.Over, c.Delta, c.Worst = over, delta, e
	}
}

func (cc *ClientCause) updateExample(e *Example) {
	if e != nil && (cc.Example == nil || e.compare(cc.Example) < 0) {
		cc.Example = e
	}
}

// addCause records a delta for a cause, and reports whether the cause keeps an example. A
// cause can only move down the sorted list. So one that ends among the first MaxExamples was
// always among them, and has missed no example.
func (c *Client) addCause(cause *Place, pairs int32, delta float64, at int64) (cc *ClientCause, keepsExample bool) {
	byCause := func(a, b ClientCause) int { return comparePlaces(a.Cause, b.Cause) }
	i, known := slices.BinarySearchFunc(c.Causes, ClientCause{Cause: cause}, byCause)
	if !known {
		c.MoreCauses = c.MoreCauses || len(c.Causes) == MaxCauses
		if insertBounded(&c.Causes, MaxCauses, ClientCause{Cause: cause, First: at}, byCause) < 0 {
			return nil, false
		}
		if len(c.Causes) > MaxExamples {
			c.Causes[MaxExamples].Example = nil
		}
	}
	cc = &c.Causes[i]
	cc.Pairs += pairs
	cc.Delta, cc.First = max(cc.Delta, delta), min(cc.First, at)
	return cc, i < MaxExamples
}

// addProblem keeps the first by its text. problem may be nil.
func (c *Client) addProblem(problem *string) {
	if problem != nil && (c.Problem == nil || *problem < *c.Problem) {
		c.Problem = problem
	}
}

func (c *Client) merge(other *Client) {
	c.Compared += other.Compared
	c.Uncompared += other.Uncompared
	c.Ignored += other.Ignored
	c.Revalidated += other.Revalidated
	c.Failing += other.Failing
	c.Done = c.Done || other.Done
	c.Made = max(c.Made, other.Made)
	c.addProblem(other.Problem)
	c.Successes += other.Successes
	c.Succeeded = c.Succeeded || other.Succeeded
	c.MayBeServed = c.MayBeServed || other.MayBeServed
	if other.Worst != nil {
		c.updateWorst(other.Over, other.Delta, other.Worst)
	}
	c.MoreCauses = c.MoreCauses || other.MoreCauses
	c.addAccepted(other.Accepted)
	c.Excused.merge(other.Excused)
	for _, from := range other.Causes {
		if cc, keepsExample := c.addCause(from.Cause, from.Pairs, from.Delta, from.First); keepsExample {
			cc.updateExample(from.Example)
		}
	}
	for _, w := range other.MissedWrites() {
		c.addMissed(w)
	}
	for route, lead := range other.Balances() {
		c.addBalance(route, lead)
	}
}
