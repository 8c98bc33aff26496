package delta

import (
	"math/big"
	"time"

	"github.com/expr-lang/expr/vm"

	"github.com/darkfork/darkfork/internal/payload"
)

// A Rule changes how the place that its Path names, and all below, is compared.
type Rule struct {
	ID   int // names the rule in a Note
	Path payload.Path

	Ignore, Unordered, Numeric, Exact, Optional bool

	Key       []string
	Tolerance *big.Rat
	Within    *time.Duration
	Equal     *vm.Program // from CompileEqual
}

// A Note says that a rule could not do its work on a pair.
type Note struct {
	Rule    int
	Trouble Trouble
}

// A Trouble is what kept a rule from its work.
type Trouble uint8

// The troubles that a rule can meet.
const (
	MetToken Trouble = iota // it needed a value that redaction had replaced
	Errored                 // its expression failed on a value
	GaveUp                  // it found no best match for an array within its bounds
)

// A scope is what holds at one place of a body. A rule that names a deeper place
// overrides one above it, and at one place a later rule overrides an earlier one.
type scope struct {
	cursors []cursor // the rules that may still name a place further down
	key     string   // the nearest key

	ignore, exact, optional bool

	keyed, unordered, numeric, tolerance, within, equal *Rule

	equalHere, withinHere bool // the rule names this very place, and not one above it
}

type cursor struct {
	rule *Rule
	at   payload.Cursor
}

// A step leads from a container to a member, or to an element if index ≥ 0.
type step struct {
	name  string
	index int
}

func (s *scope) apply(r *Rule) {
	s.ignore = s.ignore || r.Ignore
	s.optional = s.optional || r.Optional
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
	s.equalHere, s.withinHere = false, false
	if to.index < 0 {
		s.key = to.name
	}
	for _, c := range parent.cursors {
		if to.index < 0 {
			c.at = c.rule.Path.Key(c.at, to.name)
		} else {
			c.at = c.rule.Path.Index(c.at, to.index)
		}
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

// mayRejectEqual reports whether values that are spelled alike could still
// differ here or below, as they do under a rule such as test == prod * 100.
func (s *scope) mayRejectEqual() bool {
	for _, c := range s.cursors {
		if c.rule.Equal != nil {
			return true
		}
	}
	return s.equal != nil
}
