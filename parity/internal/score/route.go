package score

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"
)

// baselinePairs is how many of a route's passing pairs are sampled, to learn which call
// differences are usual.
const baselinePairs = 50

// A RouteName is the key of a Table of routes. A full Table keeps the shortest names.
type RouteName string

// Compare orders the keys of a Table.
func (n RouteName) Compare(other RouteName) int {
	return cmp.Or(len(n)-len(other), cmp.Compare(n, other))
}

// A Route holds the counts and latencies of one route's pairs, except those that a rule
// ignores.
type Route struct {
	Pairs, Compared, Failing, Succeeded int
	Revalidated                         int            // not of Pairs
	Uncompared                          map[string]int // pairs, by reason
	Prod, Test                          Histogram
	Answers                             Answers
	Baseline                            []SampledPair
}

// Answers tell whether production's bodies in a route's compared pairs were all the same.
type Answers struct {
	Count           int
	Least, Greatest uint64 // of their hashes
}

func (a *Answers) merge(other Answers) {
	if a.Count == 0 {
		*a = other
	} else if other.Count > 0 {
		*a = Answers{a.Count + other.Count, min(a.Least, other.Least), max(a.Greatest, other.Greatest)}
	}
}

// A SampledPair is a passing pair in a route's sample. The sample is the pairs whose ids
// have the smallest hashes, which is uniform and does not depend on their order.
type SampledPair struct {
	Hash  uint64
	ID    string
	Calls *Calls
}

func compareSampled(a, b SampledPair) int { return cmp.Compare(a.Hash, b.Hash) }

func (r *Route) add(p *Pair) {
	if p.Revalidated {
		r.Revalidated++
		return
	}
	r.Pairs++
	if p.Succeeded {
		r.Succeeded++
	}
	addTimes(&r.Prod, &r.Test, p)
	if p.Uncompared != "" {
		addCount(&r.Uncompared, p.Uncompared, 1)
		return
	}
	r.Compared++
	if p.Answer != 0 {
		r.Answers.merge(Answers{1, p.Answer, p.Answer})
	}
	if p.Over {
		r.Failing++
	} else if i := insertBounded(&r.Baseline, baselinePairs, SampledPair{Hash: xxhash.Sum64String(p.ID)}, compareSampled); i >= 0 {
		r.Baseline[i].ID = strings.Clone(p.ID)
	}
}

func (r *Route) merge(other *Route) {
	r.Pairs += other.Pairs
	r.Compared += other.Compared
	r.Failing += other.Failing
	r.Succeeded += other.Succeeded
	r.Answers.merge(other.Answers)
	r.Revalidated += other.Revalidated
	addCounts(&r.Uncompared, other.Uncompared)
	addCounts((*map[int32]int)(&r.Prod), other.Prod)
	addCounts((*map[int32]int)(&r.Test), other.Test)
	for _, s := range other.Baseline {
		insertBounded(&r.Baseline, baselinePairs, s, compareSampled)
	}
}

// A Histogram counts durations in microseconds, rounded to three significant digits. From 1
// µs to half an hour, that makes under 7,000 buckets.
type Histogram map[int32]int

func addTimes(prod, test *Histogram, p *Pair) {
	if p.ProdMS > 0 && p.TestMS > 0 {
		addCount((*map[int32]int)(prod), bucket(p.ProdMS), 1)
		addCount((*map[int32]int)(test), bucket(p.TestMS), 1)
	}
}

func bucket(ms float64) int32 {
	const longest = 30 * 60 * 1e6
	micros, unit := min(ms*1000, longest), 1.0
	for micros/unit >= 1000 {
		unit *= 10
	}
	return int32(math.Round(micros/unit) * unit)
}

// move replaces one of h's durations.
func (h Histogram) move(fromMS, toMS float64) {
	switch from := bucket(fromMS); h[from] {
	case 0:
		return
	case 1:
		delete(h, from)
	default:
		h[from]--
	}
	h[bucket(toMS)]++
}

// Count returns how many durations h holds.
func (h Histogram) Count() (total int) {
	for _, n := range h {
		total += n
	}
	return total
}

// Percentile returns the given percentile in milliseconds, by the nearest-rank method.
func (h Histogram) Percentile(percent int) float64 {
	total, below := h.Count(), 0
	for _, micros := range slices.Sorted(maps.Keys(h)) {
		below += h[micros]
		if 100*below >= percent*total {
			return float64(micros) / 1000
		}
	}
	return 0
}
