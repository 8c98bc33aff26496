package report

import (
	"math"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/darkfork/darkfork/internal/phrase"
	"github.com/darkfork/darkfork/parity"
)

// A delta is capped at 1, and is 1 too for whatever is not an amount. So reports show an amount's real
// size, and a word for the rest.

// minFactor is the ratio from which two amounts read better as a factor than as a percentage.
const minFactor = 10

// differenceDelta gives the size of a difference, as in "6%" or "×100", or else says in a word what it is.
func differenceDelta(r *parity.Result, d parity.Difference) string {
	prod, prodOK := amount(d.Prod)
	test, testOK := amount(d.Test)
	switch factor := largeFactor(test / prod); {
	case !hasSize(d) && d.Kind != "value":
		return inert(d.Kind)
	case !hasSize(d) && prodOK && testOK && prod == 0 && test != 0:
		return "from 0"
	case !hasSize(d):
		return "differs"
	case prodOK && testOK && factor != "":
		return factor
	}
	return sizeInPercent(max(d.Delta, d.Size), r.Threshold)
}

// largeFactor gives a ratio as in "×100" or "÷100", or "" if it is not that far from 1.
func largeFactor(ratio float64) string {
	switch {
	case ratio >= minFactor && !math.IsInf(ratio, 0):
		return "×" + largeNumber(ratio)
	case ratio > 0 && 1/ratio >= minFactor:
		return "÷" + largeNumber(1/ratio)
	}
	return ""
}

func hasSize(d parity.Difference) bool { return d.Delta < 1 || d.Size > 0 }

func amount(side []byte) (float64, bool) {
	f, err := strconv.ParseFloat(strings.Trim(string(side), `"`), 64)
	return f, err == nil
}

func sizeInPercent(size, threshold float64) string {
	if size < 10 {
		return phrase.Percent(size, threshold)
	}
	return largeNumber(100*size) + "%"
}

func largeNumber(f float64) string {
	if f >= 1e12 {
		return strconv.FormatFloat(f, 'g', 3, 64)
	}
	return humanize.Commaf(math.Round(f*10) / 10)
}

// clientDelta is that of the client's worst difference, unless the client is scored by a mean.
func clientDelta(r *parity.Result, c parity.ClientResult) string {
	if c.Worst == nil || c.Worst.Delta != c.Delta {
		return phrase.Percent(c.Delta, r.Threshold)
	}
	return differenceDelta(r, *c.Worst)
}

// clientSize orders clients as clientDelta reads. A difference that has no size stands with those of 100%.
func clientSize(c parity.ClientResult) float64 {
	if c.Worst == nil || c.Worst.Delta != c.Delta {
		return c.Delta
	}
	return max(c.Delta, c.Worst.Size)
}

// pairDelta gives the size of a pair's largest difference that counts, or "" if that has none.
func pairDelta(r *parity.Result, p parity.PairDetail) string {
	var worst *parity.Difference
	for i, d := range p.Differences {
		if d.Delta == p.Delta && (d.Excuse == "" || p.Delta < 1) && hasSize(d) && (worst == nil || d.Size > worst.Size) {
			worst = &p.Differences[i]
		}
	}
	switch {
	case worst != nil:
		return differenceDelta(r, *worst)
	case p.Delta < 1: // a mean
		return phrase.Percent(p.Delta, r.Threshold)
	}
	return ""
}

// causeDelta gives the median size of a cause's differences.
func causeDelta(r *parity.Result, c parity.Cause) string {
	switch {
	case c.Size != nil:
		return sizeInPercent(c.Size.Median, r.Threshold)
	case len(c.Examples) > 0:
		return differenceDelta(r, c.Examples[0])
	}
	return "differs"
}

// deltaRange gives the least and the greatest of those sizes, or "" if they read the same.
func deltaRange(r *parity.Result, c parity.Cause) string {
	if c.Size == nil {
		return ""
	}
	low, high := sizeInPercent(c.Size.Min, r.Threshold), sizeInPercent(c.Size.Max, r.Threshold)
	if low == high {
		return ""
	}
	return low + " to " + high
}
