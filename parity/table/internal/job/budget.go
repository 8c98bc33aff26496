package job

import (
	"math/big"
	"math/bits"
	"slices"
)

// maxSteps bounds the search, and so its time. Past it, the best choice so far stands.
const maxSteps = 20_000

// Pick chooses the budget's worth of jobs that cover the most combinations of tags: each tag
// alone, and each two that one job has. It returns their indexes in order, and the counts.
//
// The search starts with the greedy choice, and leaves a branch once the largest gains that
// remain cannot beat the best. The same tags always give the same choice.
func Pick(tags [][]string, budget int) (picks []int, covered, total int) {
	ids := map[[2]string]int{}
	s := search{covers: make([]*big.Int, len(tags)), most: -1}
	var all []int
	for job, own := range tags {
		s.covers[job] = new(big.Int)
		all = append(all, job)
		for _, a := range own {
			for _, b := range own {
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
	return s.best, s.most, len(ids)
}

type search struct {
	covers      []*big.Int // by job
	best        []int
	most, steps int
}

func (s *search) extend(picked []int, covered *big.Int, candidates []int, room int) {
	have := ones(covered)
	s.steps++
	if room == 0 {
		if have > s.most {
			s.best, s.most = slices.Clone(picked), have
		}
		return
	}
	gain, scratch := map[int]int{}, new(big.Int)
	for _, job := range candidates {
		gain[job] = ones(scratch.AndNot(s.covers[job], covered))
	}
	candidates = slices.SortedStableFunc(slices.Values(candidates), func(a, b int) int { return gain[b] - gain[a] })
	for i := 0; i+room <= len(candidates) && (s.best == nil || s.steps < maxSteps); i++ {
		bound := have
		for _, job := range candidates[i : i+room] {
			bound += gain[job]
		}
		if bound <= s.most {
			return
		}
		job := candidates[i]
		s.extend(append(picked, job), new(big.Int).Or(covered, s.covers[job]), candidates[i+1:], room-1)
	}
}

func ones(set *big.Int) (n int) {
	for _, word := range set.Bits() {
		n += bits.OnesCount(uint(word))
	}
	return n
}
