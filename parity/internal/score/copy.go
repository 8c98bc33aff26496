package score

import (
	"maps"
	"slices"

	"github.com/darkfork/darkfork/capture/lake"
)

// A score that goes on growing must not be amended itself. The copies here share all that amending leaves alone.

// WithDamage returns a copy of s that also has the given damage.
func (s *Score) WithDamage(damage []lake.Damage) *Score {
	c := *s
	c.Files = maps.Clone(s.Files)
	for _, d := range damage {
		if f := c.Files[d.File]; f != nil && f == s.Files[d.File] {
			c.Files[d.File] = new(*f)
		}
		c.AddFile(d.File, nil, []lake.Damage{d})
	}
	return &c
}

// DamagedFiles returns a copy of those of s.Files that have damage.
func (s *Score) DamagedFiles() map[string]*File {
	damaged := maps.Clone(s.Files)
	maps.DeleteFunc(damaged, func(_ string, f *File) bool { return f.Unreadable == 0 })
	return copyRows(damaged, func(f *File) { f.Runs = maps.Clone(f.Runs) })
}

// Amendable returns a copy of r on which the methods of amend.go may be used.
func (r *Run) Amendable() *Run {
	c := *r
	c.Uncompared = maps.Clone(r.Uncompared)
	c.Rules = copyRows(r.Rules, func(*RuleUse) {})
	c.Clients = copyRows(r.Clients, func(c *Client) {
		c.Causes, c.Accepted, c.Routes, c.MoreRoutes = slices.Clone(c.Causes), slices.Clone(c.Accepted), slices.Clone(c.Routes), maps.Clone(c.MoreRoutes)
	})
	c.Routes.Rows = copyRows(r.Routes.Rows, func(r *Route) {
		r.Uncompared, r.Test, r.Baseline = maps.Clone(r.Uncompared), maps.Clone(r.Test), slices.Clone(r.Baseline)
	})
	c.Served.Rows = copyRows(r.Served.Rows, func(r *ServedRoute) { r.Uncompared, r.Test = maps.Clone(r.Uncompared), maps.Clone(r.Test) })
	for class := range c.Fields {
		c.Fields[class].Rows = copyRows(r.Fields[class].Rows, func(f *Field) { f.Keys = slices.Clone(f.Keys) })
	}
	c.Hints.Rows = copyRows(r.Hints.Rows, func(*Support) {})
	c.Details = slices.Clone(r.Details)
	return &c
}

// copyRows copies a map and its values. detach copies what a value must not share.
func copyRows[K comparable, V any](rows map[K]*V, detach func(*V)) map[K]*V {
	copied := maps.Clone(rows)
	for key, row := range copied {
		row = new(*row)
		detach(row)
		copied[key] = row
	}
	return copied
}
