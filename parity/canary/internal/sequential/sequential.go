// Package sequential compares two arms with a sequential test: one whose result may be checked
// after every client, and that may be stopped at any time.
//
// Each client is assigned to an arm by a fair coin, and gives one value from 0 to 1. For a
// hypothesized effect, the value becomes a stake Z that has mean 0 if the hypothesis is true:
// the value minus a prediction of it, signed by the arm. A gambler who bets a share λ of their
// wealth on each stake cannot expect to gain, so by Ville's inequality the chance that the
// wealth ever reaches 1/α is at most α. That holds for any number of clients and any
// distribution, even if the mix of traffic changes over time.
//
// The wealth is bounded from below by exp(λ ΣZ − ψ(λ) ΣZ²), with ψ(λ) = −ln(1−λ) − λ. Z is
// linear in the effect, so five running sums are enough to test any effect.
package sequential

import "math"

// A Comparison accumulates one metric in two arms. In the zero value, the effect is the
// difference of their means, canary minus baseline.
type Comparison struct {
	ByRatio bool // the effect is the canary's mean over the baseline's

	clients [2]int
	sums    [2]float64
	// Each stake is a + effect × b. These are the sums of a, b and their products.
	a, b, aa, ab, bb float64
}

// The arms.
const (
	Baseline = 0
	Canary   = 1
)

// Add counts a client. The order of clients must not depend on their arms.
func (c *Comparison) Add(arm int, value float64) {
	// Any guess made before the client is seen is valid, and a good one lowers the variance.
	guess := (c.sums[Baseline] + c.sums[Canary] + 0.5) / float64(c.clients[Baseline]+c.clients[Canary]+1)
	var a, b float64
	switch {
	case c.ByRatio && arm == Canary:
		a, b = value-guess/2, -guess/2
	case c.ByRatio:
		a, b = guess/2, guess/2-value
	case arm == Canary:
		a, b = value-guess, -0.5
	default:
		a, b = guess-value, -0.5
	}
	c.clients[arm]++
	c.sums[arm] += value
	c.a += a
	c.b += b
	c.aa += a * a
	c.ab += a * b
	c.bb += b * b
}

// Clients returns the number of clients in an arm.
func (c *Comparison) Clients(arm int) int { return c.clients[arm] }

// Mean returns an arm's mean, or 0 if it has no client.
func (c *Comparison) Mean(arm int) float64 { return c.sums[arm] / float64(max(c.clients[arm], 1)) }

// Above reports whether the true effect is shown to be above the given one. If it is not above,
// the chance that Above ever returns true is at most alpha.
func (c *Comparison) Above(effect, alpha float64) bool { return c.wealth(effect, 1) >= 1/alpha }

// Below is Above for the other side.
func (c *Comparison) Below(effect, alpha float64) bool { return c.wealth(effect, -1) >= 1/alpha }

type bet struct{ share, weight, psi float64 }

func newBet(share, weight float64) bet { return bet{share, weight, -math.Log1p(-share) - share} }

// bets divide the initial wealth by weight. Large bets detect large effects early, and small
// bets detect small effects. Most of the weight is on those that suit a change of a few
// percentage points in a rate near 50%.
var bets = [...]bet{
	newBet(0.9, 0.08), newBet(0.5, 0.08), newBet(0.27, 0.12), newBet(0.14, 0.24),
	newBet(0.075, 0.28), newBet(0.04, 0.12), newBet(0.02, 0.05), newBet(0.01, 0.03),
}

// wealth returns the lower bound on the wealth from betting that the true effect is above (side
// 1) or below (side -1) the given one.
func (c *Comparison) wealth(effect, side float64) (total float64) {
	largest := 1 + math.Abs(effect)/2 // bounds the size of a stake
	if c.ByRatio {
		largest = max(1, effect)
	}
	sum := side * (c.a + effect*c.b) / largest
	squares := (c.aa + 2*effect*c.ab + effect*effect*c.bb) / (largest * largest)
	for _, b := range bets {
		total += b.weight * math.Exp(b.share*sum-b.psi*squares)
	}
	return total
}

// maxRatio is the largest ratio that Bounds considers.
const maxRatio = 4

// Bounds returns the greatest effect that Above rules out, and the least that Below
// does. A side on which nothing is ruled out is infinite.
func (c *Comparison) Bounds(alphaAbove, alphaBelow float64) (low, high float64) {
	least, most := -1.0, 1.0
	if c.ByRatio {
		least, most = 0, maxRatio
	}
	return bisect(least, most, func(effect float64) bool { return c.Above(effect, alphaAbove) }),
		bisect(most, least, func(effect float64) bool { return c.Below(effect, alphaBelow) })
}

// bisect searches from out towards in for the last effect that is ruled out. It returns an
// infinity if not even out is.
func bisect(out, in float64, ruledOut func(float64) bool) float64 {
	if !ruledOut(out) {
		return math.Inf(int(out - in))
	}
	for range 40 {
		if middle := (out + in) / 2; ruledOut(middle) {
			out = middle
		} else {
			in = middle
		}
	}
	return out
}
