package delta

import (
	"math/big"
	"slices"
	"time"

	"github.com/darkfork/darkfork/internal/body/leaf"
)

// A Look is the false alarm that every difference of a Finding resembles, and that a rule would
// remove. A Finding shows only its worst difference, which says nothing of the others.
type Look struct {
	Pattern Pattern
	// Gap is the largest of the differences' gaps. For Respelled it is 1 if some number is no quantity.
	Gap float64
	// Keys are the sorted fields that identify the elements of each array that is Reordered.
	Keys []string
}

// The rules that are tried for each pattern, at their widest.
var trials = [NumPatterns]*Rule{
	Clock:     {Within: new(maxClockGap + time.Second)},
	Rounded:   {Tolerance: new(big.Rat).SetFloat64(1e300)},
	Respelled: {Numeric: true, Exact: true},
}

// addLook returns the Look of earlier, which may be nil, with that of a difference at the current node.
func (w *Walker) addLook(earlier *Finding, class Class, kind Kind, prod, test *Node) Look {
	if !w.Suggest || class == Hidden || earlier != nil && earlier.Look.Pattern == NoPattern {
		return Look{}
	}
	look := w.lookOf(kind, prod, test)
	if earlier == nil {
		return look
	}
	if look.Pattern != earlier.Look.Pattern {
		return Look{}
	}
	look.Gap = max(look.Gap, earlier.Look.Gap)
	look.Keys = slices.DeleteFunc(look.Keys, func(key string) bool { return !slices.Contains(earlier.Look.Keys, key) })
	return look
}

func (w *Walker) lookOf(kind Kind, prod, test *Node) (look Look) {
	look.Pattern, look.Gap = (&Finding{Kind: kind, Prod: *prod, Test: *test}).Pattern()
	s := w.level().scope
	switch {
	case kind == Order:
		look.Keys = w.orderKeys
		return look
	case prod.container() || test.container() || kind != Value && kind != Retyped:
		return look
	case w.areOneNumber(prod, test):
		look = Look{Pattern: Respelled}
	}
	areQuantities := leaf.AreQuantities(w.classOf(prod), w.classOf(test))
	switch {
	case trials[look.Pattern] == nil:
		return look
	case s.equal != nil, look.Pattern == Rounded && !areQuantities && s.numeric == nil: // version 1.10 is not 1.11 rounded
		return Look{}
	case look.Pattern == Respelled && !areQuantities:
		look.Gap = 1
	}
	s.apply(trials[look.Pattern])
	defer func(was bool) { w.inDryRun = was }(w.inDryRun)
	w.inDryRun = true
	if d, _, _ := w.compareScalars(&s, prod, test); d.value != 0 {
		return Look{}
	}
	return look
}
