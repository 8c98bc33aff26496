package parity

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/darkfork/darkfork/parity/internal/score"
	"github.com/darkfork/darkfork/parity/internal/trait"
)

const (
	// traitAlpha bounds the chance that a run with no trait claims any.
	traitAlpha = 0.005

	maxTraits      = 3   // of one cause
	maxTraitCauses = 100 // those with the most clients

	// The field that differs is a trait only with this lead, since its own value seldom says why.
	minOwnLead = 0.9
)

// A traitSearch finds the traits of a run's causes. It changes nothing in the score.
type traitSearch struct {
	run    run
	causes []*cause // those that are tested
	routes []*routeTable
	list   listFacts
}

// A routeTable has a row for each sampled pair of one route.
type routeTable struct {
	route  string
	sample *score.ClientSample
	rows   []sampledRow // those of sample, and then any others that the samples of its causes have

	failing  map[score.Place][]int // the rows of a cause's own sample
	fraction map[score.Place]float64
	affected map[score.Place][]int // the rows of sample whose clients have a cause, on any route
	used     map[string][]int      // by route, the compared pairs that each row's client has there

	pairs, columns *trait.Table // nil until they are needed
}

type sampledRow struct {
	*score.Sampled
	client *score.Client
	label  trait.Label // for a cause that the client does not have
}

func newTraitSearch(r run, samples *score.Samples, causes []*cause, list clientList) *traitSearch {
	s := &traitSearch{run: r, list: listFacts{clientList: list, facts: map[string]string{}}}
	for _, c := range causes[:min(len(causes), maxTraitCauses)] {
		if len(c.clients) > 1 {
			s.causes = append(s.causes, c)
		}
	}
	if len(s.causes) == 0 {
		return s
	}
	byRoute := map[string]*routeTable{}
	for key, sample := range samples.Routes.Samples {
		if key.Run == r.RunID {
			byRoute[key.Route] = s.newRouteTable(key.Route, sample)
		}
	}
	for _, c := range s.causes {
		if t := byRoute[c.Route]; t != nil {
			s.addFailing(t, c, samples.Causes.Samples[score.SampleKey{Run: r.RunID, Place: c.Place}])
		}
	}
	for _, route := range slices.Sorted(maps.Keys(byRoute)) {
		t := byRoute[route]
		s.routes = append(s.routes, t)
		for i := 0; i < len(t.rows) && len(t.failing) > 0 && list.clients != nil; i++ {
			s.list.facts[t.rows[i].Client] = ""
		}
	}
	return s
}

func (s *traitSearch) newRouteTable(route string, sample *score.ClientSample) *routeTable {
	t := &routeTable{
		route: route, sample: sample, rows: make([]sampledRow, len(sample.Clients)),
		failing: map[score.Place][]int{}, fraction: map[score.Place]float64{}, affected: map[score.Place][]int{}, used: map[string][]int{},
	}
	for i := range t.rows {
		row := &t.rows[i]
		row.Sampled, row.client = &sample.Clients[i], s.run.Clients[sample.Clients[i].Client]
		switch {
		case s.run.fails(row.client):
			row.label = trait.Other
			for _, cc := range row.client.Causes {
				t.affected[*cc.Cause] = append(t.affected[*cc.Cause], i)
			}
		case !row.client.Over && s.run.inconclusiveReason(row.client) == "":
			row.label = trait.Passing
		}
	}
	return t
}

// addFailing finds a row for each sampled client of a cause on t's route. That is a pair which has the cause,
// unless the cause was found only later, in a played-back write or a repeat. sample may be nil.
func (s *traitSearch) addFailing(t *routeTable, c *cause, sample *score.ClientSample) {
	sample = cmp.Or(sample, new(score.ClientSample))
	rowOf := make(map[uint64]int, len(t.affected[c.Place])) // by the client's hash
	for _, row := range t.affected[c.Place] {
		rowOf[t.rows[row].Hash] = row
	}
	var rows []int
	for i := range sample.Clients {
		pair := &sample.Clients[i]
		client := s.run.Clients[pair.Client]
		if !s.run.fails(client) || !slices.ContainsFunc(client.Causes, func(cc score.ClientCause) bool { return *cc.Cause == c.Place }) {
			continue
		}
		row, known := rowOf[pair.Hash]
		if !known || t.rows[row].Pair != pair.Pair {
			row = len(t.rows)
			t.rows = append(t.rows, sampledRow{Sampled: pair, client: client})
		}
		rows = append(rows, row)
		delete(rowOf, pair.Hash)
	}
	if !sample.More {
		rows = slices.AppendSeq(rows, maps.Values(rowOf))
	}
	t.failing[c.Place], t.fraction[c.Place] = rows, float64(len(rows))/float64(len(c.clients))
}

// contrast sets a cause's clients against the others that used its route.
func (t *routeTable) contrast(c *cause, alpha float64) *trait.Contrast {
	if t.used[c.Route] == nil {
		t.used[c.Route] = make([]int, len(t.rows))
		for i, row := range t.rows {
			t.used[c.Route][i] = row.client.NetCompared(c.Route)
		}
	}
	k := &trait.Contrast{Labels: make([]trait.Label, len(t.rows)), Pairs: t.used[c.Route], Weight: 1, Alpha: alpha}
	for i, row := range t.rows {
		if t.route == c.Route || k.Pairs[i] > 0 {
			k.Labels[i] = row.label
		}
	}
	failing := t.affected[c.Place]
	if t.route == c.Route {
		for _, row := range failing {
			k.Labels[row] = trait.Unused
		}
		failing, k.Weight = t.failing[c.Place], t.fraction[c.Place]/t.sample.Fraction()
	}
	for _, row := range failing {
		k.Labels[row] = trait.Failing
	}
	return k
}

// A foundTrait is a trait that has passed its test.
type foundTrait struct {
	trait.Trait
	route string // empty if it is the cause's
	own   bool   // it is about the field that differs
}

// addTo sets the traits of the causes that a result lists.
func (s *traitSearch) addTo(listed []Cause) {
	for i := range listed {
		l := &listed[i]
		place := score.Place{Route: l.Route, Path: l.Path, Kind: l.Kind, Statuses: l.Statuses}
		if at := slices.IndexFunc(s.causes, func(c *cause) bool { return c.Place == place }); at >= 0 {
			for _, t := range plainest(s.find(s.causes[at])) {
				l.Traits = append(l.Traits, t.result())
			}
		}
	}
}

// find gives each cause an equal part of traitAlpha. A third of that is for the cause's route, a third
// for the list, and a third for all other routes.
func (s *traitSearch) find(c *cause) (found []foundTrait) {
	alpha := traitAlpha / float64(3*len(s.causes))
	for _, t := range s.routes {
		own, seen := t.route == c.Route, len(t.failing[c.Place])
		route, share := "", alpha
		if !own {
			route, share, seen = t.route, alpha/float64(len(s.routes)-1), len(t.affected[c.Place])
			if 2*float64(seen) < float64(len(c.clients))*t.sample.Fraction() { // most of them never came here
				continue
			}
		}
		if seen < 2 {
			continue
		}
		if t.pairs == nil {
			t.pairs = trait.NewTable(len(t.rows), func(i int) string { return t.rows[i].Facts })
		}
		contrast := t.contrast(c, share)
		traits := t.pairs.Find(contrast)
		if own && len(s.list.facts) > 0 {
			if t.columns == nil {
				t.columns = trait.NewTable(len(t.rows), func(i int) string { return s.list.facts[t.rows[i].Client] })
			}
			traits = append(traits, slices.DeleteFunc(t.columns.Find(contrast), s.list.mustHide)...)
		}
		for _, f := range traits {
			f.Partial = f.Partial || t.sample.More || own && seen < len(c.clients)
			differs := own && f.Field == inAnswer[:1]+c.Path && c.Path != "$"
			if !differs || f.Lead() >= minOwnLead {
				found = append(found, foundTrait{f, route, differs})
			}
		}
	}
	return found
}

// merit is a trait's lead, less a little if it is harder to read or was freer to fit the data.
func (t *foundTrait) merit() float64 {
	merit := t.Lead()
	if t.Test >= trait.OneOf {
		merit -= 0.03
	}
	if t.own {
		merit -= 0.05
	}
	return merit
}

// plainest returns the best few traits. One after the first must misplace at most three times as many
// clients, and say something new.
func plainest(found []foundTrait) (chosen []foundTrait) {
	hidden := func(t *foundTrait) bool { return len(t.Values) > 0 && strings.HasPrefix(t.Values[0].Text, "[") }
	slices.SortFunc(found, func(a, b foundTrait) int {
		return cmp.Or(cmp.Compare(b.merit(), a.merit()), b.Failing-a.Failing, cmp.Compare(a.Test, b.Test), compareBools(hidden(&a), hidden(&b)),
			compareBools(a.route != "", b.route != ""), cmp.Compare(a.Field[0], b.Field[0]), len(a.Field)-len(b.Field),
			strings.Compare(a.Field, b.Field), strings.Compare(a.route, b.route))
	})
	present := slices.DeleteFunc(slices.Clone(found), func(t foundTrait) bool { return t.Test != trait.Present })
	for _, t := range found {
		if len(chosen) < maxTraits && 1-t.Lead() <= 3*(1-found[0].Lead()) && !slices.ContainsFunc(chosen, t.repeats) && !slices.ContainsFunc(present, t.followsFrom) {
			chosen = append(chosen, t)
		}
	}
	return chosen
}

// repeats reports whether t adds nothing to an earlier trait: it is about that field or one around or inside it, or
// it has the same counts and no value to name.
func (t *foundTrait) repeats(earlier foundTrait) bool {
	return t.Field == earlier.Field || isInside(t.Field, earlier.Field) || isInside(earlier.Field, t.Field) ||
		t.countsAs(earlier) && (t.Test != trait.Is || t.own)
}

// followsFrom reports whether t only says that an object around its field is present.
func (t *foundTrait) followsFrom(present foundTrait) bool {
	return t.countsAs(present) && t.route == present.route && isInside(t.Field, present.Field)
}

func (t *foundTrait) countsAs(other foundTrait) bool {
	return t.Failing == other.Failing && t.Passing == other.Passing
}

func isInside(path, outer string) bool {
	rest, ok := strings.CutPrefix(path, outer)
	return ok && (strings.HasPrefix(rest, ".") || strings.HasPrefix(rest, "["))
}

var testNames = map[trait.Test]string{
	trait.Is: "is", trait.OneOf: "is", trait.IsNot: "is not", trait.Present: "is present", trait.Absent: "is absent",
	trait.Over: "is over", trait.Under: "is under", trait.Longer: "is longer than", trait.Shorter: "is shorter than",
}

func (t *foundTrait) result() Trait {
	r := Trait{
		In: map[byte]string{inAnswer[0]: inAnswer, inRequest[0]: inRequest, inColumn[0]: inColumn}[t.Field[0]], Route: t.route, Field: t.Field[1:], Test: testNames[t.Test],
		Failing: t.Failing, FailingSeen: t.FailingSeen, Passing: t.Passing, PassingSeen: t.PassingSeen, Sampled: t.Partial,
	}
	for _, v := range t.Values {
		switch {
		case v.Null:
			r.Test += " null"
		case v.Text == "":
			r.Test += " empty"
		default:
			r.Values = append(r.Values, v.Text)
		}
	}
	if t.Test >= trait.Longer && t.Test <= trait.Under {
		r.Values = []string{strconv.FormatFloat(t.Bound, 'f', -1, 64)}
	}
	r.Text = r.Sentence(func(text string) string { return "`" + text + "`" })
	return r
}
