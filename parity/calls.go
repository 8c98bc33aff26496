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
	maxCallDifferences = 16 // of a pair
	maxName            = 200
)

// The parts of a call, in the order in which one follows from another.
var callParts = []string{"call", "request", "answer"}

// joinCalls compares the calls of each failing pair that a client has as an
// example, and of each route's sample of passing pairs. It keeps those of the
// client that is being explained.
func (s *settings) joinCalls(total *score.Score, store *calls.Store) {
	if store.Empty() {
		return
	}
	wanted := map[string][]**score.Calls{}
	for _, r := range total.Runs {
		for i := range r.Details {
			for _, call := range store.Of(r.Details[i].ID) {
				r.Details[i].Calls = append(r.Details[i].Calls, call.Line)
			}
		}
		for _, c := range r.Clients {
			for _, h := range c.Causes[:min(len(c.Causes), score.MaxExamples)] {
				wanted[h.Example.ID] = append(wanted[h.Example.ID], &h.Example.Calls)
			}
		}
		for _, route := range r.Routes.Rows {
			for i := range route.Baseline {
				sampled := &route.Baseline[i]
				wanted[sampled.ID] = append(wanted[sampled.ID], &sampled.Calls)
			}
		}
	}
	ids := slices.Collect(maps.Keys(wanted))
	var workers sync.WaitGroup
	for share := range slices.Chunk(ids, len(ids)/runtime.GOMAXPROCS(0)+1) {
		workers.Go(func() {
			c := s.newCallComparer()
			for _, id := range share {
				compared := c.compare(store.Of(id))
				for _, place := range wanted[id] {
					*place = compared
				}
			}
		})
	}
	workers.Wait()
}

// A callComparer holds requests to be equal, and answers to the threshold.
type callComparer struct {
	requests, answers *delta.Walker
	found             []score.CallDifference
	names             map[score.CallPlace]score.CallPlace // one copy of each for all pairs
}

func (s *settings) newCallComparer() *callComparer {
	return &callComparer{requests: delta.NewWalker(new(big.Rat), false), answers: delta.NewWalker(s.threshold, false), names: map[score.CallPlace]score.CallPlace{}}
}

// compare returns nil if neither path made a call.
func (c *callComparer) compare(records []capture.Record) *score.Calls {
	legs := map[string][]*calls.Call{}
	for i := range records {
		legs[records[i].Call.Leg] = append(legs[records[i].Call.Leg], calls.Read(&records[i]))
	}
	if len(legs["prod"])+len(legs["test"]) == 0 {
		return nil
	}
	c.found = c.found[:0]
	tests, extra := calls.Match(legs["prod"], legs["test"])
	controls, _ := calls.Match(legs["prod"], legs["control"])
	for i, prod := range legs["prod"] {
		if tests[i] == nil {
			c.add(prod, "call", "", &delta.Finding{Kind: delta.Missing, Prod: textNode(prod.URL)})
		} else {
			c.compareOne(prod, tests[i], cmp.Or(controls[i], prod))
		}
	}
	for _, test := range extra {
		c.add(test, "call", "", &delta.Finding{Kind: delta.Added, Test: textNode(test.URL)})
	}
	slices.SortStableFunc(c.found, func(a, b score.CallDifference) int {
		return cmp.Or(compareBools(a.Noise, b.Noise), compareParts(a.Part, b.Part))
	})
	return &score.Calls{Differences: append([]score.CallDifference(nil), c.found[:min(len(c.found), maxCallDifferences)]...)}
}

func (c *callComparer) compareOne(prod, test, control *calls.Call) {
	var paths, queries [3]string
	for i, call := range [...]*calls.Call{prod, test, control} {
		paths[i], queries[i], _ = strings.Cut(call.URL, "?")
	}
	query, readable := markupPart(delta.ReadForm, queries[0], queries[1], queries[2])
	query.Label = "query:"
	if paths[0] != paths[1] || !readable && queries[0] != queries[1] {
		c.add(prod, "request", "url", &delta.Finding{Kind: delta.Value, Prod: textNode(prod.URL), Test: textNode(test.URL)})
	}
	if readable {
		c.addAll(prod, "request", c.requests.Compare(query))
	}

	// What could not be kept may have been alike.
	p, t := &prod.Call.Response, &test.Call.Response
	if lost := []capture.Failure{capture.Shed, capture.TooLarge}; slices.Contains(lost, p.Error) || slices.Contains(lost, t.Error) {
		return
	}
	if !prod.Sent.Unread && !test.Sent.Unread {
		c.addAll(prod, "request", c.requests.Compare(bodyPart(&prod.Sent, &test.Sent, &control.Sent)))
	}
	if answers, endedAlike := answerPart(p, t, &control.Call.Response); !endedAlike || !p.Unread && !t.Unread {
		c.addAll(prod, "answer", c.answers.Compare(answers))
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
	if len(c.found) == delta.MaxEach || slices.ContainsFunc(c.found, func(d score.CallDifference) bool { return d.CallPlace == place }) {
		return
	}
	if _, known := c.names[place]; !known {
		if len(c.names) == maxShared {
			clear(c.names)
		}
		place.Service, place.Route = strings.Clone(place.Service), strings.Clone(place.Route)
		c.names[place] = place
	}
	look, _ := f.Look()
	noise := look == delta.Clock || look == delta.Random && namesRequest(path)
	c.found = append(c.found, score.CallDifference{CallPlace: c.names[place], Values: score.ValuesOf(&f.Prod, &f.Test), Noise: noise})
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
