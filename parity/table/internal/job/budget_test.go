package job

import (
	"math/bits"
	"testing"

	"pgregory.net/rapid"

	"github.com/darkfork/darkfork/internal/seeded"
)

func combinations(tags [][]string, chosen uint) int {
	seen := map[string]bool{}
	for job, own := range tags {
		for _, a := range own {
			for _, b := range own {
				if chosen>>job&1 == 1 && a <= b {
					seen[a+" "+b] = true
				}
			}
		}
	}
	return len(seen)
}

func TestNoChoiceCoversMoreThanPick(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		tags := rapid.SliceOfN(rapid.SliceOfN(rapid.StringMatching(`[a-f]`), 0, 4), 0, 9).Draw(t, "tags")
		budget := rapid.IntRange(1, 5).Draw(t, "budget")
		best := 0
		for chosen := range uint(1) << len(tags) {
			if bits.OnesCount(chosen) <= budget {
				best = max(best, combinations(tags, chosen))
			}
		}
		picks, covered, total := Pick(tags, budget)
		var chosen uint
		for _, job := range picks {
			chosen |= 1 << job
		}
		if bits.OnesCount(chosen) != min(budget, len(tags)) || covered != best || combinations(tags, chosen) != best || total != combinations(tags, ^uint(0)) {
			t.Errorf("%v covers %d of %d, and the best choice %d", picks, covered, total, best)
		}
	})
}

func TestTheGreedyChoiceIsNotAlwaysTheBest(t *testing.T) {
	// The first job is as large as any, but shares a tag with each of the others.
	if picks, covered, _ := Pick([][]string{{"b", "c"}, {"a", "b"}, {"c", "d"}}, 2); covered != 6 || picks[0] != 1 {
		t.Errorf("%v covers %d", picks, covered)
	}
}
