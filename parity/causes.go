package parity

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/darkfork/darkfork/parity/internal/causerank"
	"github.com/darkfork/darkfork/parity/internal/delta"
	"github.com/darkfork/darkfork/parity/internal/score"
)

const (
	maxListedCauses = 1000
	causeExamples   = 3
)

// A cause is a place with the failing clients that have it, worst first.
type cause struct {
	score.Place
	id    string
	cases []sighting
}

type sighting struct {
	client string
	*score.Hit
}

// causeID is stored in histories and quoted in bug reports, so it must never change.
func causeID(p score.Place) string {
	sum := sha256.Sum256([]byte(bareRoute(p.Route) + "\x00" + p.Path + "\x00" + p.Kind))
	return hex.EncodeToString(sum[:4])
}

// causesOf returns the causes of a run, the widest first.
func causesOf(r run) []*cause {
	var all []*cause
	byPlace := map[score.Place]*cause{}
	for name, client := range r.Clients {
		if !r.fails(client) {
			continue
		}
		for i := range client.Causes {
			h := &client.Causes[i]
			c := byPlace[*h.Cause]
			if c == nil {
				c = &cause{Place: *h.Cause, id: causeID(*h.Cause)}
				byPlace[c.Place], all = c, append(all, c)
			}
			c.cases = append(c.cases, sighting{name, h})
		}
	}
	for _, c := range all {
		slices.SortFunc(c.cases, func(a, b sighting) int {
			if a.Delta != b.Delta {
				return cmp.Compare(b.Delta, a.Delta)
			}
			return strings.Compare(a.client, b.client)
		})
	}
	slices.SortFunc(all, func(a, b *cause) int { return cmp.Or(len(b.cases)-len(a.cases), comparePlaces(a.Place, b.Place)) })
	return all
}

func comparePlaces(a, b score.Place) int {
	return cmp.Or(strings.Compare(a.Route, b.Route), strings.Compare(a.Path, b.Path), strings.Compare(a.Kind, b.Kind))
}

// rankCauses lists those that keep wants, in the order in which fixing them gains most.
func rankCauses(r run, all []*cause, usual baselines, clients ClientCounts, keep func(*cause) bool) (listed []Cause, cut int) {
	// A client would pass without its causes only if all are known, and nothing else is in doubt.
	needs := map[string][]int{}
	for i, c := range all {
		for _, s := range c.cases {
			if client := r.Clients[s.client]; !client.MoreCauses && r.doubt(client) == "" {
				needs[s.client] = append(needs[s.client], i)
			}
		}
	}
	listed = []Cause{}
	for _, step := range causerank.Rank(len(all), needs) {
		c := all[step.Cause]
		if !keep(c) {
			continue
		}
		if len(listed) == maxListedCauses {
			cut++
			continue
		}
		n := len(c.cases)
		listed = append(listed, Cause{
			ID: c.id, Route: c.Route, Path: c.Path, Kind: c.Kind, Clients: n,
			Fixes: step.Alone, PassRateAfter: float64(clients.Pass+step.SoFar) / float64(clients.Total),
			Delta:    Spread{c.cases[n-1].Delta, c.cases[(n-1)/2].Delta, c.cases[0].Delta},
			Examples: c.examples(r), LikelyCause: usual.likelyCause(c.Route, c.cases),
		})
	}
	return listed, cut
}

// examples are the worst, a middling and the mildest case.
func (c *cause) examples(r run) []Difference {
	kept := slices.DeleteFunc(slices.Clone(c.cases), func(s sighting) bool { return s.Example == nil })
	examples := []Difference{}
	for _, i := range slices.Compact([]int{0, (len(kept) - 1) / 2, len(kept) - 1})[:min(len(kept), causeExamples)] {
		d := shown(kept[i].Example)
		d.Client = kept[i].client
		examples = append(examples, d)
	}
	if field := r.Fields[delta.Over].Rows[score.FieldKey{Place: c.Place}]; field != nil && len(examples) == 0 {
		examples = append(examples, exampleOf(field))
	}
	return examples
}

func shownValues(v score.Values) Values { return Values{[]byte(v.Prod), []byte(v.Test), v.Clipped} }

func shown(e *score.Example) Difference {
	return Difference{ID: e.ID, Route: e.Place.Route, Path: e.Place.Path, Kind: e.Place.Kind, Delta: e.Delta, Values: shownValues(e.Values)}
}
