package parity

import (
	"slices"
	"sync"

	"github.com/darkfork/darkfork/parity/internal/causerank"
	"github.com/darkfork/darkfork/parity/internal/delta"
	"github.com/darkfork/darkfork/parity/internal/score"
)

// A rankedBug is a Bug with its causes.
type rankedBug struct {
	Bug
	causes []rankedCause
}

// A rankedCause is a cause with the fields of a Cause that depend on the others.
type rankedCause struct {
	*cause
	fixes         int
	passRateAfter float64
}

// rankBugs groups the causes into bugs, in the order in which fixing them makes the most clients pass.
func rankBugs(r run, all []*cause, counts ClientCounts) []rankedBug {
	clients, fixable := causesByClient(r, all)
	clientsOn := sync.OnceValue(func() map[string]int { return clientsByRoute(r) })
	groups := causerank.Bugs(len(all), clients, func(i, j int, o causerank.Overlap) bool {
		a, b := all[i], all[j]
		return o.IsExact() && areRelated(a.Place, b.Place) || o.IsBeyondChance(min(clientsOn()[a.Route], clientsOn()[b.Route]))
	})
	bugOf := make([]int, len(all))
	for bug, causes := range groups {
		for _, c := range causes {
			bugOf[c] = bug
		}
	}
	bugsByClient, having := make([][]int, len(clients)), make([]int, len(groups))
	for i, causes := range clients {
		bugs := make([]int, len(causes))
		for j, c := range causes {
			bugs[j] = bugOf[c]
		}
		slices.Sort(bugs)
		bugsByClient[i] = slices.Compact(bugs)
		for _, bug := range bugsByClient[i] {
			having[bug]++
		}
	}
	steps := causerank.Rank(len(groups), bugsByClient[:fixable])

	// A client passes once the last of its causes is fixed.
	position, next := make([]int, len(all)), 0
	for _, step := range steps {
		for _, c := range groups[step.Cause] {
			position[c], next = next, next+1
		}
	}
	alone, freed := make([]int, len(all)), make([]int, len(all))
	for _, causes := range clients[:fixable] {
		if len(causes) == 1 {
			alone[causes[0]]++
		}
		freed[slices.MaxFunc(causes, func(a, b int) int { return position[a] - position[b] })]++
	}

	ranked, passing := make([]rankedBug, len(steps)), counts.Pass
	for i, step := range steps {
		b := &ranked[i]
		b.Bug = Bug{ID: all[groups[step.Cause][0]].id, Clients: having[step.Cause], Fixes: step.Alone}
		for _, c := range groups[step.Cause] {
			passing += freed[c]
			b.PassRateAfter = float64(passing) / float64(counts.Total)
			b.Causes, b.causes = append(b.Causes, all[c].id), append(b.causes, rankedCause{all[c], alone[c], b.PassRateAfter})
		}
	}
	return ranked
}

// causesByClient returns the causes of each failing client, as indexes of all. Fixing them makes the first
// fixable clients pass: all of their causes are known, and nothing else makes them inconclusive.
func causesByClient(r run, all []*cause) (clients [][]int, fixable int) {
	byPlace := make(map[score.Place]int, len(all))
	for i, c := range all {
		byPlace[c.Place] = i
	}
	var others [][]int
	for _, client := range r.failingClients {
		if len(client.Causes) == 0 {
			continue
		}
		causes := make([]int, len(client.Causes))
		for i, cc := range client.Causes {
			causes[i] = byPlace[*cc.Cause]
		}
		if !client.MoreCauses && r.inconclusiveReason(client) == "" {
			clients = append(clients, causes)
		} else {
			others = append(others, causes)
		}
	}
	return append(clients, others...), len(clients)
}

// areRelated reports whether two places are in one answer, or are one field on two routes. The same
// clients then make them one bug, even if those are a single client or all.
func areRelated(a, b score.Place) bool {
	hasBody := func(p score.Place) bool { return p.Kind != string(delta.Status) && p.Kind != string(delta.NoAnswer) }
	return a.Route == b.Route && hasBody(a) && hasBody(b) || a.Path == b.Path && a.Kind == b.Kind && a.Path != "$"
}

func clientsByRoute(r run) map[string]int {
	counts := map[string]int{}
	for _, c := range r.Clients {
		for route := range c.Balances() {
			counts[*route]++
		}
	}
	return counts
}
