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
	// These are the least that a number must be, in units of its last place, to be taken for rounded.
	// 3 is a hundredth of too many numbers.
	minRoundedTest, minRoundedProd = 100, 1000

	notRounded = math.MaxInt
)

// A precision is the places to which each path seems to round its numbers.
type precision struct{ prod, test int }

var exactly = precision{notRounded, notRounded}

// arithmetic proposes that the test path's number follows from production's.
func arithmetic(probes []*score.Example) []candidate {
	var prods, tests []number
	for _, e := range probes {
		if prod, test, ok := numbersOf(e); ok {
			prods, tests = append(prods, prod), append(tests, test)
		}
	}
	rounded := precision{roundedTo(prods, minRoundedProd), roundedTo(tests, minRoundedTest)}
	if rounded.prod == 0 { // a whole number is what it is
		rounded.prod = notRounded
	}

	all := []candidate{{kind: "sign", text: "sign flipped", holds: line{minusOne, zero}.holds(0, exactly)}}
	for _, from := range proposers(probes) {
		all = append(all, powerOfTen(from, rounded)...)
	}
	for _, places := range likelyPlaces(tests) {
		all = append(all, roundings(places)...)
	}
	for _, from := range proposers(probes) {
		all = append(all, offset(from)...)
	}
	for _, from := range proposers(probes) {
		all = append(all, factors(from, rounded)...)
	}
	return all
}

// likelyPlaces returns the places that some numbers may have been rounded to, the fewest first. JSON drops
// the zeros that end a number, so it takes several to tell, and the most places of all may be an exception's.
func likelyPlaces(numbers []number) (places []int) {
	for _, n := range numbers {
		if n.value != 0 && !n.hasFloatError() {
			places = append(places, n.places())
		}
	}
	slices.Sort(places)
	return slices.Compact(places[len(places)*3/4:])
}

// roundedTo returns the places of some numbers, if the largest has at least these units of the last.
func roundedTo(numbers []number, units float64) int {
	if places := likelyPlaces(numbers); len(places) > 0 {
		n := max(places[0], 0)
		if slices.ContainsFunc(numbers, func(x number) bool { return math.Abs(x.value)*math.Pow10(n) >= units }) {
			return n
		}
	}
	return notRounded
}

// holds returns a test for two numbers that are on the line, or were before they were rounded. Its factor has this many places.
func (l line) holds(factorPlaces int, rounded precision) func(*score.Example) bool {
	offsetPlaces := l.offset.places()
	return func(e *score.Example) bool {
		prod, test, ok := numbersOf(e)
		if !ok || prod.equals(test) {
			return false
		}
		var ofProd margin
		prodPlaces := prod.places()
		if rounded.prod != notRounded && prod.value != 0 {
			ofProd = margin{5, max(rounded.prod, prodPlaces)}
		}
		// Two numbers with no more than these places are equal if they are within half of the last.
		places := max(prodPlaces+factorPlaces, offsetPlaces)
		return l.compareGap(prod, test, ofProd, margin{5, max(min(places, rounded.test), test.places())}) <= 0
	}
}

func ratio(e *score.Example) (float64, bool) {
	prod, test, ok := numbersOf(e)
	return test.value / prod.value, ok && prod.value != 0 && test.value != 0
}

func powerOfTen(from *score.Example, rounded precision) []candidate {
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
	return []candidate{{kind: "factor", text: sign + phrase.Number(int(math.Pow10(size))), holds: line{factor, zero}.holds(-power, rounded)}}
}

// factors proposes a divisor and a factor, with more and more digits.
func factors(from *score.Example, rounded precision) (all []candidate) {
	r, ok := ratio(from)
	for digits := 1; ok && digits <= maxFactorDigits; digits++ {
		f, d := withDigits(r, digits), withDigits(1/r, digits)
		inverse := number{d.exact().Inv(d.exact()).String(), 1 / d.value}
		both := []candidate{
			{kind: "factor", text: "×" + f.text, distinct: several, holds: line{f, zero}.holds(f.places(), rounded)},
			{kind: "factor", text: "÷" + d.text, distinct: several, holds: line{inverse, zero}.holds(maxPlaces, rounded)},
		}
		if math.Abs(r) < 1 { // ÷2 reads better than ×0.5
			slices.Reverse(both)
		}
		all = append(all, slices.DeleteFunc(both, func(c candidate) bool { return c.text == "×1" || c.text == "÷1" })...)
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
	return []candidate{{kind: "offset", text: text, distinct: several, holds: line{one, by}.holds(0, exactly)}}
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
	withinUnit := func(prod, test number) bool { return same.compareGap(prod, test, margin{}, margin{10, places}) < 0 }
	toMultiple := strings.Replace(to, "the nearest", "a multiple of", 1)
	return []candidate{
		way("rounded", "rounded"+to, distinct, func(prod, test number) bool { return same.compareGap(prod, test, margin{}, margin{5, places}) <= 0 }),
		way("truncated", "cut"+toMultiple, max(distinct, 2), func(prod, test number) bool {
			return math.Abs(test.value) < math.Abs(prod.value) && withinUnit(prod, test)
		}),
		way("rounded", "rounded down"+toMultiple, several, func(prod, test number) bool { return test.value < prod.value && withinUnit(prod, test) }),
		way("rounded", "rounded up"+toMultiple, several, func(prod, test number) bool { return test.value > prod.value && withinUnit(prod, test) }),
	}
}
