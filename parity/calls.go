package parity

import (
	"cmp"
	"maps"
	"math/big"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/parity/internal/calls"
	"github.com/darkfork/darkfork/parity/internal/delta"
	"github.com/darkfork/darkfork/parity/internal/score"
)

const (
	maxCallDifferences = 16  // kept for one pair
	maxName            = 200 // bytes of a service, route or other name that a result shows
)

// callParts lists the parts of a call in causal order: a difference in one can explain a
// difference in the next.
var callParts = []string{"call", "request", "answer"}

// attachCalls compares the calls of the failing pairs that clients keep as examples, and of
// each route's sample of passing pairs, and stores the differences in total. For the client
// that is being explained, it stores the call records themselves. A pair is compared again only if it has more calls.
func attachCalls(total *score.Score, store *calls.Store, threshold *big.Rat) {
	if store.Empty() {
		return
	}
	wanted := map[string][]**score.Calls{}
	want := func(id string, target **score.Calls) {
		if n := store.Count(id); n > 0 && (*target == nil || (*target).Records != n) {
			wanted[id] = append(wanted[id], target)
		}
	}
	for _, r := range total.Runs {
		for i := range r.Details {
			r.Details[i].Calls = linesOf(store.ForPair(r.Details[i].ID))
		}
		for _, c := range r.Clients {
			for _, cc := range c.Causes[:min(len(c.Causes), score.MaxExamples)] {
				want(cc.Example.ID, &cc.Example.Calls)
			}
		}
		for _, route := range r.Routes.Rows {
			for i := range route.Baseline {
				want(route.Baseline[i].ID, &route.Baseline[i].Calls)
			}
		}
	}
	ids := slices.Collect(maps.Keys(wanted))
	var workers sync.WaitGroup
	for chunk := range slices.Chunk(ids, len(ids)/runtime.GOMAXPROCS(0)+1) {
		workers.Go(func() {
			c := newCallComparer(threshold)
			for _, id := range chunk {
				compared := c.compare(store.ForPair(id))
				for _, target := range wanted[id] {
					*target = compared
				}
			}
		})
	}
	workers.Wait()
}

func linesOf(records []capture.Record) (lines []string) {
	for i := range records {
		lines = append(lines, records[i].Line)
	}
	return lines
}

// A callComparer compares the calls of one pair at a time. Requests must be equal, and
// answers may differ by up to the threshold.
type callComparer struct {
	requests, answers *delta.Walker
	found             []score.CallDifference
	names             map[score.CallPlace]score.CallPlace // interned, so that all pairs share one copy
}

func newCallComparer(threshold *big.Rat) *callComparer {
	return &callComparer{requests: delta.NewWalker(new(big.Rat), false), answers: delta.NewWalker(threshold, false), names: map[score.CallPlace]score.CallPlace{}}
}

// compare returns nil if neither path made a call.
func (c *callComparer) compare(records []capture.Record) *score.Calls {
	legs := map[string][]*calls.Call{}
	for i := range records {
		legs[records[i].Call.Leg] = append(legs[records[i].Call.Leg], calls.Parse(&records[i]))
	}
	if len(legs["prod"])+len(legs["test"]) == 0 {
		return nil
	}
	c.found = c.found[:0]
	tests, extra := calls.Match(legs["prod"], legs["test"])
	controls, _ := calls.Match(legs["prod"], legs["control"])
	for i, prod := range legs["prod"] {
		switch test := tests[i]; {
		case test == nil:
			c.add(prod, "call", "", &delta.Finding{Kind: delta.Missing, Prod: textNode(prod.URL)})
		case test.Write && test.Call.Playback == capture.Played, test.Call.PlayedFor != "": // where it differs, that is a cause itself
		default:
			c.compareOne(prod, test, cmp.Or(controls[i], prod))
		}
	}
	for _, test := range extra {
		c.add(test, "call", "", &delta.Finding{Kind: delta.Added, Test: textNode(test.URL)})
	}
	slices.SortStableFunc(c.found, func(a, b score.CallDifference) int {
		return cmp.Or(compareBools(a.Noise, b.Noise), compareParts(a.Part, b.Part))
	})
	return &score.Calls{Differences: append([]score.CallDifference(nil), c.found[:min(len(c.found), maxCallDifferences)]...), Cut: max(len(c.found)-maxCallDifferences, 0), Records: len(records)}
}

func (c *callComparer) compareOne(prod, test, control *calls.Call) {
	var paths, queries [3]string
	for i, call := range [...]*calls.Call{prod, test, control} {
		paths[i], queries[i], _ = strings.Cut(call.URL, "?")
	}
	if payload.WithoutKinds(paths[0]) != payload.WithoutKinds(paths[1]) {
		c.add(prod, "request", "url", &delta.Finding{Kind: delta.Value, Prod: textNode(prod.URL), Test: textNode(test.URL)})
	}
	c.addAll(prod, "request", c.requests.Compare(queryPart(queries[0], queries[1], queries[2])))

	// A call that was shed or too large was not recorded whole, so it shows no difference.
	p, t := &prod.Call.Response, &test.Call.Response
	if lost := []capture.Failure{capture.Shed, capture.TooLarge}; slices.Contains(lost, p.Error) || slices.Contains(lost, t.Error) {
		return
	}
	if !prod.Sent.Unread && !test.Sent.Unread {
		c.addAll(prod, "request", c.requests.Compare(bodyPart(&prod.Sent, &test.Sent, &control.Sent)))
	}
	a := answersTo(prod.Record, p, t, &control.Call.Response)
	switch part, differs := a.outcomePart(); {
	case differs && (!p.Unread && !t.Unread || p.Status != t.Status || p.Error != t.Error): // an unread body may have held an outcome
		c.addAll(prod, "answer", c.answers.Compare(part))
	case !p.Unread && !t.Unread:
		c.addAll(prod, "answer", c.answers.Compare(a.appendContent(nil)...))
	}
}

func (c *callComparer) addAll(call *calls.Call, part string, o *delta.Outcome) {
	for i := range o.Findings {
		if f := &o.Findings[i]; f.Class == delta.Over {
			c.add(call, part, string(f.Folded), f)
		}
	}
}

func (c *callComparer) add(call *calls.Call, part, path string, f *delta.Finding) {
	place := score.CallPlace{Service: payload.Truncate(call.Call.Service, maxName), Route: payload.Truncate(call.Route, maxName), Part: part, Path: path, Kind: string(f.Kind)}
	if len(c.found) == delta.MaxListAll || slices.ContainsFunc(c.found, func(d score.CallDifference) bool { return d.CallPlace == place }) {
		return
	}
	if _, known := c.names[place]; !known {
		if len(c.names) == maxCacheEntries {
			clear(c.names)
		}
		place.Service, place.Route = strings.Clone(place.Service), strings.Clone(place.Route)
		c.names[place] = place
	}
	pattern, _ := f.Pattern()
	noise := pattern == delta.Clock || pattern == delta.RandomID && isRequestIDPath(path) || mayBeRespelled(&f.Prod, &f.Test) || mayBeRespelled(&f.Test, &f.Prod)
	c.found = append(c.found, score.CallDifference{CallPlace: c.names[place], Values: score.ValuesOf(&f.Prod, &f.Test), Noise: noise})
}

// mayBeRespelled matches 4000 and 4000.0. Each call is redacted by itself, so only the first is hidden.
func mayBeRespelled(hidden, shown *delta.Node) bool {
	return payload.IsHiddenNumber(hidden.Text) && shown.Type == delta.Number && strings.Contains(shown.Text, ".") && !strings.Contains(payload.CanonicalNumber(shown.Text), ".")
}

func compareParts(a, b string) int { return slices.Index(callParts, a) - slices.Index(callParts, b) }

// compareBools puts false first.
func compareBools(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return 1
}
