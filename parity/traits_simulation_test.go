package parity_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/darkfork/darkfork/parity"
)

var traitRuns = flag.Int("trait-runs", 8, "how many runs each simulation of traits makes")

// A simulation draws runs whose clients have skewed and correlated fields on two routes, and uneven
// numbers of pairs. Busy clients tend to have one plan.
type simulation struct {
	clients int
	// fails says whether a pair has one of four causes. own is a draw that is fixed for the client and the cause.
	fails func(random *rand.Rand, cause int, ira bool, own float64) bool
}

func (s simulation) lines(seed int) (all []string) {
	random := rand.New(rand.NewPCG(uint64(seed), 1))
	skewed := func(n int) int { return int(float64(n) * random.Float64() * random.Float64()) }
	for i := range s.clients {
		ira, busy, group := random.IntN(10) == 0, random.IntN(8) == 0, skewed(6)
		members := fmt.Sprintf(`"type":%q,"plan":%q`, either(ira, "ira", "taxable"), either(busy != (random.IntN(20) == 0), "pro", "free"))
		for f := range 6 {
			members += fmt.Sprintf(`,"s%c":"v%d","g%[1]c":"v%[3]d","n%[1]c":%.2[4]f`, 'a'+f, skewed(2+8*f), group+random.IntN(2), 100*random.NormFloat64())
			if random.IntN(2+f) == 0 {
				members += fmt.Sprintf(`,"o%c":null`, 'a'+f)
			}
		}
		members += `,"h":[` + sequence(skewed(8), func(int) string { return fmt.Sprintf(`{"s":"S%d"}`, skewed(30)) }) + `]`
		own := []float64{random.Float64(), random.Float64(), random.Float64(), random.Float64()}
		pairs := 1 + skewed(3)
		if busy {
			pairs = 5 + skewed(30)
		}
		for range pairs {
			var prod, test strings.Builder
			for cause := range own {
				fmt.Fprintf(&prod, `"c%c":1,`, 'a'+cause)
				fmt.Fprintf(&test, `"c%c":%s,`, 'a'+cause, either(s.fails(random, cause, ira, own[cause]), "2", "1"))
			}
			p := bodies("{"+prod.String()+members+"}", "{"+test.String()+members+"}").asking(fmt.Sprintf(`"url":"/x?page=%d"`, skewed(5)))
			p.client = fmt.Sprint("c", i)
			p.id = fmt.Sprint(seed, "-", len(all))
			all = append(all, p.line())
		}
		if random.IntN(4) > 0 {
			all = append(all, answering(i, false, fmt.Sprintf(`"tier":%d,"age":%d`, group, skewed(90))).on("GET /profile").line())
		}
	}
	return all
}

// share returns the share of runs for which claims is true.
func (s simulation) share(t *testing.T, claims func(parity.Cause) bool) float64 {
	n := 0
	for seed := range *traitRuns {
		if slices.ContainsFunc(run(t, parity.Options{}, s.lines(seed)).Causes, claims) {
			n++
		}
	}
	t.Logf("%d of %d runs", n, *traitRuns)
	return float64(n) / float64(*traitRuns)
}

func TestRunsWithNoTraitClaimNone(t *testing.T) {
	rates := []float64{0.01, 0.02, 0.05, 0.2}
	byClient := func(_ *rand.Rand, cause int, _ bool, own float64) bool { return own < rates[cause] }
	byPair := func(random *rand.Rand, cause int, _ bool, _ float64) bool { return random.Float64() < rates[cause]/2 }
	for name, s := range map[string]simulation{
		"60 clients":             {60, func(_ *rand.Rand, _ int, _ bool, own float64) bool { return own < 0.12 }},
		"clients fail at random": {300, byClient},
		"pairs fail at random":   {300, byPair},
	} {
		t.Run(name, func(t *testing.T) {
			if share := s.share(t, func(c parity.Cause) bool { return len(c.Traits) > 0 }); share >= 0.01 {
				t.Errorf("%.3f of runs claim a trait", share)
			}
		})
	}
}

func TestPlantedTraitsAreFound(t *testing.T) {
	planted := func(clients int, with, without float64) simulation {
		return simulation{clients, func(_ *rand.Rand, cause int, ira bool, own float64) bool {
			if cause > 0 {
				return own < 0.03
			}
			return ira && own < with || own < without
		}}
	}
	for name, c := range map[string]struct {
		simulation
		least float64
	}{
		"all of 300 that have it fail":    {planted(300, 1, 0), 0.99},
		"all of 100 that have it fail":    {planted(100, 1, 0), 0.75},
		"half fail, and 1% of the others": {planted(300, 0.5, 0.01), 0.6},
	} {
		t.Run(name, func(t *testing.T) {
			found := func(c parity.Cause) bool {
				return c.Path == "$.ca" && len(c.Traits) > 0 && strings.HasPrefix(c.Traits[0].Text, "`$.type` is `ira`")
			}
			if share := c.share(t, found); share < c.least {
				t.Errorf("%.3f of runs find the trait", share)
			}
		})
	}
}
