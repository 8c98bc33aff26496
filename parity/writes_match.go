package parity

import (
	"net/http"
	"slices"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/parity/internal/calls"
	"github.com/darkfork/darkfork/parity/internal/delta"
)

// maxMatchingCost bounds the search for the partners of one pair's writes. A comparison costs the bytes of
// its two requests, and costPerComparison.
const (
	maxMatchingCost   = 256 << 20
	costPerComparison = 1 << 10
)

func sameCallee(a, b *calls.Call) bool { return a.Call.Service == b.Call.Service && a.Route == b.Route }

// distance counts the differences between two writes.
func (c *writeComparer) distance(prod, test *calls.Call) (n int) {
	if c.budget -= len(prod.Request) + len(test.Request) + costPerComparison; c.budget < 0 {
		return 0
	}
	c.compareOne(prod, test, prod, func(_ string, f *delta.Finding, by *rule) {
		if f.Class == delta.Over && by == nil {
			n++
		}
	})
	return n
}

// withoutRetries returns one leg's writes, with only one attempt of each: the last, unless the tap had an
// answer only for an earlier one.
func (c *writeComparer) withoutRetries(all []*calls.Call) (writes []*calls.Call) {
	var failed []int // of writes, those whose last attempt got an error
	for _, call := range all {
		at := len(writes)
		if i := slices.IndexFunc(failed, func(i int) bool { return sameCallee(writes[i], call) && c.distance(writes[i], call) == 0 }); i >= 0 {
			at, failed = failed[i], slices.Delete(failed, i, i+1)
		} else {
			writes = append(writes, call)
		}
		if call.Call.Playback != capture.Unmatched {
			writes[at] = call
		}
		if invitesRetry(call) {
			failed = append(failed, at)
		}
	}
	return writes
}

// invitesRetry reports whether a call got an error that leaves its caller unsure or unserved. An answer that
// was only too large for the record is none.
func invitesRetry(c *calls.Call) bool {
	answer := &c.Call.Response
	if answer.Error != "" {
		return answer.Error != capture.TooLarge && answer.Error != capture.Shed
	}
	return c.Call.Playback == capture.Unmatched || outcomeOf(answer, c.Record).class >= refused || answer.Status == http.StatusRequestTimeout
}

// match returns the test path's partner of each of production's writes, or nil, and the writes that have
// none. Those that were played back match first, in any order.
func (c *writeComparer) match(prods, tests []*calls.Call) (partners, extra []*calls.Call) {
	partners, extra = make([]*calls.Call, len(prods)), slices.Clone(tests)
	wasPlayed := func(test *calls.Call) bool { return test.Call.Playback == capture.Played }
	for _, fits := range []func(prod, test *calls.Call) bool{
		func(prod, test *calls.Call) bool { return sameCallee(prod, test) && wasPlayed(test) },
		// An id that looks like a word stays in the name of a route that is not declared.
		func(prod, test *calls.Call) bool {
			c.current.prod, c.current.test = prod, test
			return prod.Call.Service == test.Call.Service && prod.Method == test.Method && wasPlayed(test) && c.current.sameURL()
		},
		sameCallee,
	} {
		c.matchAlike(prods, extra, partners, fits)
	}
	return partners, slices.DeleteFunc(extra, func(test *calls.Call) bool { return test == nil })
}

// matchAlike moves writes that fit from tests to partners, the most alike first.
func (c *writeComparer) matchAlike(prods, tests, partners []*calls.Call, fits func(prod, test *calls.Call) bool) {
	if len(prods) == 1 && len(tests) == 1 && tests[0] != nil && fits(prods[0], tests[0]) { // there is no choice
		partners[0], tests[0] = tests[0], nil
	}
	type candidate struct{ prod, test, distance int }
	var unequal []candidate
	for i, prod := range prods {
		for j := 0; j < len(tests) && partners[i] == nil; j++ {
			if tests[j] == nil || !fits(prod, tests[j]) {
				continue
			}
			if n := c.distance(prod, tests[j]); n > 0 {
				unequal = append(unequal, candidate{i, j, n})
			} else {
				partners[i], tests[j] = tests[j], nil
			}
		}
	}
	slices.SortStableFunc(unequal, func(a, b candidate) int { return a.distance - b.distance })
	for _, m := range unequal {
		if partners[m.prod] == nil && tests[m.test] != nil {
			partners[m.prod], tests[m.test] = tests[m.test], nil
		}
	}
}
