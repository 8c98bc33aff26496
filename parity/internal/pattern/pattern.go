// Package pattern names what the differences of one cause have in common, as in "×100" or "always empty".
//
// A few of the differences propose patterns, and each is then checked against all of them.
package pattern

import (
	"slices"

	"github.com/darkfork/darkfork/parity/internal/score"
)

const (
	// maxProbes limits the differences that propose patterns.
	maxProbes = 32
	// Of minForExceptions differences or more, one in exceptionShare need not show the pattern.
	minForExceptions, exceptionShare = 20, 10
	// several is how many differences it takes to claim what any one would show, such as a constant factor.
	several = 3
)

// A Pattern is what Count of the differences show.
type Pattern struct {
	Kind, Text string
	Count      int
}

// A candidate is a pattern that is yet to be checked.
type candidate struct {
	kind, text string
	holds      func(*score.Example) bool
	// It takes this many probes that show the pattern, and this many distinct values of production among them.
	probes, distinct int
}

// Find returns the pattern that most of the examples show, if all or nearly all do. A nil example
// shows none. Of two patterns that as many show, the first that is proposed wins.
func Find(examples []*score.Example) (best Pattern, found bool) {
	probes := spread(examples)
	if len(probes) == 0 {
		return Pattern{}, false
	}
	allowed := 0
	if len(examples) >= minForExceptions {
		allowed = len(examples) / exceptionShare
	}
	for _, propose := range []func([]*score.Example) []candidate{blanks, shifts, constants, arithmetic, spellings} {
		for _, c := range propose(probes) {
			if !c.isLikely(probes) {
				continue
			}
			if missed := c.exceptions(examples, allowed); missed <= allowed {
				best, found, allowed = Pattern{c.kind, c.text, len(examples) - missed}, true, missed-1
			}
			if allowed < 0 {
				return best, true
			}
		}
	}
	return best, found
}

// spread returns up to maxProbes of the examples, from all over the list.
func spread(examples []*score.Example) (probes []*score.Example) {
	n := min(len(examples), maxProbes)
	for i := range n {
		if e := examples[(2*i+1)*len(examples)/(2*n)]; e != nil {
			probes = append(probes, e)
		}
	}
	return probes
}

// proposers returns the few probes from which a pattern's amount is read. Some may be exceptions.
func proposers(probes []*score.Example) []*score.Example {
	return slices.Compact([]*score.Example{probes[len(probes)/2], probes[len(probes)/4], probes[3*len(probes)/4]})
}

// isLikely reports whether most probes show the pattern, and are evidence enough for it.
func (c *candidate) isLikely(probes []*score.Example) bool {
	var values []string
	for i, e := range probes {
		if c.holds(e) {
			values = append(values, e.Prod)
		} else if 2*(i+1-len(values)) > len(probes) {
			return false
		}
	}
	slices.Sort(values)
	return len(values) >= c.probes && len(slices.Compact(values)) >= c.distinct
}

// exceptions counts the examples that do not show the pattern, and stops once they are over limit.
func (c *candidate) exceptions(examples []*score.Example, limit int) (n int) {
	for i := 0; i < len(examples) && n <= limit; i++ {
		if examples[i] == nil || !c.holds(examples[i]) {
			n++
		}
	}
	return n
}
