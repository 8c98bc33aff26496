package parity

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/darkfork/darkfork/parity/internal/delta"
	"github.com/darkfork/darkfork/parity/internal/score"
)

const (
	maxListedCauses = 1000
	causeExamples   = 3
)

// A cause is a place where answers differ, and the failing clients that differ there.
type cause struct {
	score.Place
	id      string
	clients []affectedClient // largest delta first
}

// An affectedClient is a client that has a cause, with its worst difference there.
type affectedClient struct {
	client string
	*score.ClientCause
	size float64 // Delta with no cap, or 0 if the difference has no size
}

// causeID is stored in histories and quoted in bug reports, so it must never change.
func causeID(p score.Place) string {
	if label := callLabel(p.Path); label != "" {
		callee, field := splitWritePath(p.Path)
		p.Path = label + normalizeCallee(callee) + " " + field
	}
	sum := sha256.Sum256([]byte(normalizeRoute(p.Route) + "\x00" + p.Path + "\x00" + p.Kind + p.Statuses))
	return hex.EncodeToString(sum[:4])
}

// causesOf returns the causes of a run, those with the most clients first.
func causesOf(r run) []*cause {
	var all []*cause
	byPlace := map[score.Place]*cause{}
	for name, client := range r.failingClients {
		for i := range client.Causes {
			cc := &client.Causes[i]
			c := byPlace[*cc.Cause]
			if c == nil {
				c = &cause{Place: *cc.Cause, id: causeID(*cc.Cause)}
				byPlace[c.Place] = c
				all = append(all, c)
			}
			c.clients = append(c.clients, affectedClient{name, cc, sizeOf(cc)})
		}
	}
	for _, c := range all {
		slices.SortFunc(c.clients, func(a, b affectedClient) int {
			if a.Delta != b.Delta {
				return cmp.Compare(b.Delta, a.Delta)
			}
			if a.size != b.size {
				return cmp.Compare(b.size, a.size)
			}
			return strings.Compare(a.client, b.client)
		})
	}
	slices.SortFunc(all, func(a, b *cause) int { return cmp.Or(len(b.clients)-len(a.clients), comparePlaces(a.Place, b.Place)) })
	return all
}

func comparePlaces(a, b score.Place) int {
	return cmp.Or(strings.Compare(a.Route, b.Route), strings.Compare(a.Path, b.Path), strings.Compare(a.Kind, b.Kind), strings.Compare(a.Statuses, b.Statuses))
}

// rankCauses lists in result the causes for which keep is true and their bugs, in the order in which
// fixing them makes the most clients pass.
func rankCauses(result *Result, r run, all []*cause, baselines callBaselines, keep func(*Bug, *cause) bool) {
	result.Causes, result.Bugs = []Cause{}, []Bug{}
	for _, bug := range rankBugs(r, all, result.Clients) {
		listed, cut := len(result.Causes), result.CausesCut
		for _, c := range bug.causes {
			switch {
			case !keep(&bug.Bug, c.cause):
			case len(result.Causes) == maxListedCauses:
				result.CausesCut++
			default:
				result.Causes = append(result.Causes, c.describe(r, &bug.Bug, baselines))
			}
		}
		if len(result.Causes) > listed {
			result.Bugs = append(result.Bugs, bug.Bug)
		} else if result.CausesCut > cut {
			result.BugsCut++
		}
	}
}

func (c rankedCause) describe(r run, bug *Bug, baselines callBaselines) Cause {
	n, differences := len(c.clients), c.differences(r)
	return Cause{
		ID: c.id, Bug: bug.ID, Route: c.Route, Path: c.Path, Kind: c.Kind, Statuses: c.Statuses, Clients: n, Default: c.restsOn(),
		Fixes: bug.Fixes, PassRateAfter: bug.PassRateAfter, FixesAlone: c.alone,
		Delta: Spread{c.clients[n-1].Delta, c.clients[(n-1)/2].Delta, c.clients[0].Delta},
		Size:  c.sizes(differences), Pattern: patternOf(c.cause, differences),
		Examples: c.examples(r), LikelyCause: c.likelyCause(r, baselines),
	}
}

// examples returns the worst, the median and the mildest of the clients' examples.
func (c *cause) examples(r run) []Difference {
	kept := slices.DeleteFunc(slices.Clone(c.clients), func(a affectedClient) bool { return a.Example == nil })
	examples := []Difference{}
	for _, i := range slices.Compact([]int{0, (len(kept) - 1) / 2, len(kept) - 1})[:min(len(kept), causeExamples)] {
		d := differenceOf(kept[i].Example)
		d.Client = kept[i].client
		examples = append(examples, d)
	}
	if field := r.Fields[delta.Over].Rows[score.FieldKey{Place: c.Place}]; field != nil && len(examples) == 0 {
		examples = append(examples, exampleOf(field))
	}
	return examples
}

func valuesOf(v score.Values) Values { return Values{[]byte(v.Prod), []byte(v.Test), v.Clipped, v.How} }

func differenceOf(e *score.Example) Difference {
	d := Difference{ID: e.ID, Route: e.Place.Route, Path: e.Place.Path, TestPath: e.TestPath, Kind: e.Place.Kind, Delta: e.Delta, Size: e.Size, Values: valuesOf(e.Values), Readable: e.Readable, Others: int(e.Others)}
	if e.Control != "" {
		d.Control = []byte(e.Control)
	}
	return d
}
