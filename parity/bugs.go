package parity

import (
	"slices"
	"sync"

	"github.com/darkfork/darkfork/parity/internal/causerank"
	"github.com/darkfork/darkfork/parity/internal/score"
)

// A rankedBug is a Bug with its causes.
type rankedBug struct {
	Bug
	causes []rankedCause
}

// A rankedCause is a cause with the number of clients that it alone fails.
type rankedCause struct {
	*cause
	alone int
}

// rankBugs groups the causes into bugs, in the order in which fixing them makes the most clients pass.
func rankBugs(r run, all []*cause, counts ClientCounts) []rankedBug {
	clients, fixable := causesByClient(r, all)
	clientsOn := sync.OnceValue(func() map[string]int { return clientsByRoute(r) })
	groups := causerank.Bugs(len(all), clients, func(i, j int, o causerank.Overlap) bool {
		return o.IsExact() || o.IsBeyondChance(min(clientsOn()[all[i].Route], clientsOn()[all[j].Route]))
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

	// A client passes once the last of its bugs is fixed.
	position := make([]int, len(groups))
	for i, step := range steps {
		position[step.Cause] = i
	}
	alone, freed := make([]int, len(all)), make([]int, len(groups))
	for i, causes := range clients[:fixable] {
		if len(causes) == 1 {
			alone[causes[0]]++
		}
		freed[slices.MaxFunc(bugsByClient[i], func(a, b int) int { return position[a] - position[b] })]++
	}

	ranked, passing := make([]rankedBug, len(steps)), counts.Pass
	for i, step := range steps {
		passing += freed[step.Cause]
		b := &ranked[i]
		b.Bug = Bug{
			ID: all[groups[step.Cause][0]].id, Clients: having[step.Cause], Fixes: step.Alone, PassRateAfter: float64(passing) / float64(counts.Total),
		}
		for _, c := range groups[step.Cause] {
			b.Causes, b.causes = append(b.Causes, all[c].id), append(b.causes, rankedCause{all[c], alone[c]})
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

func clientsByRoute(r run) map[string]int {
	counts := map[string]int{}
	for _, c := range r.Clients {
		for route := range c.Balances() {
			counts[*route]++
		}
	}
	return counts
}
