package delta

import (
	"cmp"
	"math"
	"strconv"

	"github.com/darkfork/darkfork/internal/body/leaf"
)

// CompareSizes orders differences of one delta by their Size. One that has none stands with those of 100%.
func CompareSizes(a, b float64) int { return cmp.Compare(max(a, 1), max(b, 1)) }

// uncapped returns |test − prod| ÷ |prod| for two amounts whose delta was capped at 1, and otherwise 0.
func (w *Walker) uncapped(kind Kind, delta float64, prod, test *Node) float64 {
	if kind != Value || delta != 1 || !startsAsNumber(prod) || !startsAsNumber(test) || !w.areAmounts(prod, test) {
		return 0
	}
	p, prodErr := strconv.ParseFloat(prod.Text, 64)
	t, testErr := strconv.ParseFloat(test.Text, 64)
	const scale = 1e9 // rounds off the error of floats
	size := math.Round(math.Abs(t/p-1)*scale) / scale
	if prodErr != nil || testErr != nil || !(size >= 1 && size <= math.MaxFloat64) { // they had to be equal, or production's is 0
		return 0
	}
	return size
}

// startsAsNumber spares most texts a parse, whose error would allocate.
func startsAsNumber(n *Node) bool {
	return n.Text != "" && (n.Text[0] >= '0' && n.Text[0] <= '9' || n.Text[0] == '-' || n.Text[0] == '+' || n.Text[0] == '.')
}

// areAmounts reports whether it makes sense to say how many times one value is the other, if both are numbers.
func (w *Walker) areAmounts(prod, test *Node) bool {
	if w.label != "" || w.format == nil || prod.container() || test.container() {
		return false
	}
	p, t := w.classOf(prod), w.classOf(test)
	return w.level().scope.numeric != nil || p == leaf.Quantity || t == leaf.Quantity || p == leaf.Whole && t == leaf.Whole
}
