package score

import (
	"cmp"
	"strings"
	"time"

	"github.com/darkfork/darkfork/parity/internal/delta"
)

// Worst can be passed to Pair.Example in place of a Finding's index, for the pair's worst
// leaf.
const Worst = -1

// EmptyAnswer is the Answer of a Pair whose body holds no data. One that should have no body has 0.
const EmptyAnswer = 1

// A Pair is the result of comparing one pair.
type Pair struct {
	Run    RunID
	ID     string
	Time   time.Time
	Client string
	Key    string
	Route  *string // not cloned, so that clients share one copy

	Ignored     bool   // a rule ignores its route
	Uncompared  string // the reason, if the pair is uncompared
	Revalidated bool   // it is passed over, since production answered 304
	Served      bool   // production served it with a 2xx or a 3xx, or with a body over the limit
	TestServed  bool   // the test path answered with a 2xx that holds no error, or a 3xx
	SameAsProd  bool   // its test leg led to production

	Missed *MissedWrite // nil unless it is one; its Route is not cloned

	Succeeded      bool    // production answered with a 2xx that holds no error
	Answer         uint64  // a hash of the body of that answer; see EmptyAnswer
	ProdMS, TestMS float64 // 0 unless the two latencies are comparable

	Notes   []delta.Note
	Matched []int    // the rules that this pair is known to match
	Applied []int    // the rules that hid a difference, or excluded the pair
	Headers []string // the headers to compare that an answer has

	// These are set for a compared pair.
	Delta      float64
	Size       float64 // of its worst leaf, as in delta.Finding
	Over       bool    // decided exactly, whereas Delta is rounded
	Findings   []Finding
	Accepted   []int      // the accept rules that took a finding out of the verdict
	Hints      []PairHint // only if suggestions are asked for
	MoreCauses bool
	Example    func(finding int) *Example // a func, so that only examples that may be kept are built
}

// mayReplace reports whether a finding could sort before e, without building its example.
func (p *Pair) mayReplace(finding int, e *Example) bool {
	f := &p.Findings[finding]
	return e == nil || cmp.Or(cmp.Compare(e.Delta, f.Delta), delta.CompareSizes(e.Size, f.Size), strings.Compare(p.ID, e.ID)) <= 0
}

// MaxDetails limits the pairs that are kept for the client that is being explained.
const MaxDetails = 50

// A Detail is a pair that is being explained.
type Detail struct {
	Urgency     int // lower is shown first
	Delta, Size float64
	ID, Line    string
	Calls       []string // the lines of its call records

	// These are what its played-back calls changed.
	Writes     []WriteFinding
	Uncompared string
}

// A WriteFinding is a difference between a pair's played-back writes.
type WriteFinding struct {
	Finding
	Example *Example
}

// The values of a Detail's Urgency.
const (
	failingDetail = iota
	uncomparedDetail
	passingDetail
	ignoredDetail
)

// Urgency ranks the pair as a Detail.
func (p *Pair) Urgency() int {
	switch {
	case p.Over:
		return failingDetail
	case p.Uncompared != "":
		return uncomparedDetail
	case p.Ignored, p.Revalidated:
		return ignoredDetail
	}
	return passingDetail
}

// CompareDetails orders pairs as they are shown.
func CompareDetails(a, b Detail) int {
	return cmp.Or(a.Urgency-b.Urgency, cmp.Compare(b.Delta, a.Delta), delta.CompareSizes(b.Size, a.Size), strings.Compare(a.ID, b.ID))
}

// AddDetail keeps a pair's line, if it is among the first MaxDetails. Failing pairs come
// first, then uncompared, passing and ignored ones.
func (s *Score) AddDetail(p *Pair, line string) {
	insertBounded(&s.run(p.Run).Details, MaxDetails, p.Detail(strings.Clone(line)), CompareDetails)
}

// Detail returns the pair as a Detail with no calls yet.
func (p *Pair) Detail(line string) Detail {
	return Detail{Urgency: p.Urgency(), Delta: p.Delta, Size: p.Size, ID: strings.Clone(p.ID), Line: line}
}

// AddWrites adds the differences between the pair's writes.
func (d *Detail) AddWrites(writes *Pair) {
	for i, f := range writes.Findings {
		d.Writes = append(d.Writes, WriteFinding{f, writes.Example(i)})
	}
	if writes.Over {
		d.Urgency, d.Delta, d.Size = failingDetail, writes.Delta, max(d.Size, writes.Size)
	}
}

// MakeUncompared takes the pair out of the verdict.
func (d *Detail) MakeUncompared(reason string) {
	d.Urgency, d.Delta, d.Size, d.Uncompared = uncomparedDetail, 0, 0, reason
}
