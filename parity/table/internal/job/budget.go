package job

import (
	"math/big"
	"math/bits"
	"slices"
)

// maxSteps limits the search, and so its time. When it is reached, the best choice so far is used.
const maxSteps = 20_000

// Pick chooses the budget jobs that together cover the most combinations of tags. A combination is a single tag,
// or two tags of one job. It returns the jobs' indexes in order, how many combinations they cover, and how many
// there are.
//
// The search is branch and bound. It starts with the greedy choice, and prunes a branch when the largest remaining
// gains cannot beat the best choice so far. It is deterministic.
func Pick(tags [][]string, budget int) (picks []int, covered, total int) {
	ids := map[[2]string]int{}
	s := search{covers: make([]*big.Int, len(tags)), bestCovered: -1}
	var all []int
	for job, jobTags := range tags {
		s.covers[job] = new(big.Int)
		all = append(all, job)
		for _, a := range jobTags {
			for _, b := range jobTags {
				pair := [2]string{min(a, b), max(a, b)}
				if _, known := ids[pair]; !known {
					ids[pair] = len(ids)
				}
				s.covers[job].SetBit(s.covers[job], ids[pair], 1)
			}
		}
	}
	s.extend(nil, new(big.Int), all, min(budget, len(tags)))
	slices.Sort(s.best)
	return s.best, s.bestCovered, len(ids)
}

type search struct {
	covers             []*big.Int // for each job, the bit set of its combinations
	best               []int
	bestCovered, steps int
}

// extend tries the ways to add slots more jobs from candidates to those already picked.
func (s *search) extend(picked []int, covered *big.Int, candidates []int, slots int) {
	have := popCount(covered)
	s.steps++
	if slots == 0 {
		if have > s.bestCovered {
			s.best, s.bestCovered = slices.Clone(picked), have
		}
		return
	}
	gain, scratch := map[int]int{}, new(big.Int)
	for _, job := range candidates {
		gain[job] = popCount(scratch.AndNot(s.covers[job], covered))
	}
	candidates = slices.SortedStableFunc(slices.Values(candidates), func(a, b int) int { return gain[b] - gain[a] })
	for i := 0; i+slots <= len(candidates) && (s.best == nil || s.steps < maxSteps); i++ {
		bound := have
		for _, job := range candidates[i : i+slots] {
			bound += gain[job]
		}
		if bound <= s.bestCovered {
			return
		}
		job := candidates[i]
		s.extend(append(picked, job), new(big.Int).Or(covered, s.covers[job]), candidates[i+1:], slots-1)
	}
}

func popCount(set *big.Int) (n int) {
	for _, word := range set.Bits() {
		n += bits.OnesCount(uint(word))
	}
	return n
}
