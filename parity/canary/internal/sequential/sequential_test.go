package sequential

import (
	"math"
	"math/rand/v2"
	"testing"
)

// With a large alpha, a few runs are enough to expose an invalid test. The result is checked
// after every client.
func TestATrueEffectIsSeldomRuledOutAtAnyLook(t *testing.T) {
	const alpha, runs, clients = 0.1, 200, 1000
	for name, c := range map[string]struct {
		byRatio bool
		effect  float64
		value   func(r *rand.Rand, arm, client int) float64
	}{
		"rates in a ratio": {true, 0.5, func(r *rand.Rand, arm, _ int) float64 { return math.Floor(r.Float64() + 0.6/float64(1+arm)) }},
		"a better canary":  {true, 3, func(r *rand.Rand, arm, _ int) float64 { return math.Floor(r.Float64() + 0.2*float64(1+2*arm)) }},
		"rare and large":   {true, 1, func(r *rand.Rand, _, _ int) float64 { return math.Floor(r.Float64() + 0.005) }},
		"a shift":          {false, -0.1, func(r *rand.Rand, arm, _ int) float64 { return 0.1 + 0.9*r.Float64() - 0.1*float64(arm) }},
		"a changing mix":   {false, 0, func(r *rand.Rand, _, client int) float64 { return r.Float64() * float64(client/100%2) }},
	} {
		above, below := 0, 0
		for seed := range runs {
			random := rand.New(rand.NewPCG(uint64(seed), 0))
			comparison := Comparison{ByRatio: c.byRatio}
			var wasAbove, wasBelow bool
			for client := range clients {
				arm := random.IntN(2)
				comparison.Add(arm, c.value(random, arm, client))
				wasAbove, wasBelow = wasAbove || comparison.Above(c.effect, alpha), wasBelow || comparison.Below(c.effect, alpha)
			}
			if wasAbove {
				above++
			}
			if wasBelow {
				below++
			}
		}
		if max(above, below) > alpha*runs {
			t.Errorf("%s: of %d runs, %d said above and %d below", name, runs, above, below)
		}
	}
}

func TestBoundsCloseInOnTheEffect(t *testing.T) {
	c := Comparison{ByRatio: true}
	random := rand.New(rand.NewPCG(1, 0))
	if low, high := c.Bounds(0.01, 0.01); !math.IsInf(low, -1) || !math.IsInf(high, 1) {
		t.Errorf("with no client, %v to %v", low, high)
	}
	for range 50_000 {
		arm := random.IntN(2)
		c.Add(arm, math.Floor(random.Float64()+0.6-0.06*float64(arm)))
	}
	if low, high := c.Bounds(0.01, 0.01); low > 0.9 || high < 0.9 || high-low > 0.06 {
		t.Errorf("0.9 is taken for %v to %v", low, high)
	}
}

func TestTheBetsStakeNoMoreThanThereIs(t *testing.T) {
	if wealth := new(Comparison).wealth(0, 1); math.Abs(wealth-1) > 1e-12 {
		t.Errorf("the first wealth is %v", wealth)
	}
}
