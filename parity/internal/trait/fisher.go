package trait

import "math"

// logTail is Fisher's exact test, one-sided. Of the clients, some have a trait and some fail. It returns the
// log of the chance that both hold for at least the given number, if the trait multiplies the odds of
// failing by odds.
func logTail(both, having, failing, clients int, odds float64) float64 {
	low, high := max(0, having+failing-clients), min(having, failing)
	// next is the ratio of the chance of k+1 to that of k.
	next := func(k int) float64 {
		return odds * float64(having-k) * float64(failing-k) / (float64(k+1) * float64(clients-having-failing+k+1))
	}
	// Both sums are in units of the chance of both. The lower is rescaled so that it cannot overflow.
	const huge = 1e200
	upper := 1.0
	for k, term := both, 1.0; k < high && term > upper*1e-17; k++ {
		term *= next(k)
		upper += term
		if upper > huge {
			return 0
		}
	}
	var lower, scale float64
	for k, term := both-1, 1.0; k >= low && term > lower*1e-17; k-- {
		term /= next(k)
		lower += term
		if lower > huge {
			lower, term, scale = lower/huge, term/huge, scale+math.Log(huge)
		}
	}
	if scale > 0 {
		return math.Log(upper) - math.Log(lower) - scale
	}
	return math.Log(upper / (upper + lower))
}

// chances returns each row's chance of having the cause, if that struck pairs at random, and as many
// clients as it did.
func (c *Contrast) chances() []float64 {
	byPairs := make([]float64, maxPairs+1) // clients
	var failing float64
	for row, label := range c.Labels {
		byPairs[c.pairs(row)] += c.weight(label)
		if label == Failing {
			failing++
		}
	}
	struck := func(rate float64, pairs int) float64 { return -math.Expm1(-rate * float64(pairs)) }
	low, high := 1e-12, 50.0
	for range 30 {
		rate, expected := math.Sqrt(low*high), 0.0
		for pairs, clients := range byPairs {
			if clients > 0 {
				expected += clients * struck(rate, pairs)
			}
		}
		if expected < failing {
			low = rate
		} else {
			high = rate
		}
	}
	chances := make([]float64, len(c.Labels))
	for row := range chances {
		chances[row] = struck(low, c.pairs(row))
	}
	return chances
}

// maxPairs limits the pairs that a client is taken to have.
const maxPairs = 4096

func (c *Contrast) pairs(row int) int { return min(max(c.Pairs[row], 1), maxPairs) }

// weight is how many clients a row stands for, for each that a failing row does.
func (c *Contrast) weight(label Label) float64 {
	switch label {
	case Unused:
		return 0
	case Failing:
		return 1
	}
	return c.Weight
}

// oddsByPairs returns by how much the rows that have a trait would be likelier to fail for their number of
// pairs alone. It is at least 1.
func (c *Contrast) oddsByPairs(has []bool, chances []float64) float64 {
	var fail, pass [2]float64 // without the trait, and with it
	for row, label := range c.Labels {
		i := 0
		if has[row] {
			i = 1
		}
		fail[i] += c.weight(label) * chances[row]
		pass[i] += c.weight(label) * (1 - chances[row])
	}
	const tiny = 1e-30
	return min(max((fail[1]*pass[0]+tiny)/(pass[1]*fail[0]+tiny), 1), 1e30)
}
