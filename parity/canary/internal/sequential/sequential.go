// Package sequential compares two arms by a test that may be looked at after every
// client, and stopped at any look.
//
// Each client gives one value from 0 to 1, and a fair coin gave it its arm. For a
// supposed effect, its value becomes a stake Z that has mean 0 if the effect is true:
// the value less a guess of it, signed by the arm. A gambler who bets a share λ of
// their wealth on each stake cannot expect to gain, so by Ville's inequality the wealth
// ever reaches 1/α with a chance of at most α. That is exact for any number of clients
// and any distribution, and holds if the traffic's mix changes over time.
//
// The wealth is bounded from below by exp(λ ΣZ − ψ(λ) ΣZ²), with ψ(λ) = −ln(1−λ) − λ.
// Z is linear in the effect, so five sums serve every effect that may be asked about.
package sequential

import "math"

// A Comparison is one metric in two arms. The zero value compares their means by
// difference, canary less baseline.
type Comparison struct {
	ByRatio bool // the effect is the canary's mean over the baseline's

	clients [2]int
	sums    [2]float64
	// Of the stakes, each a + effect × b.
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
	c.a, c.b, c.aa, c.ab, c.bb = c.a+a, c.b+b, c.aa+a*a, c.ab+a*b, c.bb+b*b
}

// Clients returns how many an arm has.
func (c *Comparison) Clients(arm int) int { return c.clients[arm] }

// Mean returns an arm's mean, or 0 if it has no client.
func (c *Comparison) Mean(arm int) float64 { return c.sums[arm] / float64(max(c.clients[arm], 1)) }

// Above reports whether the effect is shown to be above the given one. If it is not
// above, the chance that any look says so is at most alpha.
func (c *Comparison) Above(effect, alpha float64) bool { return c.wealth(effect, 1) >= 1/alpha }

// Below is Above for the other side.
func (c *Comparison) Below(effect, alpha float64) bool { return c.wealth(effect, -1) >= 1/alpha }

type bet struct{ share, weight, psi float64 }

func newBet(share, weight float64) bet { return bet{share, weight, -math.Log1p(-share) - share} }

// bets share out the first wealth. Large bets find gross effects soon, and small ones
// fine effects. Most goes to those that suit a few points of a rate near one half.
var bets = [...]bet{
	newBet(0.9, 0.08), newBet(0.5, 0.08), newBet(0.27, 0.12), newBet(0.14, 0.24),
	newBet(0.075, 0.28), newBet(0.04, 0.12), newBet(0.02, 0.05), newBet(0.01, 0.03),
}

func (c *Comparison) wealth(effect, side float64) (total float64) {
	largest := 1 + math.Abs(effect)/2 // of the stakes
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
	return edge(least, most, func(effect float64) bool { return c.Above(effect, alphaAbove) }),
		edge(most, least, func(effect float64) bool { return c.Below(effect, alphaBelow) })
}

// edge goes from out towards in for as long as effects are ruled out.
func edge(out, in float64, ruledOut func(float64) bool) float64 {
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
