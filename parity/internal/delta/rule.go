package delta

import (
	"math/big"
	"slices"
	"strings"
	"time"

	"github.com/darkfork/darkfork/internal/body"
	"github.com/darkfork/darkfork/internal/body/leaf"
	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/parity/internal/expression"
)

// A Rule changes how the values that its Path matches are compared, and everything nested in
// them.
type Rule struct {
	ID   int // names the rule in a Note
	Path payload.Path

	Ignore, Unordered, Numeric, Exact, Optional, Map, AllowAdded bool

	Key       []string
	Tolerance *big.Rat
	Within    *time.Duration
	Equal     *expression.Condition // from CompileEqual
	Move      *Move                 // from NewMove
}

// A scope is the rules in effect at one node of a body. A rule with a deeper path overrides
// one above it, and at the same node a later rule overrides an earlier one.
type scope struct {
	cursors []cursor  // the rules that may still match a node further down
	key     string    // the nearest key
	name    leaf.Name // valid if isNamed: see nameAt

	exact, isNamed bool

	ignore, optional, keyed, unordered, numeric, tolerance, within, equal, allowAdded *Rule

	equalHere, withinHere, mapHere bool // the rule matches this node itself, and is not inherited
}

type cursor struct {
	rule *Rule
	at   payload.Cursor
	// above is where it was one step up. A selector leads from there to an element of a page.
	above payload.Cursor
}

// A step leads from a container to a member, or to an element if index ≥ 0.
type step struct {
	name      string // of a member, or the selector of an element
	index     int
	implicit  bool // the element is in an implicit array, so a path may skip this step
	attribute bool
	repeats   bool // the member is an implicit array

	// prodAt and testAt are set where two children are compared: the index of each, or unmatched.
	prodAt, testAt int32
}

func (s *scope) apply(r *Rule) {
	s.mapHere = s.mapHere || r.Map
	if r.Ignore && s.ignore == nil {
		s.ignore = r
	}
	if r.Optional {
		s.optional = r
	}
	if r.AllowAdded {
		s.allowAdded = r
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
	s.equalHere, s.withinHere, s.mapHere, s.isNamed = false, false, false, false
	if to.index < 0 {
		s.key = to.name
	}
	for _, c := range parent.cursors {
		c = c.follow(to)
		if c.at|c.above == 0 {
			continue
		}
		if c.rule.Path.At(c.at) {
			s.apply(c.rule)
		}
		cursors = append(cursors, c)
	}
	s.cursors = cursors
}

// follow advances c by a step. An attribute also matches its name without the @, as it does in
// the redactor's paths.
func (c cursor) follow(to step) cursor {
	p, next := c.rule.Path, cursor{rule: c.rule}
	switch {
	case to.implicit && to.name != "":
		next.at = c.at | p.Index(c.at, to.index) | p.Key(c.above, to.name)
	case to.implicit:
		next.at = c.at | p.Index(c.at, to.index)
	case to.index >= 0:
		next.at = p.Index(c.at, to.index)
	case to.attribute:
		next.at = p.Key(c.at, to.name) | p.Key(c.at, to.name[len(body.AttributePrefix):])
	case to.repeats:
		next.at, next.above = p.Key(c.at, to.name), c.at
	default:
		next.at = p.Key(c.at, to.name)
	}
	return next
}

// Matches reports whether the rule's path matches a node of the body. For a rule with a key,
// that node must also contain the key's fields.
func (r *Rule) Matches(format Format, root *Node) bool {
	mentions := func(text, name string) bool { return strings.Contains(text, name) || strings.Contains(text, `\`) }
	name := r.Path.LastName()
	if format == (Page{}) {
		name = "" // a selector is not in the text
	}
	var search func(n *Node, c cursor) bool
	search = func(n *Node, c cursor) bool {
		if r.Path.At(c.at) {
			return n.Type != Absent && !slices.ContainsFunc(r.Key, func(field string) bool { return !mentions(n.Raw, field+`"`) })
		}
		if c.at|c.above == 0 || format == nil || !n.container() || !mentions(n.Raw, name) {
			return false
		}
		children := format.Children(nil, n)
		for i := range children {
			if search(&children[i], c.follow(stepTo(n, children, i))) {
				return true
			}
		}
		return false
	}
	return search(root, cursor{rule: r, at: payload.Root})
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
