// Package score accumulates the results of pairs, by run and by client.
//
// A Score is plain data, and holds no bodies except those of a client that is being
// explained. Records may be divided among Scores in any way, and the Scores merged in any
// order: the counts, worst pairs and causes come out the same. That is because every field
// is a sum, a maximum under a total order, or the smallest few of a set.
//
// In a dark canary, a proxy sends its Score to the orchestrator with encoding/gob, and the
// two may be different builds. gob matches fields by name, and leaves an unmatched one at
// zero. So do not rename an exported field of any type that a Score contains.
package score

import (
	"strings"
	"time"

	"github.com/darkfork/darkfork/parity/internal/delta"
)

// A Score is the accumulated result of the records added so far. The zero Score is empty. It
// clones the strings that it is given, except where a field says otherwise.
type Score struct {
	Runs       map[RunID]*Run
	Files      map[string]*File
	Processes  map[string]*Process
	Unsigned   []Tally        // the tallies that have no process name
	Outside    map[string]int // pairs outside the time window, by the name of their run
	CallCensus Census         // of all calls, which need not name their run; empty unless suggestions are asked for
	Tapped     Taps           // not Taps, which is a field of another type in earlier builds
	Samples    Samples        // empty in a dark canary
	StubsLost  string         // the error that kept the stubs of pairs from being stored, if any
	CallsLost  string         // the error that kept the calls from being stored, if any
}

// A RunID tells runs apart. A live and a replayed run may share a name.
type RunID struct {
	Name, Source string
}

// A Run is the score of one run's pairs.
type Run struct {
	First, Last time.Time // of its pairs
	Clients     map[string]*Client
	Uncompared  map[string]int     // pairs, by reason
	Keys        map[string]int     // pairs, by the fingerprint of their redaction key
	Notes       map[delta.Note]int // pairs
	Plans       map[string]*Plan   // by name; none unless the run has manifests
	Compared    int
	Ignored     int
	Revalidated int
	Duplicate   int
	SameAsProd  bool // some pair's test leg led to production

	MissedWrites int // pairs, also on ignored routes

	Playback *Playback // set only once all scores are merged

	Unforked      Unforked              // from its tallies
	IgnoredRoutes Table[RouteName, int] // pairs

	Routes  Table[RouteName, Route]
	Served  Table[RouteName, ServedRoute]
	Fields  [delta.NumClasses]Table[FieldKey, Field]
	Hints   Table[Hint, Support]
	Census  Census // empty unless suggestions are asked for
	Mints   Mints  // likewise
	Rules   map[int]*RuleUse
	Headers map[string]int // pairs, by the compared headers that they have
	Details []Detail
}

// getOrCreate returns the value at key, and adds a zero value if there is none. A new key is
// passed through clone first.
func getOrCreate[K comparable, V any](m *map[K]*V, key K, clone func(K) K) *V {
	v := (*m)[key]
	if v == nil {
		if *m == nil {
			*m = map[K]*V{}
		}
		v = new(V)
		(*m)[clone(key)] = v
	}
	return v
}

func identity[K any](key K) K { return key }

// mergeMaps moves the entries of from into m, and calls merge for the keys that both have.
func mergeMaps[K comparable, V any](m *map[K]*V, from map[K]*V, merge func(into, from *V)) {
	if *m == nil {
		*m = from
		return
	}
	for key, v := range from {
		if into := (*m)[key]; into != nil {
			merge(into, v)
		} else {
			(*m)[key] = v
		}
	}
}

func addCount[K comparable](m *map[K]int, key K, n int) {
	if *m == nil {
		*m = map[K]int{}
	}
	(*m)[key] += n
}

func addCounts[K comparable](m *map[K]int, by map[K]int) {
	for key, n := range by {
		addCount(m, key, n)
	}
}

func (s *Score) run(id RunID) *Run {
	return getOrCreate(&s.Runs, id, func(id RunID) RunID { return RunID{strings.Clone(id.Name), strings.Clone(id.Source)} })
}

// AddToClient adds a pair to its client's score.
func (s *Score) AddToClient(p *Pair) {
	getOrCreate(&s.run(p.Run).Clients, p.Client, strings.Clone).add(p)
}

// AddToRun adds a pair to the run's totals, routes and fields. AddToClient must be called
// for it too, on this Score or another.
func (s *Score) AddToRun(p *Pair) {
	r := s.run(p.Run)
	r.extendTimes(p.Time, p.Time)
	r.SameAsProd = r.SameAsProd || p.SameAsProd
	if p.Missed != nil {
		r.MissedWrites++
	}
	if p.Key != "" {
		addCount(&r.Keys, strings.Clone(p.Key), 1)
	}
	for _, n := range p.Notes {
		addCount(&r.Notes, n, 1)
	}
	for _, name := range p.Headers {
		addCount(&r.Headers, name, 1)
	}
	s.AddMatched(p)
	r.addRuleUses(p)
	switch {
	case p.Ignored:
		r.Ignored++
		r.addIgnored(*p.Route)
		return
	case p.Revalidated:
		r.Revalidated++
	case p.Uncompared != "":
		addCount(&r.Uncompared, p.Uncompared, 1)
	default:
		r.Compared++
	}
	if route := r.Routes.row(RouteName(*p.Route)); route != nil {
		route.add(p)
	}
	if p.Served && !p.Revalidated {
		if route := r.Served.row(RouteName(*p.Route)); route != nil {
			route.add(p)
		}
	}
	r.addFindings(p)
}

func (r *Run) addRuleUses(p *Pair) {
	for _, rule := range p.Applied {
		getOrCreate(&r.Rules, rule, identity).merge(&RuleUse{Matched: true, Pairs: 1})
	}
}

func (r *Run) addFindings(p *Pair) {
	for i := range p.Findings {
		f := &p.Findings[i]
		if field := r.Fields[f.Class].row(FieldKey{*f.Place, f.Rule}); field != nil {
			field.add(p, i)
		}
	}
	for _, h := range p.Hints {
		if support := r.Hints.row(h.Hint); support != nil {
			support.add(h)
		}
	}
}

// AddMatched records the rules that matched the pair.
func (s *Score) AddMatched(p *Pair) {
	for _, rule := range p.Matched {
		getOrCreate(&s.run(p.Run).Rules, rule, identity).Matched = true
	}
}

// AddOutside counts a pair that is not in the window.
func (s *Score) AddOutside(run string) { addCount(&s.Outside, strings.Clone(run), 1) }

// AddDuplicate counts a pair that was delivered again.
func (s *Score) AddDuplicate(run RunID) { s.run(run).Duplicate++ }

// AddIfFailing adds what keeps a pair's client from passing, without counting the pair. It
// is for a pair that a replay repeated.
func (s *Score) AddIfFailing(p *Pair) {
	if p.SameAsProd {
		s.run(p.Run).SameAsProd = true
	}
	if p.Over {
		getOrCreate(&s.run(p.Run).Clients, p.Client, strings.Clone).addDifferences(p)
	}
}

func (r *Run) extendTimes(first, last time.Time) {
	if !first.IsZero() && (r.First.IsZero() || first.Before(r.First)) {
		r.First = first.UTC()
	}
	if last.After(r.Last) {
		r.Last = last.UTC()
	}
}

// Merge adds other to s. It takes over the memory of other, which must not be
// used again.
func (s *Score) Merge(other *Score) {
	mergeMaps(&s.Runs, other.Runs, (*Run).merge)
	mergeMaps(&s.Files, other.Files, (*File).merge)
	mergeMaps(&s.Processes, other.Processes, (*Process).merge)
	s.Unsigned = append(s.Unsigned, other.Unsigned...)
	s.Tapped.merge(&other.Tapped)
	s.Samples.merge(&other.Samples)
	s.StubsLost = max(s.StubsLost, other.StubsLost)
	addCounts(&s.Outside, other.Outside)
	s.CallCensus.merge(&other.CallCensus)
	s.CallsLost = max(s.CallsLost, other.CallsLost)
	*other = Score{}
	for _, r := range s.Runs {
		r.Routes.trim()
		r.Served.trim()
		r.Unforked.trim()
		r.IgnoredRoutes.trim()
		r.Hints.trim()
		r.Mints.Differing.trim()
		r.Mints.Sent.trim()
		for class := range r.Fields {
			r.Fields[class].trim()
		}
	}
}

func (r *Run) merge(other *Run) {
	r.extendTimes(other.First, other.Last)
	mergeMaps(&r.Clients, other.Clients, (*Client).merge)
	mergeMaps(&r.Plans, other.Plans, (*Plan).merge)
	addCounts(&r.Uncompared, other.Uncompared)
	addCounts(&r.Keys, other.Keys)
	addCounts(&r.Notes, other.Notes)
	r.Compared += other.Compared
	r.Ignored += other.Ignored
	r.Revalidated += other.Revalidated
	r.Duplicate += other.Duplicate
	r.MissedWrites += other.MissedWrites
	r.SameAsProd = r.SameAsProd || other.SameAsProd
	r.Unforked.merge(&other.Unforked, addRow)
	r.IgnoredRoutes.merge(&other.IgnoredRoutes, addRow)
	r.Routes.merge(&other.Routes, (*Route).merge)
	r.Served.merge(&other.Served, (*ServedRoute).merge)
	for class := range r.Fields {
		r.Fields[class].merge(&other.Fields[class], (*Field).merge)
	}
	r.Hints.merge(&other.Hints, (*Support).merge)
	r.Census.merge(&other.Census)
	r.Mints.merge(&other.Mints)
	mergeMaps(&r.Rules, other.Rules, (*RuleUse).merge)
	addCounts(&r.Headers, other.Headers)
	for _, d := range other.Details {
		insertBounded(&r.Details, MaxDetails, d, CompareDetails)
	}
}
