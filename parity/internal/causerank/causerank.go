// Package causerank orders causes by how many clients pass once they are fixed.
//
// A client passes only when all of its causes are gone, and one bug often shows as
// several causes that gain nothing alone. So each step takes the set of causes
// that frees the most clients for each cause in it.
package causerank

import (
	"cmp"
	"encoding/binary"
	"slices"
)

// maxRounds bounds the sets that are chosen with care. The causes that are left
// follow in the order of their numbers.
const maxRounds = 200

// A Step is the fixing of one cause.
type Step struct {
	Cause int
	Alone int // the clients that have no other
	SoFar int // the clients that have none but this and those before it
}

// A group is the clients that have the same causes left.
type group struct {
	left    []int
	clients int
}

type ranking struct {
	groups map[string]*group
	having [][]*group // by cause; a group that has joined another has no clients
	alone  []int
	fixed  []bool
	freed  int
	steps  []Step
}

// Rank orders the causes 0 to n-1, given each client's in rising order. Where it
// is a tie, the lower number comes first.
func Rank(n int, clients map[string][]int) []Step {
	r := ranking{groups: map[string]*group{}, having: make([][]*group, n), alone: make([]int, n), fixed: make([]bool, n)}
	for _, causes := range clients {
		if len(causes) == 1 {
			r.alone[causes[0]]++
		}
		if g := (&group{slices.Clone(causes), 1}); r.join(g) {
			for _, c := range causes {
				r.having[c] = append(r.having[c], g)
			}
		}
	}
	for round := 0; round < maxRounds && len(r.groups) > 0; round++ {
		for _, c := range slices.Clone(r.best().left) {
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
	for _, c := range g.left {
		key = binary.AppendUvarint(key, uint64(c))
	}
	return string(key)
}

// join reports whether g is the first with its causes. Otherwise it gives up its clients.
func (r *ranking) join(g *group) bool {
	key := g.key()
	if first := r.groups[key]; first != nil {
		first.clients, g.clients = first.clients+g.clients, 0
		return false
	}
	r.groups[key] = g
	return true
}

func (r *ranking) best() (best *group) {
	for _, g := range r.groups {
		if best == nil {
			best = g
		}
		lead := cmp.Or(g.clients*len(best.left)-best.clients*len(g.left), len(best.left)-len(g.left))
		if lead > 0 || lead == 0 && slices.Compare(g.left, best.left) < 0 {
			best = g
		}
	}
	return best
}

func (r *ranking) fix(cause int) {
	for _, g := range r.having[cause] {
		if g.clients == 0 {
			continue
		}
		delete(r.groups, g.key())
		if g.left = slices.DeleteFunc(g.left, func(c int) bool { return c == cause }); len(g.left) == 0 {
			r.freed += g.clients
		} else {
			r.join(g)
		}
	}
	r.fixed[cause], r.steps = true, append(r.steps, Step{cause, r.alone[cause], r.freed})
}
