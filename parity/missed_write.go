package parity

import (
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/parity/internal/score"
)

// isWrite reports whether a pair's request may have had side effects. A record that does not say so may
// be of an earlier release, or of a POST that only reads, as a search or a GraphQL query does.
func isWrite(r *capture.Record) bool {
	if r.Write {
		return true
	}
	switch method, _, _ := strings.Cut(r.Route, " "); method {
	case http.MethodPut, http.MethodPatch, http.MethodDelete:
		return true
	case http.MethodPost:
		return r.Prod.Status == http.StatusCreated
	}
	return false
}

// missedWrite returns the current pair as a write that the test path missed, or nil if it is none.
func (c *comparer) missedWrite(r *capture.Record, rules *routeRules) *score.MissedWrite {
	if !isWrite(r) {
		return nil
	}
	if r.Test.Error == "" && wasDone(outcomeOf(&r.Test, r)) {
		if r.Prod.Error != capture.Canceled {
			return nil
		}
		// Production may not have done it, and if it has, its ids are not known.
		return &score.MissedWrite{Route: rules.route, ID: r.ID, Time: r.Time.UnixMilli(), Unsure: true, Reason: HungUp}
	}
	a := answersTo(r, &r.Prod, &r.Test, nil)
	unsure := r.Prod.Error == capture.Canceled || r.Prod.Error == capture.Shed || r.Prod.Error == capture.TooLarge
	if !unsure && (r.Prod.Error != "" || !wasDone(a.prod.outcome)) {
		return nil
	}
	w := &score.MissedWrite{Route: rules.route, ID: r.ID, Time: r.Time.UnixMilli(), Unsure: unsure}
	switch test := a.test.outcome; {
	case r.Test.Error != "":
		w.Reason = failureName(r.Test.Error)
	case test.served() && c.statusRuleFor(&a, rules.statuses) != nil:
		return nil
	case test.protocol != "":
		w.Reason = test.label
	default:
		w.Reason = strconv.Itoa(test.status)
	}
	return w
}

// wasDone reports whether a write's outcome is a success or a redirect.
func wasDone(o outcome) bool { return o.class == succeeded || o.status/100 == 3 }

// anyWrite stands for the routes of all writes, so that an outage counts as one event.
const anyWrite = ""

// A writeEvidence says how the clients' missed writes go with their causes. It is empty for a run
// that has none.
type writeEvidence struct {
	onRoute map[string]*writeCount // of the clients that a route was compared for, those that missed a write
	// Of the clients that have a cause, those that missed one at any time, and those that did before it.
	ever, before map[score.Place]*writeCount
}

// A writeCount counts clients, and those of them that missed a write, by its route and under anyWrite.
type writeCount struct {
	clients int
	missed  map[string]int
}

func countClient[K comparable](counts map[K]*writeCount, key K, missed []score.MissedWrite) {
	n := counts[key]
	if n == nil {
		n = &writeCount{missed: map[string]int{}}
		counts[key] = n
	}
	n.clients++
	if len(missed) > 0 {
		n.missed[anyWrite]++
	}
	for _, w := range missed {
		n.missed[w.Route]++
	}
}

func writeEvidenceOf(r run) writeEvidence {
	if r.MissedWrites == 0 {
		return writeEvidence{}
	}
	e := writeEvidence{map[string]*writeCount{}, map[score.Place]*writeCount{}, map[score.Place]*writeCount{}}
	for _, c := range r.Clients {
		for route, lead := range c.Balances() {
			if lead <= 0 || slices.ContainsFunc(c.Causes, func(cc score.ClientCause) bool { return cc.Cause.Route == *route }) {
				countClient(e.onRoute, *route, c.MissedWrites())
			}
		}
		for i := range c.Causes {
			countClient(e.ever, *c.Causes[i].Cause, c.MissedWrites())
			countClient(e.before, *c.Causes[i].Cause, missedBefore(c, &c.Causes[i]))
		}
	}
	return e
}

// missedBefore returns the writes that a client missed before it first had a cause, the earliest first.
func missedBefore(c *score.Client, cc *score.ClientCause) []score.MissedWrite {
	all := c.MissedWrites()
	if i := slices.IndexFunc(all, func(w score.MissedWrite) bool { return !w.Precedes(cc) }); i >= 0 {
		return all[:i]
	}
	return all
}

// counts returns how many clients have a cause and how many of its route's do not, and how many of each
// missed a write on the route write.
func (e writeEvidence) counts(cause score.Place, write string) LikelyCause {
	with, all := e.before[cause], e.onRoute[cause.Route]
	if with == nil || all == nil {
		return LikelyCause{}
	}
	others := max(all.clients-with.clients, 0) // a cause that only a repeated pair has is on no client's route
	return LikelyCause{Failing: with.missed[write], FailingSeen: with.clients, Passing: min(max(all.missed[write]-e.ever[cause].missed[write], 0), others), PassingSeen: others}
}

// standsOut reports whether clients that missed a write have a cause at least twice as often as those that
// did not, and by more than chance explains.
func standsOut(n LikelyCause) bool {
	const (
		minZScore = 1.645 // p = 0.05, one-sided
		// With no client to compare, a cause is taken to hit this share of them anyway.
		priorRate = 0.25
	)
	missed := float64(n.Failing + n.Passing)
	usual := (float64(n.FailingSeen-n.Failing) + priorRate) / (float64(n.FailingSeen+n.PassingSeen) - missed + 1)
	expected := usual * missed
	return n.Failing > 0 && float64(n.Failing) >= 2*expected && float64(n.Failing)-expected >= minZScore*math.Sqrt(expected*(1-usual))
}

// suspect returns the missed write that may explain why a client has a cause, or nil. That is the last one
// before it of those whose route stands out, or else of all. by is the write whose counts show it.
func (e writeEvidence) suspect(c *score.Client, cc *score.ClientCause) (w *score.MissedWrite, by string) {
	const minClients = 3 // of many routes, one would stand out by chance
	before := missedBefore(c, cc)
	if len(before) == 0 {
		return nil, ""
	}
	anyStandsOut := standsOut(e.counts(*cc.Cause, anyWrite))
	for i := range slices.Backward(before) {
		switch n := e.counts(*cc.Cause, before[i].Route); {
		case !standsOut(n):
		case anyStandsOut:
			return &before[i], anyWrite
		case n.Failing >= minClients:
			return &before[i], before[i].Route
		}
	}
	if anyStandsOut {
		return &before[len(before)-1], anyWrite
	}
	return nil, ""
}

// ofClient returns the missed write that may explain the earliest of a client's causes, or nil.
func (e writeEvidence) ofClient(c *score.Client) *MissedWrite {
	var first *score.MissedWrite
	for i := range c.Causes {
		if w, _ := e.suspect(c, &c.Causes[i]); w != nil && (first == nil || w.Compare(*first) < 0) {
			first = w
		}
	}
	return missedWriteOf(first)
}

// likelyCause returns a missed write as the likely cause of c, if such writes may explain it for half of its
// clients or more. The write is that of the first client whose route is the most common.
func (e writeEvidence) likelyCause(r run, c *cause) *LikelyCause {
	if len(e.before) == 0 {
		return nil
	}
	var suspects []*score.MissedWrite
	routes, evidence := map[string]int{}, map[string]int{}
	for _, a := range c.clients {
		if w, by := e.suspect(r.Clients[a.client], a.ClientCause); w != nil {
			suspects = append(suspects, w)
			routes[w.Route]++
			evidence[by]++
		}
	}
	if 2*len(suspects) < len(c.clients) {
		return nil
	}
	route, by := mostCommon(routes), mostCommon(evidence)
	if evidence[anyWrite] > 0 {
		by = anyWrite
	}
	likely := e.counts(c.Place, by)
	likely.MissedWrite = missedWriteOf(suspects[slices.IndexFunc(suspects, func(w *score.MissedWrite) bool { return w.Route == route })])
	likely.CallDifference = CallDifference{Route: likely.MissedWrite.Route, Part: "write", Kind: "missing"}
	return &likely
}

func missedWriteOf(w *score.MissedWrite) *MissedWrite {
	if w == nil {
		return nil
	}
	return &MissedWrite{payload.Truncate(w.Route, maxName), time.UnixMilli(w.Time).UTC(), payload.Truncate(w.ID, maxName), w.Reason, w.Unsure}
}
