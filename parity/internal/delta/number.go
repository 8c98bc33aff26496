package delta

import (
	"maps"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/darkfork/darkfork/internal/payload"
)

const (
	// maxDigits limits the length of numbers that get a relative delta, because exact
	// arithmetic takes quadratic time. Longer numbers are only equal or not.
	maxDigits = 2000

	// maxSumBits limits the size of the exact sum that is needed when a mean is too close to
	// the threshold for floats to decide. Beyond it, the mean counts as over.
	maxSumBits = 1 << 22

	exactInFloat = 1 << 52 // up to here, an integer and a difference of two are exact as floats
)

// A fraction is a delta between 0 and 1, held exactly.
type fraction struct {
	// value is the nearest float. Rounding preserves order, so two fractions with different
	// values can be compared as floats.
	value    float64
	num, den int64
	rat      *big.Rat // replaces num and den if they would overflow
}

var (
	zeroDelta = fraction{den: 1}
	fullDelta = fraction{value: 1, num: 1, den: 1}
)

func (f fraction) exact() *big.Rat {
	if f.rat != nil {
		return f.rat
	}
	return big.NewRat(f.num, f.den)
}

// A limit is a threshold with its nearest float.
type limit struct {
	exact *big.Rat
	value float64
}

func (l limit) exceededBy(f fraction) bool {
	if f.value != l.value {
		return f.value > l.value
	}
	return f.value != 0 && f.exact().Cmp(l.exact) > 0
}

// relativeDelta returns min(1, |test − prod| / |prod|). Both numbers must be measurable.
func relativeDelta(prod, test string) fraction {
	if p, t, ok := commonScale(prod, test); ok {
		switch gap, base := max(t-p, p-t), max(p, -p); {
		case gap == 0:
			return zeroDelta
		case gap >= base:
			return fullDelta
		default:
			return fraction{value: float64(gap) / float64(base), num: gap, den: base}
		}
	}
	gap, base := distance(prod, test), rational(prod)
	base.Abs(base)
	switch {
	case gap.Sign() == 0:
		return zeroDelta
	case gap.Cmp(base) >= 0:
		return fullDelta
	}
	value, _ := gap.Quo(gap, base).Float64()
	return fraction{value: max(value, math.SmallestNonzeroFloat64), rat: gap}
}

func distance(a, b string) *big.Rat {
	gap := rational(a)
	return gap.Abs(gap.Sub(gap, rational(b)))
}

func rational(measurable string) *big.Rat {
	r, _ := new(big.Rat).SetString(measurable) // cannot fail for a measurable number
	return r
}

// commonScale multiplies two short decimals by the same power of ten, to make both integers.
// ok is false unless the results are exact as floats.
func commonScale(a, b string) (x, y int64, ok bool) {
	x, xPlaces, xOK := shortDecimal(a)
	y, yPlaces, yOK := shortDecimal(b)
	for ; xPlaces < yPlaces && max(x, -x) <= exactInFloat; xPlaces++ {
		x *= 10
	}
	for ; yPlaces < xPlaces && max(y, -y) <= exactInFloat; yPlaces++ {
		y *= 10
	}
	return x, y, xOK && yOK && max(x, -x, y, -y) <= exactInFloat
}

func shortDecimal(number string) (digits int64, places int, ok bool) {
	unsigned, negative := strings.CutPrefix(number, "-")
	if len(unsigned) > 18 {
		return 0, 0, false
	}
	for i := range len(unsigned) {
		switch c := unsigned[i]; {
		case c == '.':
			places = len(unsigned) - i - 1
		case c < '0' || c > '9':
			return 0, 0, false
		default:
			digits = digits*10 + int64(c-'0')
		}
	}
	if negative {
		digits = -digits
	}
	return digits, places, true
}

// measurable reports whether a number is short enough, and its exponent small enough, for
// exact arithmetic at a bounded cost.
func measurable(number string) bool {
	if len(number) > maxDigits {
		return false
	}
	e := strings.IndexAny(number, "eE")
	if e < 0 {
		return true
	}
	exponent, err := strconv.Atoi(number[e+1:])
	return err == nil && -payload.MaxExponent <= exponent && exponent <= payload.MaxExponent
}

// isDust reports whether one of two quantities is 0, and the other what float arithmetic leaves of it.
func isDust(a, b string) bool {
	const maxDust = 1e-12
	x, y := sizeOf(a), sizeOf(b)
	return min(x, y) == 0 && max(x, y) < maxDust
}

// longInteger reports whether a number is written as an integer of ten or more
// digits, as epoch times and big ids are.
func longInteger(number string) bool {
	return len(strings.TrimPrefix(number, "-")) >= 10 && !strings.ContainsAny(number, ".eE")
}

var decimalSyntax = regexp.MustCompile(`^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$`)

// Decimal returns text without surrounding space or a plus sign, and reports whether it is a
// measurable number.
func Decimal(text string) (string, bool) {
	text = strings.TrimSpace(text)
	return strings.TrimPrefix(text, "+"), measurable(text) && decimalSyntax.MatchString(text)
}

// mean returns the mean delta of the leaves in t, and whether it is over l. fractions are the
// exact deltas that lie strictly between 0 and 1.
func (l limit) mean(t *totals, fractions []fraction) (float64, bool) {
	if t.sum == 0 {
		return 0, false
	}
	// The relative error from summing millions of floats is less than this.
	const maxError = 1e-8
	estimate := max(t.sum/float64(t.leaves), math.SmallestNonzeroFloat64)
	if math.Abs(estimate-l.value) > maxError*l.value {
		// Round off the float error, which would show as 0.030000000000000002.
		estimate, _ = strconv.ParseFloat(strconv.FormatFloat(estimate, 'g', 14, 64), 64)
		return estimate, estimate > l.value
	}

	// Too close to decide with floats, so sum exactly. A mean that hits the threshold
	// usually comes from equal denominators, and adding those first keeps the numbers small.
	byDenominator := map[string]*big.Rat{"1": big.NewRat(int64(t.ones), 1)}
	bits := 0
	for _, f := range fractions {
		r := f.exact()
		key := r.Denom().Text(62)
		if byDenominator[key] == nil {
			byDenominator[key] = new(big.Rat)
			bits += r.Denom().BitLen()
			if bits > maxSumBits {
				return estimate, true
			}
		}
		byDenominator[key].Add(byDenominator[key], r)
	}
	num, den := sum(slices.Collect(maps.Values(byDenominator)))
	den.Mul(den, big.NewInt(int64(t.leaves)))
	quotient := new(big.Float).SetPrec(53).Quo(new(big.Float).SetInt(num), new(big.Float).SetInt(den))
	estimate, _ = quotient.Float64()
	return estimate, num.Mul(num, l.exact.Denom()).Cmp(den.Mul(den, l.exact.Num())) > 0
}

// sum adds fractions by divide and conquer, and never reduces them, which keeps it well
// below quadratic time.
func sum(terms []*big.Rat) (num, den *big.Int) {
	if len(terms) == 1 {
		return new(big.Int).Set(terms[0].Num()), new(big.Int).Set(terms[0].Denom())
	}
	a, b := sum(terms[:len(terms)/2])
	c, d := sum(terms[len(terms)/2:])
	a.Add(a.Mul(a, d), c.Mul(c, b))
	return a, b.Mul(b, d)
}
