package pattern

import (
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/darkfork/darkfork/internal/ascii"
	"github.com/darkfork/darkfork/parity/internal/score"
)

const (
	// maxMagnitude bounds the numbers that are looked at, both ways, so that floats hold their products.
	maxMagnitude = 1e100
	// floatDigits is how many digits a float holds. A fraction with more has the error of float arithmetic.
	floatDigits = 15
)

// A number is exact in its text, which may be a fraction such as 1/3.
type number struct {
	text  string
	value float64 // the nearest float
}

var zero, one, minusOne = number{"0", 0}, number{"1", 1}, number{"-1", -1}

// numberIn returns the number that a JSON value is, or that it holds as a string.
func numberIn(value string) (number, bool) {
	if isString(value) {
		value = value[1 : len(value)-1]
	}
	if value == "" || !ascii.IsDigit(value[len(value)-1]) || strings.IndexByte(value, 'x') >= 0 || strings.IndexByte(value, 'X') >= 0 { // ParseFloat reads Inf and hex too
		return number{}, false
	}
	f, err := strconv.ParseFloat(value, 64)
	if f == 0 { // or too small for a float
		return number{"0", 0}, err == nil && strings.Trim(value, "-0.") == ""
	}
	return number{value, f}, err == nil && math.Abs(f) < maxMagnitude && math.Abs(f) > 1/maxMagnitude
}

func numbersOf(e *score.Example) (prod, test number, ok bool) {
	if prod, ok = numberIn(e.Prod); ok {
		test, ok = numberIn(e.Test)
	}
	return prod, test, ok && !e.Clipped
}

func (n number) exact() *big.Rat {
	r, _ := new(big.Rat).SetString(n.text) // it has been parsed as a float, and is of a bounded size
	return r
}

func (n number) equals(other number) bool {
	return n.value == other.value && (n.text == other.text || n.exact().Cmp(other.exact()) == 0)
}

// places returns the place of n's last digit that is not 0: 2 for 1.250, and -2 for 300.
func (n number) places() int {
	digits, places := n.text, 0
	if e := max(strings.IndexByte(digits, 'e'), strings.IndexByte(digits, 'E')); e >= 0 {
		exponent, _ := strconv.Atoi(digits[e+1:])
		digits, places = digits[:e], -exponent
	}
	whole, fraction, _ := strings.Cut(digits, ".")
	if fraction = strings.TrimRight(fraction, "0"); fraction != "" {
		return places + len(fraction)
	}
	return places - len(whole) + len(strings.TrimRight(whole, "0"))
}

// hasFloatError reports whether n looks like 1998.9999999999998.
func (n number) hasFloatError() bool {
	return len(n.text) > floatDigits && n.places() > 0 && math.Abs(n.value)*math.Pow10(n.places()) >= math.Pow10(floatDigits-1)
}

// A line is a pattern of the form test = factor × prod + offset.
type line struct{ factor, offset number }

// A margin is tenths × 10^-(places+1): 5 tenths are half of a number's last place.
type margin struct{ tenths, places int }

func (m margin) value() float64 { return float64(m.tenths) * math.Pow10(-m.places-1) }

func (m margin) exact() *big.Rat {
	return number{text: strconv.Itoa(m.tenths) + "e" + strconv.Itoa(-m.places-1)}.exact()
}

// compareGap compares the distance of test from the line with what the two numbers' margins allow.
// Floats decide where they can, and exact arithmetic the rest.
func (l line) compareGap(prod, test number, ofProd, ofTest margin) int {
	product := l.factor.value * prod.value
	over := math.Abs(test.value-product-l.offset.value) - ofTest.value() - math.Abs(l.factor.value)*ofProd.value()
	maxError := 1e-14 * max(math.Abs(test.value), math.Abs(product), math.Abs(l.offset.value))
	switch {
	case over > maxError:
		return 1
	case over < -maxError, prod.hasFloatError() || test.hasFloatError():
		return -1
	}
	gap, limit := prod.exact(), ofProd.exact()
	gap.Add(gap.Mul(gap, l.factor.exact()), l.offset.exact())
	limit.Add(limit.Abs(limit.Mul(limit, l.factor.exact())), ofTest.exact())
	return gap.Abs(gap.Sub(gap, test.exact())).Cmp(limit)
}
