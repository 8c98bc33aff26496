package delta

import (
	"math/big"
	"slices"
	"strings"
	"time"

	"github.com/expr-lang/expr/vm"

	"github.com/darkfork/darkfork/internal/payload"
)

// A Rule changes how the values that its Path matches are compared, and everything nested in
// them.
type Rule struct {
	ID   int // names the rule in a Note
	Path payload.Path

	Ignore, Unordered, Numeric, Exact, Optional, Map bool

	Key       []string
	Tolerance *big.Rat
	Within    *time.Duration
	Equal     *vm.Program // from CompileEqual
}

// A Note says that a rule could not be applied properly to a pair. A score holds Notes, so
// the field names must not change: see package score.
type Note struct {
	Rule    int
	Trouble Trouble
}

// A Trouble is the reason for a Note.
type Trouble uint8

// The reasons for a Note.
const (
	SawToken   Trouble = iota // the rule needed a value that redaction had replaced
	ExprFailed                // its expression failed on a value
	GaveUp                    // it reached its limits before it found the best match for an array
)

// A scope is the rules in effect at one node of a body. A rule with a deeper path overrides
// one above it, and at the same node a later rule overrides an earlier one.
type scope struct {
	cursors []cursor // the rules that may still match a node further down
	key     string   // the nearest key

	exact bool

	ignore, optional, keyed, unordered, numeric, tolerance, within, equal *Rule

	equalHere, withinHere, mapHere bool // the rule matches this node itself, and is not inherited
}

type cursor struct {
	rule *Rule
	at   payload.Cursor
}

// A step leads from a container to a member, or to an element if index ≥ 0.
type step struct {
	name      string
	index     int
	implicit  bool // the element is in an implicit array, so a path may skip this step
	attribute bool
	generic   bool // its name says nothing about its value
}

func (s *scope) apply(r *Rule) {
	s.mapHere = s.mapHere || r.Map
	if r.Ignore && s.ignore == nil {
		s.ignore = r
	}
	if r.Optional {
		s.optional = r
	}
	if r.Exact {
		s.exact, s.tolerance, s.within, s.equal = true, nil, nil, nil
	}
	if r.Unordered {
		s.unordered = r
	}
	if r.Key != nil {
		s.keyed = r
	}
	if r.Numeric {
		s.numeric = r
	}
	if r.Tolerance != nil {
		s.tolerance = r
	}
	if r.Within != nil {
		s.within, s.withinHere = r, true
	}
	if r.Equal != nil {
		s.equal, s.equalHere = r, true
	}
}

// descend sets s to the scope one step below parent, reusing the memory of s.
func (s *scope) descend(parent *scope, to step) {
	cursors := s.cursors[:0]
	*s = *parent
	s.equalHere, s.withinHere, s.mapHere = false, false, false
	if to.index < 0 && !to.generic {
		s.key = to.name
	}
	for _, c := range parent.cursors {
		c.at = to.follow(c.rule.Path, c.at)
		if c.at == 0 {
			continue
		}
		if c.rule.Path.At(c.at) {
			s.apply(c.rule)
		}
		cursors = append(cursors, c)
	}
	s.cursors = cursors
}

// follow advances a cursor by the step. An attribute also matches its name without the @, as
// it does in the redactor's paths.
func (to step) follow(p payload.Path, at payload.Cursor) payload.Cursor {
	switch {
	case to.implicit:
		return at | p.Index(at, to.index)
	case to.index >= 0:
		return p.Index(at, to.index)
	case to.attribute:
		return p.Key(at, to.name) | p.Key(at, to.name[len(attributePrefix):])
	}
	return p.Key(at, to.name)
}

// Matches reports whether the rule's path matches a node of the body. For a rule with a key,
// that node must also contain the key's fields.
func (r *Rule) Matches(format Format, body *Node) bool {
	mentions := func(text, name string) bool { return strings.Contains(text, name) || strings.Contains(text, `\`) }
	var search func(n *Node, at payload.Cursor) bool
	search = func(n *Node, at payload.Cursor) bool {
		if r.Path.At(at) {
			return n.Type != Absent && !slices.ContainsFunc(r.Key, func(field string) bool { return !mentions(n.Raw, field+`"`) })
		}
		if at == 0 || format == nil || !n.container() || !mentions(n.Raw, r.Path.LastName()) {
			return false
		}
		children := format.Children(nil, n)
		for i := range children {
			if search(&children[i], stepTo(n, children, i).follow(r.Path, at)) {
				return true
			}
		}
		return false
	}
	return search(body, payload.Root)
}

// mayRejectEqual reports whether identical values could still count as different here or
// below, as they do under a rule such as test == prod * 100.
func (s *scope) mayRejectEqual() bool {
	for _, c := range s.cursors {
		if c.rule.Equal != nil {
			return true
		}
	}
	return s.equal != nil
}
