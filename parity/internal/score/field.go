package score

import (
	"cmp"
	"slices"
	"strings"

	"github.com/darkfork/darkfork/parity/internal/delta"
	"github.com/darkfork/darkfork/redact"
)

// A Place identifies a difference by its route, path and kind. It is immutable, so clients
// share it. A Place with a folded path identifies a cause.
type Place struct {
	Route, Path, Kind string
	Statuses          string // the two outcomes of a difference of kind status, as in "200 → 500"
}

// comparePlaces puts short paths first, since those are the ones to keep.
func comparePlaces(a, b *Place) int {
	if a == b {
		return 0
	}
	return cmp.Or(len(a.Path)-len(b.Path), strings.Compare(a.Route, b.Route), strings.Compare(a.Path, b.Path), strings.Compare(a.Kind, b.Kind),
		strings.Compare(a.Statuses, b.Statuses))
}

// An Example is one difference of one pair.
type Example struct {
	ID    string // of the pair
	Delta float64
	Size  float64 // as in delta.Finding
	Place *Place  // not folded
	Values
	TestPath string // as in delta.Finding
	Control  string // the control leg's value, as JSON, if that excuses the difference
	Readable string // the entry of redact.readable that would show its hidden values, if any
	Exact    delta.Exactness
	Emptied  bool
	Others   int32  // the other differences that the pair has at its folded path
	Calls    *Calls // nil unless the pair's calls were compared
}

// Values are JSON, or empty for a side that has none.
type Values struct {
	Prod, Test string
	Clipped    bool
	How        redact.How // set if both are hidden, and the record says how they differ
}

// compare orders examples worst first. A pair that a replay made again has the
// same id, and may have other values.
func (e *Example) compare(other *Example) int {
	return cmp.Or(cmp.Compare(other.Delta, e.Delta), delta.CompareSizes(other.Size, e.Size), strings.Compare(e.ID, other.ID),
		strings.Compare(e.Test, other.Test), strings.Compare(e.Prod, other.Prod), comparePlaces(e.Place, other.Place),
		strings.Compare(e.TestPath, other.TestPath), strings.Compare(e.Control, other.Control), cmp.Compare(other.Others, e.Others))
}

// Calls lists the differences between the calls of one pair's two legs. It is immutable.
type Calls struct {
	Differences []CallDifference
	Cut         int // counts the further ones
	Records     int // how many calls the pair had when they were compared
}

// A CallDifference is one difference between production's calls and the test path's.
type CallDifference struct {
	CallPlace
	Values
	Noise bool // it looks like a request id or a clock
}

// A CallPlace identifies a call difference across pairs.
type CallPlace struct {
	Service, Route, Part, Path, Kind string
}

// A Finding is the part of a delta.Finding that a Score needs.
type Finding struct {
	Class delta.Class
	Rule  int
	Place *Place // folded
	Delta float64
	Size  float64
	Lean  int // of a quantity within the threshold: -1 if the test path's is smaller, and 1 if larger

	// These are set only if suggestions are asked for.
	Pattern delta.Pattern
	Gap     float64
	Keys    []string
	Steady  bool // the pair has a control leg, which did not differ here
}

// A FieldKey is the key of a Table of fields. Rule matters only for hidden findings.
type FieldKey struct {
	Place
	Rule int
}

// Compare orders the keys of a Table.
func (k FieldKey) Compare(other FieldKey) int {
	return cmp.Or(comparePlaces(&k.Place, &other.Place), k.Rule-other.Rule)
}

// A Field aggregates the findings of one class at one place.
type Field struct {
	Pairs   int
	Example *Example // the worst
	Client  string   // the client of Example
	Lean    int      // the sum of the findings' Lean

	Looks  [delta.NumPatterns]PatternCount // by pattern
	Keys   []string                        // the key fields that every finding has, sorted
	Steady int                             // the pairs with a control leg that did not differ here
}

// A PatternCount counts the findings with one pattern, and keeps their largest gap.
type PatternCount struct {
	Pairs int
	Gap   float64
}

func (f *Field) add(p *Pair, i int) {
	found := &p.Findings[i]
	one := Field{Pairs: 1, Keys: found.Keys, Lean: found.Lean}
	one.Looks[found.Pattern] = PatternCount{1, found.Gap}
	if found.Steady {
		one.Steady = 1
	}
	if p.mayReplace(i, f.Example) {
		one.Example, one.Client = p.Example(i), strings.Clone(p.Client)
	}
	f.merge(&one)
}

func (f *Field) merge(other *Field) {
	if f.Pairs == 0 {
		f.Keys = other.Keys
	} else {
		f.Keys = slices.DeleteFunc(f.Keys, func(key string) bool { return !slices.Contains(other.Keys, key) })
	}
	f.Pairs += other.Pairs
	f.Steady += other.Steady
	f.Lean += other.Lean
	for pattern, l := range other.Looks {
		f.Looks[pattern] = PatternCount{f.Looks[pattern].Pairs + l.Pairs, max(f.Looks[pattern].Gap, l.Gap)}
	}
	if other.Example != nil && (f.Example == nil || other.Example.compare(f.Example) < 0) {
		f.Example, f.Client = other.Example, other.Client
	}
}

// A RuleUse records the effect of one rule in a run.
type RuleUse struct {
	Matched bool
	Pairs   int // the pairs in which it hid a difference, or that it excluded
}

func (u *RuleUse) merge(other *RuleUse) {
	u.Matched = u.Matched || other.Matched
	u.Pairs += other.Pairs
}
