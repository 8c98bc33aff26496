package delta

import (
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/darkfork/darkfork/internal/body/kind"
	"github.com/darkfork/darkfork/internal/payload"
)

// A Pattern is the kind of false alarm that a difference resembles.
type Pattern uint8

// The patterns. An encoded score is indexed by them, so their values must not change.
const (
	NoPattern     Pattern = iota // it resembles none
	RandomID                     // two generated ids
	Clock                        // two times that are close
	Reordered                    // the same elements in another order
	Rounded                      // two numbers that differ by one in their last digit, and by 0.01 at most
	Respelled                    // two spellings of the same number
	NullOrMissing                // null on one side, and nothing on the other
	NumPatterns
)

// maxClockGap is the largest difference that is put down to the two legs' clocks. A larger
// one is more likely a wrong time zone or date.
const maxClockGap = 5 * time.Minute

var (
	cent      = big.NewRat(1, 100)
	generated = regexp.MustCompile(`^[\w+/=.:-]{6,200}$`)
)

// Pattern returns the false alarm that f resembles. gap is the difference between its sides:
// in seconds for Clock, and as a plain number for Rounded.
func (f *Finding) Pattern() (pattern Pattern, gap float64) {
	prod, test := &f.Prod, &f.Test
	switch {
	case f.Kind == Order:
		return Reordered, 0
	case f.Kind == Missing && prod.Raw == "null", f.Kind == Added && test.Raw == "null":
		return NullOrMissing, 0
	case !mayBeNoise(f.Kind, prod, test):
		return NoPattern, 0
	}
	p, pIsNumber := Decimal(prod.Text)
	t, tIsNumber := Decimal(test.Text)
	if pIsNumber && tIsNumber {
		return patternOfNumbers(p, t)
	}
	if p, pZoned, ok := parseTime(prod.Text); ok {
		if t, tZoned, ok := parseTime(test.Text); ok && pZoned == tZoned && p.Sub(t).Abs() <= maxClockGap {
			return Clock, p.Sub(t).Abs().Seconds()
		}
		return NoPattern, 0
	}
	if isGenerated(prod.Text) && isGenerated(test.Text) {
		return RandomID, 0
	}
	return NoPattern, 0
}

// isGenerated reports whether text looks like a generated id, or is a token that may hide one.
func isGenerated(text string) bool {
	if t, ok := payload.ParseToken(text); ok {
		k := kind.Named(t.Kind)
		return k == kind.Secret || k.IsShape() && k != kind.Date && k != kind.URL
	}
	return generated.MatchString(text) && strings.ContainsAny(text, "0123456789") || payload.HasToken(text) && strings.HasPrefix(text, "[secret:")
}

func patternOfNumbers(prod, test string) (Pattern, float64) {
	exact := distance(prod, test)
	gap, _ := exact.Float64()
	value, _ := strconv.ParseFloat(prod, 64) // out of range gives an infinity, which still compares correctly
	unit := epochUnit(prod).Seconds()
	places := min(placesOf(prod), placesOf(test))
	const year2001, year2100 = 1e9, 4.1e9
	switch {
	case exact.Sign() == 0 && !leadingZero(prod) && !leadingZero(test):
		return Respelled, 0
	case exact.Sign() == 0:
		return NoPattern, 0
	case value*unit > year2001 && value*unit < year2100 && gap*unit <= maxClockGap.Seconds():
		return Clock, gap * unit
	case exact.Cmp(cent) <= 0 && gap <= math.Pow10(-places)*(1+1e-9), gap < math.Abs(value)*1e-12 && places > 0:
		return Rounded, gap
	case !strings.ContainsAny(prod+test, ".-"):
		return RandomID, 0
	}
	return NoPattern, 0
}

func placesOf(number string) int {
	_, fraction, _ := strings.Cut(number, ".")
	return len(fraction)
}

// leadingZero reports whether a number starts with a zero, which makes it a code, such as a
// ZIP.
func leadingZero(number string) bool { return len(number) > 1 && number[0] == '0' && number[1] != '.' }
