package pattern

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/darkfork/darkfork/internal/phrase"
	"github.com/darkfork/darkfork/parity/internal/score"
)

const (
	maxPower        = 9 // of ten, in a factor that one difference may show
	maxFactorDigits = 6
	maxPlaces       = 8 // of rounding
	// minRounded is the least that a rounded product must be, in units of its last place. 3 is a hundredth of too many numbers.
	minRounded = 100
)

// arithmetic proposes that the test path's number follows from production's.
func arithmetic(probes []*score.Example) []candidate {
	var places []int
	var sizes []float64
	for _, e := range probes {
		if _, test, ok := numbersOf(e); ok && test.value != 0 && !test.hasFloatError() {
			places, sizes = append(places, test.places()), append(sizes, math.Abs(test.value))
		}
	}
	// JSON drops the zeros that end a number, so it takes several to tell how the test path rounds.
	// The most places of all may be those of an exception.
	slices.Sort(places)
	places = slices.Compact(places[len(places)*3/4:])
	roundedTo := math.MaxInt
	if len(places) > 0 && slices.Max(sizes)*math.Pow10(max(places[0], 0)) >= minRounded {
		roundedTo = max(places[0], 0)
	}

	all := []candidate{{kind: "sign", text: "sign flipped", holds: line{minusOne, zero}.holds(0, math.MaxInt)}}
	for _, from := range proposers(probes) {
		all = append(all, powerOfTen(from, roundedTo)...)
	}
	for _, n := range places {
		all = append(all, roundings(n)...)
	}
	for _, from := range proposers(probes) {
		all = append(all, offset(from)...)
	}
	for _, from := range proposers(probes) {
		all = append(all, factors(from, roundedTo)...)
	}
	return all
}

// holds returns a test for two numbers on the line, whose factor has this many places. The test path
// may have rounded its number to roundedTo places.
func (l line) holds(factorPlaces, roundedTo int) func(*score.Example) bool {
	offsetPlaces := l.offset.places()
	return func(e *score.Example) bool {
		prod, test, ok := numbersOf(e)
		if !ok || prod.value == test.value && prod.equals(test) {
			return false
		}
		// Two numbers with no more than these places are equal if they are within half of the last.
		places := max(prod.places()+factorPlaces, offsetPlaces)
		return l.compareGap(prod, test, 5, max(min(places, roundedTo), test.places())) <= 0
	}
}

func ratio(e *score.Example) (float64, bool) {
	prod, test, ok := numbersOf(e)
	return test.value / prod.value, ok && prod.value != 0 && test.value != 0
}

func powerOfTen(from *score.Example, roundedTo int) []candidate {
	r, ok := ratio(from)
	if !ok || r < 0 {
		return nil
	}
	power := int(math.Round(math.Log10(r)))
	size := max(power, -power)
	if size == 0 || size > maxPower {
		return nil
	}
	sign := "×"
	if power < 0 {
		sign = "÷"
	}
	factor := number{"1e" + strconv.Itoa(power), math.Pow10(power)}
	return []candidate{{kind: "factor", text: sign + phrase.Number(int(math.Pow10(size))), holds: line{factor, zero}.holds(-power, roundedTo)}}
}

// factors proposes a divisor and a factor, with more and more digits.
func factors(from *score.Example, roundedTo int) (all []candidate) {
	r, ok := ratio(from)
	for digits := 1; ok && digits <= maxFactorDigits; digits++ {
		if f := withDigits(1/r, digits); math.Abs(f.value) > 1 {
			inverse := number{f.exact().Inv(f.exact()).String(), 1 / f.value}
			all = append(all, candidate{kind: "factor", text: "÷" + f.text, distinct: several, holds: line{inverse, zero}.holds(maxPlaces, roundedTo)})
		}
		if f := withDigits(r, digits); f.value != 1 {
			all = append(all, candidate{kind: "factor", text: "×" + f.text, distinct: several, holds: line{f, zero}.holds(f.places(), roundedTo)})
		}
	}
	return all
}

func withDigits(f float64, digits int) number {
	f, _ = strconv.ParseFloat(strconv.FormatFloat(f, 'e', digits-1, 64), 64)
	return number{strconv.FormatFloat(f, 'f', -1, 64), f}
}

func offset(from *score.Example) []candidate {
	prod, test, ok := numbersOf(from)
	if !ok {
		return nil
	}
	gap := test.exact()
	by, ok := numberIn(gap.Sub(gap, prod.exact()).FloatString(maxPlaces))
	if !ok || by.value == 0 {
		return nil
	}
	by.text = strings.TrimSuffix(strings.TrimRight(by.text, "0"), ".")
	text := "off by +" + by.text
	if by.value < 0 {
		text = "off by " + by.text
	}
	return []candidate{{kind: "offset", text: text, distinct: several, holds: line{one, by}.holds(0, math.MaxInt)}}
}

// roundings proposes each way to shorten a number to these places.
func roundings(places int) []candidate {
	if max(places, -places) > maxPlaces {
		return nil
	}
	to, distinct := " to "+phrase.Count(places, "place"), 1
	switch {
	case places == 0:
		to = " to a whole number"
	case places < 0:
		to, distinct = " to the nearest "+phrase.Number(int(math.Pow10(-places))), several
	}
	way := func(kind, text string, distinct int, isNear func(prod, test number) bool) candidate {
		return candidate{kind: kind, text: text, distinct: distinct, holds: func(e *score.Example) bool {
			prod, test, ok := numbersOf(e)
			return ok && prod.value != 0 && prod.places() > places && (test.value == 0 || test.places() <= places) && isNear(prod, test)
		}}
	}
	same := line{one, zero}
	withinUnit := func(prod, test number) bool { return same.compareGap(prod, test, 10, places) < 0 }
	toMultiple := strings.Replace(to, "the nearest", "a multiple of", 1)
	return []candidate{
		way("rounded", "rounded"+to, distinct, func(prod, test number) bool { return same.compareGap(prod, test, 5, places) <= 0 }),
		way("truncated", "cut"+toMultiple, max(distinct, 2), func(prod, test number) bool {
			return math.Abs(test.value) < math.Abs(prod.value) && withinUnit(prod, test)
		}),
		way("rounded", "rounded down"+toMultiple, several, func(prod, test number) bool { return test.value < prod.value && withinUnit(prod, test) }),
		way("rounded", "rounded up"+toMultiple, several, func(prod, test number) bool { return test.value > prod.value && withinUnit(prod, test) }),
	}
}
