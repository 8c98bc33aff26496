package trait

import (
	"cmp"
	"math"
	"slices"
	"strings"
)

const (
	// At least minShare of the failing clients have a trait. That share is minLead above the passing
	// clients', and minLeadOverAll above that of all clients without the cause.
	minShare       = 0.5
	minLead        = 0.4
	minLeadOverAll = 0.2

	maxSet = 3
)

// A Label says what a row's client is to one cause.
type Label uint8

// The labels. A client has at most one row that is not Unused.
const (
	Unused  Label = iota
	Failing       // it has the cause
	Passing
	Other // it fails, but not for this cause
)

// A Contrast is a question to a Table: what tells these rows from those?
type Contrast struct {
	Labels []Label
	Pairs  []int   // for each row, how many pairs of its client could have had the cause
	Weight float64 // the share of the failing clients that have a row, over that share of the rest
	Alpha  float64 // the chance of finding any trait where there is none
}

// A Test is a kind of Trait. The plainest come first.
type Test uint8

// The tests.
const (
	Is Test = iota
	Present
	Absent
	OneOf
	Longer
	Shorter
	Over
	Under
	IsNot
)

// A Value is null, or else a text. That of an empty string, list or object is empty.
type Value struct {
	Text string
	Null bool
}

// A Trait is a test of one field that most of the failing clients meet.
type Trait struct {
	Field  string
	Test   Test
	Values []Value // for Is, OneOf and IsNot
	Rarest int     // how many clients have the rarest of Values
	Bound  float64 // for Over, Under, Longer and Shorter

	Failing, FailingSeen int
	Passing, PassingSeen int
	Partial              bool // some clients' pairs were not read in full
}

// Lead is the share of the failing clients that have t, less that of the passing ones.
func (t *Trait) Lead() float64 {
	return float64(t.Failing)/float64(t.FailingSeen) - float64(t.Passing)/float64(t.PassingSeen)
}

// counts are numbers of rows, by their Label.
type counts [Other + 1]int

func (n counts) minus(other counts) counts {
	return counts{0, n[Failing] - other[Failing], n[Passing] - other[Passing], n[Other] - other[Other]}
}

// A candidate is a trait that has yet to be tested.
type candidate struct {
	test   Test
	values []*holders
	bound  float64
	beyond []point // the rows that are beyond the bound
	n      counts
	among  float64 // how many like it the field could have given
}

// A search is the state of one Find.
type search struct {
	*Contrast
	all        counts
	byPairs    []float64 // each row's chance of failing by its pairs alone; nil until it is needed
	candidates []candidate
}

// Find returns the best trait of each field that has one. Alpha is divided equally among the fields. Half
// of a field's part is for Is and half for its other kinds of test, and a kind's is divided among all that it could have chosen.
func (t *Table) Find(c *Contrast) []Trait {
	s := &search{Contrast: c}
	for _, label := range c.Labels {
		s.all[label]++
	}
	if s.all[Failing] < 2 || s.all[Passing] == 0 {
		return nil
	}
	incomplete := s.hasAny(t.incomplete)
	var found []Trait
	for _, f := range t.fields {
		kinds := s.propose(f, incomplete)
		for i := range s.candidates {
			if s.candidates[i].test != Is {
				s.candidates[i].among *= float64(kinds)
			}
		}
		limit := math.Log(c.Alpha / float64(2*len(t.fields)))
		if best := s.best(f, limit); best != nil {
			found = append(found, Trait{
				Field: f.name, Test: best.test, Values: valuesOf(best.values), Rarest: s.rarest(best.values), Bound: best.bound,
				Partial: incomplete && (f.repeated || len(f.rows) < t.rows || strings.Contains(f.name, "[*]")) || best.test == Is && s.hasAny(f.more),
				Failing: best.n[Failing], FailingSeen: s.all[Failing], Passing: best.n[Passing], PassingSeen: s.all[Passing],
			})
		}
	}
	return found
}

func (s *search) count(rows []int32) (n counts) {
	for _, row := range rows {
		n[s.Labels[row]]++
	}
	return n.minus(counts{})
}

func (s *search) hasAny(rows []int32) bool { return s.count(rows) != counts{} }

func (s *search) lead(n counts) float64 {
	return float64(n[Failing])/float64(s.all[Failing]) - float64(n[Passing])/float64(s.all[Passing])
}

// add keeps a candidate whose effect is worth reading.
func (s *search) add(c candidate) {
	share := float64(c.n[Failing]) / float64(s.all[Failing])
	if share >= minShare && s.lead(c.n) >= minLead &&
		share-float64(c.n[Passing]+c.n[Other])/float64(s.all[Passing]+s.all[Other]) >= minLeadOverAll {
		s.candidates = append(s.candidates, c)
	}
}

// propose sets the candidates of a field, and returns how many kinds of test it tried besides Is.
func (s *search) propose(f *field, incomplete bool) (kinds int) {
	s.candidates = s.candidates[:0]
	present := s.all.minus(counts{})
	if len(f.rows) < len(s.Labels) {
		kinds++
		present = s.count(f.rows)
		s.add(candidate{test: Present, n: present, among: 2})
		if !incomplete {
			s.add(candidate{test: Absent, n: s.all.minus(present), among: 2})
		}
	}
	if len(f.values) > 0 {
		kinds += s.proposeValues(f, present)
	}
	if f.numbers.varies() {
		kinds++
		s.proposeBound(Over, f.numbers.highs)
		s.proposeBound(Under, f.numbers.lows)
	}
	if f.lengths.varies() {
		kinds++
		s.proposeBound(Longer, f.lengths.highs)
		s.proposeBound(Shorter, f.lengths.lows)
	}
	return kinds
}

func (s *search) proposeValues(f *field, present counts) (kinds int) {
	m := float64(len(f.values))
	var members []candidate
	for i, h := range f.values {
		n := s.count(h.rows)
		s.add(candidate{test: Is, values: f.values[i : i+1], n: n, among: m})
		if f.repeated {
			continue
		}
		s.add(candidate{test: IsNot, values: f.values[i : i+1], n: present.minus(n), among: m})
		if n[Failing] > 1 && s.lead(n) > 0 && h.text != "" {
			members = append(members, candidate{values: f.values[i : i+1], n: n})
		}
	}
	if f.repeated {
		return 0
	}
	slices.SortStableFunc(members, func(a, b candidate) int { return cmp.Compare(s.lead(b.n), s.lead(a.n)) })
	set := candidate{test: OneOf, among: maxSet - 1}
	for i, member := range members[:min(len(members), maxSet)] {
		set.values = slices.Concat(set.values, member.values)
		set.among *= (m - float64(i)) / float64(i+1)
		for label, n := range member.n {
			set.n[label] += n
		}
		if i > 0 {
			s.add(set)
		}
	}
	return 2
}

// proposeBound adds the cut of the sorted points that has the greatest lead.
func (s *search) proposeBound(test Test, points []point) {
	best, bestLead := candidate{test: test}, 0.0
	var n counts
	var last int // the last point that is used
	var inside, outside float64
	for i, p := range points {
		label := s.Labels[p.row]
		if label == Unused {
			continue
		}
		if n != (counts{}) && p.x != points[last].x {
			best.among += 2 // for each direction
			if lead := s.lead(n); lead > bestLead {
				best.n, best.beyond, bestLead, inside, outside = n, points[:i], lead, points[last].x, p.x
			}
		}
		n[label]++
		last = i
	}
	if bestLead >= minLead {
		best.bound = roundest(outside, inside)
		s.add(best)
	}
}

// roundest returns the number with the fewest digits from outside, which it may be, to inside, which it may not.
func roundest(outside, inside float64) float64 {
	if outside > inside {
		return 0 - roundest(-outside, -inside) // and not -0
	}
	if outside <= 0 && inside > 0 {
		return 0
	}
	first := int(math.Ceil(math.Log10(max(-outside, inside))))
	for exponent := first; exponent > first-15; exponent-- {
		for _, step := range []float64{10, 5} {
			x := math.Ceil(outside/(step*math.Pow10(exponent))) * step
			if exponent < 0 { // a negative power of ten is not exact
				x /= math.Pow10(-exponent)
			} else {
				x *= math.Pow10(exponent)
			}
			if x >= outside && x < inside {
				return x
			}
		}
	}
	return outside
}

// best returns the candidate with the least corrected chance, if the log of that is under limit. Of those
// with equal counts it takes the plainest.
func (s *search) best(f *field, limit float64) (best *candidate) {
	slices.SortStableFunc(s.candidates, func(a, b candidate) int { return cmp.Compare(a.test, b.test) })
	least := limit
	for i := range s.candidates {
		c := &s.candidates[i]
		if best != nil && c.n[Failing] == best.n[Failing] && c.n[Passing] == best.n[Passing] {
			continue
		}
		chance := logTail(c.n[Failing], c.n[Failing]+c.n[Passing], s.all[Failing], s.all[Failing]+s.all[Passing], 1) + math.Log(c.among)
		if chance < least && s.logChanceAmongAll(f, c)+math.Log(c.among) < limit {
			best, least = c, chance
		}
	}
	return best
}

// logChanceAmongAll tests a candidate against all clients without the cause, since the passing ones lack the
// traits of other causes too. It allows for clients that fail more often because they have more pairs.
func (s *search) logChanceAmongAll(f *field, c *candidate) float64 {
	if s.byPairs == nil {
		s.byPairs = s.chances()
	}
	odds := s.oddsByPairs(s.holders(f, c), s.byPairs)
	return logTail(c.n[Failing], c.n[Failing]+c.n[Passing]+c.n[Other], s.all[Failing], s.all[Failing]+s.all[Passing]+s.all[Other], odds)
}

// holders says for each row whether it meets a candidate.
func (s *search) holders(f *field, c *candidate) []bool {
	has := slices.Repeat([]bool{c.test == Absent}, len(s.Labels))
	if c.test == Present || c.test == Absent || c.test == IsNot {
		for _, row := range f.rows {
			has[row] = c.test != Absent
		}
	}
	for _, h := range c.values {
		for _, row := range h.rows {
			has[row] = c.test != IsNot
		}
	}
	for _, p := range c.beyond {
		has[p.row] = true
	}
	return has
}

func (s *search) rarest(values []*holders) int {
	least := len(s.Labels)
	for _, h := range values {
		n := s.count(h.rows)
		least = min(least, n[Failing]+n[Passing]+n[Other])
	}
	return least
}

func valuesOf(all []*holders) (values []Value) {
	for _, h := range all {
		v := Value{h.text, h.tag == nullTag}
		if h.tag == hashedTag {
			v.Text = v.Text[:len(v.Text)-8]
		}
		values = append(values, v)
	}
	slices.SortFunc(values, func(a, b Value) int { return cmp.Compare(a.Text, b.Text) })
	return values
}
