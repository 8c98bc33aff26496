package score

import (
	"cmp"
	"iter"
	"slices"
	"strings"
)

const (
	// MaxCauses bounds the causes that are kept of one client.
	MaxCauses = 64

	// listedRoutes is how many of a client's routes are kept in a list, which
	// for the usual few takes far less memory than a map.
	listedRoutes = 32
)

// A Client is the score of one client in one run.
type Client struct {
	Compared, Uncompared, Ignored int
	Succeeded                     bool // production answered a compared pair with a 2xx
	MoreCauses                    bool // there were more than are kept

	// What a replay's manifests say: that it has done with the client, how many
	// pairs it made, and why it left out any steps.
	Done    bool
	Made    int
	Problem *string

	Worst  *Example // nil while every delta is 0
	Causes []*Cause // of its failing pairs: sorted, and the first MaxCauses of them

	Routes     []Balance
	MoreRoutes map[string]int
}

// A Balance is a route's uncompared pairs less its compared ones.
type Balance struct {
	Route *string // shared among clients
	Lead  int
}

// A Distance is a pair's delta, with what it takes to rank it among others.
type Distance struct {
	Delta float64
	Over  bool // decided exactly, where Delta is rounded
	ID    string
}

func (d Distance) worseThan(e *Example) bool {
	switch {
	case e == nil:
		return d.Over || d.Delta > 0
	case d.Over != e.Over:
		return d.Over
	case d.Delta != e.Delta:
		return d.Delta > e.Delta
	}
	return d.ID < e.ID
}

// An Example is the worst difference of a pair.
type Example struct {
	Distance
	Place      *Cause // with its indexes
	Prod, Test string // JSON, or empty for a side that has no value
	Clipped    bool
}

// A Cause is a kind of difference at a place. It is never changed, so clients share it.
type Cause struct {
	Route, Path, Kind string
}

// compareCauses puts short paths first, since those are the causes to keep.
func compareCauses(a, b *Cause) int {
	if a == b {
		return 0
	}
	return cmp.Or(len(a.Path)-len(b.Path), strings.Compare(a.Route, b.Route), strings.Compare(a.Path, b.Path), strings.Compare(a.Kind, b.Kind))
}

// Fails reports whether some pair of the client's is over the threshold.
func (c *Client) Fails() bool { return c.Worst != nil && c.Worst.Over }

// Missing is how many of the pairs that a replay made for the client were not found.
func (c *Client) Missing() int { return max(c.Made-c.Compared-c.Uncompared-c.Ignored, 0) }

// UnprovenRoute returns the first route by name on which most of the client's
// pairs are uncompared.
func (c *Client) UnprovenRoute() (route string, found bool) {
	for name, lead := range c.balances() {
		if lead > 0 && (!found || *name < route) {
			route, found = *name, true
		}
	}
	return route, found
}

func (c *Client) balances() iter.Seq2[*string, int] {
	return func(yield func(*string, int) bool) {
		for _, b := range c.Routes {
			if !yield(b.Route, b.Lead) {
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

func (c *Client) tilt(route *string, by int) {
	switch i := slices.IndexFunc(c.Routes, func(b Balance) bool { return *b.Route == *route }); {
	case i >= 0:
		c.Routes[i].Lead += by
	case len(c.Routes) < listedRoutes:
		// Spare capacity, times the number of clients, is too much memory.
		c.Routes = slices.Concat(c.Routes, []Balance{{route, by}})
	default:
		increase(&c.MoreRoutes, *route, by)
	}
}

func (c *Client) addCompared(p *Pair) {
	c.Compared++
	c.tilt(p.Route, -1)
	c.Succeeded = c.Succeeded || p.Succeeded
	c.addDifference(p)
}

func (c *Client) addDifference(p *Pair) {
	if p.Distance.worseThan(c.Worst) {
		c.Worst = p.Example()
		c.Worst.Distance = Distance{p.Distance.Delta, p.Distance.Over, strings.Clone(p.Distance.ID)}
	}
	c.addCauses(p.Causes, p.MoreCauses)
}

func (c *Client) addCauses(causes []*Cause, more bool) {
	c.MoreCauses = c.MoreCauses || more
	for _, cause := range causes {
		i, known := slices.BinarySearchFunc(c.Causes, cause, compareCauses)
		if known {
			continue
		}
		if len(c.Causes) == MaxCauses {
			if c.MoreCauses = true; i == MaxCauses {
				continue
			}
			c.Causes = c.Causes[:MaxCauses-1]
		}
		c.Causes = slices.Insert(c.Causes, i, cause)
	}
}

func (c *Client) merge(other *Client) {
	c.Compared += other.Compared
	c.Uncompared += other.Uncompared
	c.Ignored += other.Ignored
	c.Done, c.Made = c.Done || other.Done, max(c.Made, other.Made)
	if other.Problem != nil && (c.Problem == nil || *other.Problem < *c.Problem) {
		c.Problem = other.Problem
	}
	c.Succeeded = c.Succeeded || other.Succeeded
	if other.Worst != nil && other.Worst.worseThan(c.Worst) {
		c.Worst = other.Worst
	}
	c.addCauses(other.Causes, other.MoreCauses)
	for route, lead := range other.balances() {
		c.tilt(route, lead)
	}
}
