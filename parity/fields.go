package parity

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/darkfork/darkfork/parity/internal/delta"
	"github.com/darkfork/darkfork/parity/internal/score"
)

const (
	maxListedFields = 1000
	maxListedHidden = 20 // for each rule
	maxListedRoutes = 1000
)

func exampleOf(f *score.Field) Difference {
	d := differenceOf(f.Example)
	d.Client = f.Client
	return d
}

// shorten returns up to limit items, and counts the rest.
func shorten[T any](list []T, limit int) (kept []T, cut int) {
	n := min(len(list), limit)
	return list[:n], len(list) - n
}

// fieldsOf returns up to limit fields of a class, the most common first, and counts the rest. keep filters them,
// unless it is nil.
func fieldsOf(r run, class delta.Class, limit int, keep func(score.FieldKey) bool) (fields []Field, cut int) {
	rows := r.Fields[class].Rows
	keys := slices.DeleteFunc(slices.Collect(maps.Keys(rows)), func(k score.FieldKey) bool { return keep != nil && !keep(k) })
	slices.SortFunc(keys, func(a, b score.FieldKey) int {
		return cmp.Or(rows[b].Pairs-rows[a].Pairs, comparePlaces(a.Place, b.Place))
	})
	fields = []Field{}
	keys, cut = shorten(keys, limit)
	for _, k := range keys {
		example := exampleOf(rows[k])
		if class == delta.Noise {
			example.excuseAsNoise()
		}
		fields = append(fields, Field{k.Route, k.Path, k.Kind, rows[k].Pairs, example})
	}
	return fields, cut
}

// forgivenFields returns the fields that are over the threshold but made no client fail,
// because MaxFailingPairs allowed it.
func forgivenFields(r run, causes []*cause) (fields []Field, cut int) {
	failing := map[score.Place]bool{}
	for _, c := range causes {
		failing[c.Place] = true
	}
	return fieldsOf(r, delta.Over, maxListedFields, func(k score.FieldKey) bool {
		client := r.Clients[r.Fields[delta.Over].Rows[k].Client]
		return !failing[k.Place] && !r.fails(client)
	})
}

func ruleEffects(r run, rules []*rule) []RuleEffect {
	effects := []RuleEffect{}
	for _, rule := range rules {
		use := cmp.Or(r.Rules[rule.ID], new(score.RuleUse))
		hid, cut := fieldsOf(r, delta.Hidden, maxListedHidden, func(k score.FieldKey) bool { return k.Rule == rule.ID })
		effects = append(effects, RuleEffect{
			Rule: rule.ID + 1, Summary: rule.summary, Sentence: rule.sentence(), Matched: use.Matched, Pairs: use.Pairs,
			WholePairs: rule.ignoresPair || rule.uncomparedIf != nil,
			Hid:        hid, HidCut: cut,
		})
	}
	return effects
}

func routesOf(r run) []Route {
	latency := func(h score.Histogram) *Latency {
		if len(h) == 0 {
			return nil
		}
		return &Latency{h.Percentile(50), h.Percentile(95), h.Percentile(99)}
	}
	routes := []Route{}
	for name, n := range r.Routes.Rows {
		routes = append(routes, Route{string(name), n.Pairs, n.Compared, n.Failing, n.Succeeded, sameness(n.Answers), latency(n.Prod), latency(n.Test)})
	}
	slices.SortFunc(routes, func(a, b Route) int { return cmp.Or(b.Pairs-a.Pairs, strings.Compare(a.Route, b.Route)) })
	return routes[:min(len(routes), maxListedRoutes)]
}
