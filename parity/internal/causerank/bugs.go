package causerank

import (
	"math"
	"slices"
)

const (
	// Two causes have nearly the same clients if they share this many tenths of those that have either.
	nearlyAll = 9
	// maxChance is how rarely two unrelated causes may share as many clients as those of a bug.
	maxChance = 0.001
)

// An Overlap counts the clients of two causes, and those that have both.
type Overlap struct{ A, B, Both int }

// IsExact reports whether the two causes have the same clients.
func (o Overlap) IsExact() bool { return o.A == o.Both && o.B == o.Both }

// IsBeyondChance reports whether two causes that each picked their clients at random, out of this many,
// would hardly share as many. One shared client never shows that.
func (o Overlap) IsBeyondChance(clients int) bool {
	clients = max(clients, o.A+o.B-o.Both)
	chance := logChoose(o.A, o.Both) + logChoose(clients-o.A, o.B-o.Both) - logChoose(clients, o.B)
	return o.Both > 1 && o.Both*clients > o.A*o.B && chance < math.Log(maxChance)
}

func logChoose(n, k int) float64 {
	logFactorial := func(n int) float64 {
		f, _ := math.Lgamma(float64(n + 1))
		return f
	}
	return logFactorial(n) - logFactorial(k) - logFactorial(n-k)
}

// Bugs groups the causes 0 to n-1, which are numbered from the one with the most clients down, given each
// client's causes. A cause joins the first bug whose first cause has nearly the same clients, if isOneBug
// agrees. The bugs and their causes are in ascending order.
func Bugs(n int, clients [][]int, isOneBug func(a, b int, o Overlap) bool) (bugs [][]int) {
	having := make([][]int32, n)
	for i, causes := range clients {
		for _, c := range causes {
			having[c] = append(having[c], int32(i))
		}
	}
	joined, shared := make([]bool, n), make([]int, n)
	var met []int // the causes whose shared is not 0
	for a := range n {
		if joined[a] {
			continue
		}
		bug := []int{a}
		if a+1 < n && 10*len(having[a+1]) >= nearlyAll*len(having[a]) {
			for _, i := range having[a] {
				for _, b := range clients[i] {
					if shared[b]++; shared[b] == 1 {
						met = append(met, b)
					}
				}
			}
		}
		slices.Sort(met)
		for _, b := range met {
			o := Overlap{len(having[a]), len(having[b]), shared[b]}
			if b > a && !joined[b] && 10*o.Both >= nearlyAll*(o.A+o.B-o.Both) && isOneBug(a, b, o) {
				bug, joined[b] = append(bug, b), true
			}
			shared[b] = 0
		}
		bugs, met = append(bugs, bug), met[:0]
	}
	return bugs
}
