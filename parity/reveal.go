package parity

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/parity/internal/phrase"
)

const maxGroups = 1000

// meetList holds a run's clients against the user's list, groups them By its
// columns, and with Reveal names them. It changes no verdict.
func (s *settings) meetList(r run, result *Result) error {
	if s.Clients == nil || len(result.Results) == 0 {
		return nil
	}
	if len(r.Keys) > 0 && r.Keys[s.Redactor.Fingerprint()] == 0 {
		return errors.New("--clients: " + s.wrongKey(r))
	}
	places := make(map[string]int, len(result.Results))
	for i := range result.Results {
		places[result.Results[i].Client] = i
	}
	groups := make([]grouping, len(s.By))
	listed, met := 0, make([]bool, len(result.Results))
	for id, values := range s.Clients {
		listed++
		token := s.Redactor.Client(id)
		i, inRun := places[token]
		if !inRun {
			continue
		}
		for column := range groups {
			groups[column].add(cmp.Or(values[column], "(empty)"), result.Results[i].Verdict)
		}
		if met[i] = true; s.Reveal {
			result.Results[i].Client, result.Results[i].Token = strings.Clone(id), token
		}
	}
	others := 0
	for i := range met {
		if !met[i] {
			others++
			for column := range groups {
				groups[column].add("(not listed)", result.Results[i].Verdict)
			}
		}
	}
	for column, name := range s.By {
		result.By = append(result.By, groups[column].breakdown(name))
	}
	result.eachExample(func(d *Difference) {
		if i, known := places[d.Client]; known {
			d.Client = result.Results[i].Client
		}
	})
	if lacking := listed - len(met) + others; lacking > 0 {
		result.Warnings = append(result.Warnings, fmt.Sprintf("the run has no verdict on %s of the list's %s", phrase.Number(lacking), phrase.Count(listed, "client")))
	}
	if others > 0 && s.Reveal {
		result.Warnings = append(result.Warnings, fmt.Sprintf("the list does not reveal %s of the run's %s", phrase.Number(others), phrase.Count(len(result.Results), "client")))
	}
	return nil
}

// eachExample visits the differences that name their client.
func (r *Result) eachExample(visit func(*Difference)) {
	lists := [][]Field{r.WithinThreshold, r.Noise, r.Forgiven}
	for _, rule := range r.Rules {
		lists = append(lists, rule.Hid)
	}
	for _, fields := range lists {
		for i := range fields {
			visit(&fields[i].Example)
		}
	}
	for _, c := range r.Causes {
		for i := range c.Examples {
			visit(&c.Examples[i])
		}
	}
	for i := range r.Suggestions {
		visit(&r.Suggestions[i].Example)
	}
}

// A grouping counts clients by their value in one column.
type grouping map[string]*ClientCounts

func (g *grouping) add(value string, verdict Verdict) {
	if *g == nil {
		*g = grouping{}
	}
	if value = payload.Truncate(norm.NFC.String(value), maxName); (*g)[value] == nil {
		(*g)[strings.Clone(value)] = new(ClientCounts)
	}
	(*g)[value].add(verdict)
}

func (g grouping) breakdown(column string) Breakdown {
	var groups []Group
	for value, n := range g {
		groups = append(groups, Group{value, n.passRate(), *n})
	}
	slices.SortFunc(groups, func(a, b Group) int {
		return cmp.Or(b.Clients.Total-a.Clients.Total, strings.Compare(a.Value, b.Value))
	})
	cut := max(len(groups)-maxGroups, 0)
	groups = groups[:len(groups)-cut]
	slices.SortStableFunc(groups, func(a, b Group) int { return cmp.Compare(a.PassRate, b.PassRate) })
	return Breakdown{column, groups, cut}
}

func (s *settings) wrongKey(r run) string {
	return fmt.Sprintf("the run was recorded under the redaction key %s, and this one is %s: set DARKFORK_REDACT_KEY to the run's", listKeys(r), s.Redactor.Fingerprint())
}

func listKeys(r run) string {
	return payload.Truncate(strings.Join(slices.Sorted(maps.Keys(r.Keys)), ", "), 80)
}
