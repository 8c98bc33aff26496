package score

import (
	"cmp"
	"strings"

	"github.com/darkfork/darkfork/capture"
)

// An UnforkedKey is a route, and why some of its requests were not forked.
type UnforkedKey struct {
	Route  RouteName
	Reason capture.SkipReason
}

// Compare orders the keys of a Table. A full one keeps the writes, since a verdict says whether there were any.
func (k UnforkedKey) Compare(other UnforkedKey) int {
	rank := func(k UnforkedKey) int {
		if k.Reason == capture.SkipWrite {
			return 0
		}
		return 1
	}
	return cmp.Or(rank(k)-rank(other), k.Route.Compare(other.Route), cmp.Compare(k.Reason, other.Reason))
}

// Unforked counts requests that were not forked.
type Unforked = Table[UnforkedKey, int]

// AddUnforked adds the routes of a tally to its run.
func (s *Score) AddUnforked(run RunID, counts []capture.RouteCount) {
	if len(counts) > 0 {
		addUnforked(&s.run(run).Unforked, counts)
	}
}

func addUnforked(t *Unforked, counts []capture.RouteCount) {
	for _, c := range counts {
		key := UnforkedKey{RouteName(strings.Clone(c.Route)), capture.SkipReason(strings.Clone(string(c.Reason)))}
		if n := t.row(key); n != nil {
			*n += int(c.Requests)
		}
	}
}

func addRow(into, from *int) { *into += *from }

func (r *Run) addIgnored(route string) {
	if n := r.IgnoredRoutes.row(RouteName(route)); n != nil {
		*n++
	}
}
