package parity

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/internal/phrase"
	"github.com/darkfork/darkfork/redact"
)

const maxGroups = 1000

// A clientList is the user's list of real client ids.
type clientList struct {
	clients  iter.Seq2[string, []string] // each id with its value in each column; nil if there is no list
	columns  []string                    // those to group by
	others   []string                    // those whose values follow
	reveal   bool
	redactor *redact.Redactor
}

// apply matches a run's clients against the list. It groups them by each column, warns
// of clients that are on one side only, and with reveal replaces tokens by real ids. It
// changes no verdict. It gives visit the token and the values of each listed client of the run.
func (l clientList) apply(r run, result *Result, visit func(token string, values []string)) error {
	if l.clients == nil || len(result.Results) == 0 {
		return nil
	}
	if len(r.Keys) > 0 && r.Keys[l.redactor.Fingerprint()] == 0 {
		return errors.New("--clients: " + wrongKeyAdvice(r, l.redactor))
	}
	indexOf := make(map[string]int, len(result.Results))
	for i := range result.Results {
		indexOf[result.Results[i].Client] = i
	}
	groups := make([]grouping, len(l.columns))
	inList := make([]bool, len(result.Results))
	listed := 0
	for id, values := range l.clients {
		listed++
		token := l.redactor.Client(id)
		i, inRun := indexOf[token]
		if !inRun {
			continue
		}
		for column := range groups {
			groups[column].add(cmp.Or(values[column], "(empty)"), &result.Results[i])
		}
		visit(token, values)
		inList[i] = true
		if l.reveal {
			result.Results[i].Client, result.Results[i].Token = strings.Clone(id), token
		}
	}
	unlisted := 0
	for i := range inList {
		if !inList[i] {
			unlisted++
			for column := range groups {
				groups[column].add("(not listed)", &result.Results[i])
			}
		}
	}
	for column, name := range l.columns {
		result.By = append(result.By, groups[column].breakdown(name))
	}
	result.eachExample(func(d *Difference) {
		if i, known := indexOf[d.Client]; known {
			d.Client = result.Results[i].Client
		}
	})
	if notInRun := listed - len(inList) + unlisted; notInRun > 0 {
		result.Warnings = append(result.Warnings, fmt.Sprintf("the run has no verdict on %s of the list's %s", phrase.Number(notInRun), phrase.Count(listed, "client")))
	}
	if unlisted > 0 && l.reveal {
		result.Warnings = append(result.Warnings, fmt.Sprintf("the list does not reveal %s of the run's %s", phrase.Number(unlisted), phrase.Count(len(result.Results), "client")))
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
	for _, a := range r.Accepted {
		if a.Field != nil {
			visit(&a.Field.Example)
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

func (g *grouping) add(value string, c *ClientResult) {
	if *g == nil {
		*g = grouping{}
	}
	value = payload.Truncate(norm.NFC.String(value), maxName)
	if (*g)[value] == nil {
		(*g)[strings.Clone(value)] = new(ClientCounts)
	}
	(*g)[value].add(c.Verdict, len(c.Accepted) > 0)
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

func wrongKeyAdvice(r run, redactor *redact.Redactor) string {
	return fmt.Sprintf("the run was recorded under the redaction key %s, and this one is %s: set DARKFORK_REDACT_KEY to the run's", listKeys(r), redactor.Fingerprint())
}

func listKeys(r run) string {
	return payload.Truncate(strings.Join(slices.Sorted(maps.Keys(r.Keys)), ", "), 80)
}
