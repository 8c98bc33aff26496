// Package causerank groups causes into bugs, and orders either by how many clients pass once they are fixed.
//
// A client passes only when all of its causes are fixed, so a cause may not
// help alone. So the ranking is greedy over sets: each round
// picks the set of causes that makes the most clients pass per cause in the set.
package causerank

import (
	"cmp"
	"encoding/binary"
	"slices"
)

// maxRounds limits the greedy rounds. The remaining causes follow in numerical order.
const maxRounds = 200

// A Step is one cause in the ranking.
type Step struct {
	Cause int
	Alone int // the clients that have no other cause
}

// A group counts the clients that have the same unfixed causes.
type group struct {
	unfixed []int
	clients int
}

type ranking struct {
	groups  map[string]*group
	byCause [][]*group // a group that was merged into another stays here, with no clients
	alone   []int
	fixed   []bool
	steps   []Step
}

// Rank orders the causes 0 to n-1, given each client's causes in ascending order. In a tie,
// the lower number comes first.
func Rank(n int, clients [][]int) []Step {
	r := ranking{groups: map[string]*group{}, byCause: make([][]*group, n), alone: make([]int, n), fixed: make([]bool, n)}
	for _, causes := range clients {
		if len(causes) == 1 {
			r.alone[causes[0]]++
		}
		g := &group{slices.Clone(causes), 1}
		if r.addGroup(g) {
			for _, c := range causes {
				r.byCause[c] = append(r.byCause[c], g)
			}
		}
	}
	for round := 0; round < maxRounds && len(r.groups) > 0; round++ {
		for _, c := range slices.Clone(r.best().unfixed) {
			r.fix(c)
		}
	}
	for c := range n {
		if !r.fixed[c] {
			r.fix(c)
		}
	}
	return r.steps
}

func (g *group) key() string {
	var key []byte
	for _, c := range g.unfixed {
		key = binary.AppendUvarint(key, uint64(c))
	}
	return string(key)
}

// addGroup adds g and returns true if no group has the same causes. Otherwise it moves g's
// clients to that group.
func (r *ranking) addGroup(g *group) bool {
	key := g.key()
	if first := r.groups[key]; first != nil {
		first.clients += g.clients
		g.clients = 0
		return false
	}
	r.groups[key] = g
	return true
}

// best returns the group with the most clients per cause. A tie goes to the group with fewer
// causes, and then to the one with lower numbers.
func (r *ranking) best() (best *group) {
	for _, g := range r.groups {
		if best == nil {
			best = g
		}
		advantage := cmp.Or(g.clients*len(best.unfixed)-best.clients*len(g.unfixed), len(best.unfixed)-len(g.unfixed))
		if advantage > 0 || advantage == 0 && slices.Compare(g.unfixed, best.unfixed) < 0 {
			best = g
		}
	}
	return best
}

func (r *ranking) fix(cause int) {
	for _, g := range r.byCause[cause] {
		if g.clients == 0 {
			continue
		}
		delete(r.groups, g.key())
		g.unfixed = slices.DeleteFunc(g.unfixed, func(c int) bool { return c == cause })
		if len(g.unfixed) > 0 {
			r.addGroup(g)
		}
	}
	r.fixed[cause] = true
	r.steps = append(r.steps, Step{cause, r.alone[cause]})
}
