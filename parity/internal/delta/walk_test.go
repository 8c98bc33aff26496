package delta_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"math/big"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/darkfork/darkfork/internal/seeded"
	"github.com/darkfork/darkfork/parity/internal/delta"
)

var (
	fivePercent = big.NewRat(5, 100)
	unordered   = []*delta.Rule{{Unordered: true}} // the zero Path is $
)

func root(body any) delta.Node {
	text, _ := json.Marshal(body)
	return delta.JSON{}.Root(string(text))
}

func compare(mean bool, prod, test any, rules []*delta.Rule) *delta.Outcome {
	return delta.NewWalker(fivePercent, mean).Compare(delta.Part{Format: delta.JSON{}, Prod: root(prod), Test: root(test), Rules: rules})
}

// The numbers are exactly, just under and just over 5% apart.
var scalars = rapid.SampledFrom([]any{
	json.Number("100"), json.Number("105"), json.Number("1.1025e2"), json.Number("95.00"), json.Number("110"),
	json.Number("105.000000000000000000001"), json.Number("1e2"), json.Number("-100"), json.Number("0"), "a", "100", true, nil,
})

func drawBody(t *rapid.T, depth int) any {
	n := rapid.IntRange(0, 3).Draw(t, "children")
	switch kind := rapid.IntRange(0, 3).Draw(t, "kind"); {
	case depth == 0 || kind == 3:
		return scalars.Draw(t, "scalar")
	case kind == 2:
		members := map[string]any{}
		for range n {
			members[rapid.SampledFrom([]string{"a", "b", "id"}).Draw(t, "key")] = drawBody(t, depth-1)
		}
		return members
	}
	elements := make([]any, n)
	for i := range elements {
		elements[i] = drawBody(t, depth-1)
	}
	return elements
}

// rebuild copies a body, passing each value through change on the way up.
func rebuild(body any, change func(any) any) any {
	switch body := body.(type) {
	case []any:
		elements := make([]any, len(body))
		for i := range body {
			elements[i] = rebuild(body[i], change)
		}
		return change(elements)
	case map[string]any:
		members := map[string]any{}
		for _, key := range slices.Sorted(maps.Keys(body)) {
			members[key] = rebuild(body[key], change)
		}
		return change(members)
	}
	return change(body)
}

func shuffle(t *rapid.T, body any) any {
	return rebuild(body, func(v any) any {
		if elements, ok := v.([]any); ok && len(elements) > 1 {
			return rapid.Permutation(elements).Draw(t, "order")
		}
		return v
	})
}

func leaves(path string, body any, into map[string]any) map[string]any {
	before := len(into)
	switch body := body.(type) {
	case []any:
		for i, element := range body {
			leaves(fmt.Sprintf("%s[%d]", path, i), element, into)
		}
	case map[string]any:
		for key, member := range body {
			leaves(path+"."+key, member, into)
		}
	}
	if len(into) == before {
		into[path] = body
	}
	return into
}

// referenceDeltas is a naive reference implementation. It returns the delta of every leaf
// path.
func referenceDeltas(prod, test any) []*big.Rat {
	p, t := leaves("$", prod, map[string]any{}), leaves("$", test, map[string]any{})
	paths := maps.Clone(p)
	maps.Copy(paths, t)
	var deltas []*big.Rat
	for path := range paths {
		a, inProd := p[path]
		b, inTest := t[path]
		d := big.NewRat(1, 1)
		x, xIsNumber := a.(json.Number)
		y, yIsNumber := b.(json.Number)
		if xIsNumber && yIsNumber {
			base, _ := new(big.Rat).SetString(string(x))
			gap, _ := new(big.Rat).SetString(string(y))
			gap.Abs(gap.Sub(gap, base))
			if names := strings.HasSuffix(strings.TrimRight(path, "[]0123"), ".id"); gap.Sign() == 0 {
				d = gap
			} else if !names && gap.Cmp(base.Abs(base)) < 0 {
				d = gap.Quo(gap, base)
			}
		} else if inProd && inTest && reflect.DeepEqual(a, b) {
			d = new(big.Rat)
		}
		deltas = append(deltas, d)
	}
	return deltas
}

func TestWalkAgreesWithTheDefinition(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		for range 20 {
			prod := drawBody(t, 3)
			test := rebuild(prod, func(v any) any {
				if _, number := v.(json.Number); number || rapid.IntRange(0, 9).Draw(t, "change") == 5 {
					return drawBody(t, rapid.IntRange(0, 1).Draw(t, "depth"))
				}
				return v
			})
			deltas, mean := referenceDeltas(prod, test), new(big.Rat)
			for _, d := range deltas {
				mean.Add(mean, d)
			}
			mean.Quo(mean, big.NewRat(int64(len(deltas)), 1))
			for isMean, exact := range map[bool]*big.Rat{false: slices.MaxFunc(deltas, (*big.Rat).Cmp), true: mean} {
				want, _ := exact.Float64()
				if got := compare(isMean, prod, test, nil); math.Abs(got.Delta-want) > 1e-12 || got.Over != (exact.Cmp(fivePercent) > 0) {
					t.Fatalf("%v and %v, mean %v: got %v (over: %v), want %v", prod, test, isMean, got.Delta, got.Over, exact)
				}
			}
		}
	})
}

func TestUnorderedForgivesAnyShuffle(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		// Elements that hold the same numbers, grouped differently, are the hard case.
		prod := []any{drawBody(t, 4), rapid.SliceOfN(rapid.Custom(func(t *rapid.T) any {
			n := rapid.Permutation([]any{10, 20, 30, 40}).Draw(t, "numbers")
			return []any{n[:2], n[2:]}
		}), 2, 6).Draw(t, "groups")}
		test := shuffle(t, prod)
		if got := compare(false, prod, test, unordered); got.Delta != 0 {
			t.Fatalf("%v and %v: got %v at %s", prod, test, got.Delta, got.Worst.Path)
		}
	})
}

// someOrderAgrees tries every order of test.
func someOrderAgrees(prod, test []any) bool {
	for i := range test {
		if !compare(false, prod[0], test[i], nil).Over && someOrderAgrees(prod[1:], slices.Concat(test[:i], test[i+1:])) {
			return true
		}
	}
	return len(test) == 0
}

func TestUnorderedPassesExactlyWhenSomeOrderDoes(t *testing.T) {
	near := rapid.SampledFrom([]int{100, 104, 108})
	element := rapid.Custom(func(t *rapid.T) any { return map[string]any{"x": near.Draw(t, "x"), "y": near.Draw(t, "y")} })
	seeded.Check(t, func(t *rapid.T) {
		for n := 2; n <= 6; n++ {
			prod, test := rapid.SliceOfN(element, n, n).Draw(t, "prod"), rapid.SliceOfN(element, n, n).Draw(t, "test")
			if got, want := !compare(false, prod, test, unordered).Over, someOrderAgrees(prod, test); got != want {
				t.Fatalf("%v and %v: agree is %v, want %v", prod, test, got, want)
			}
		}
	})
}

// nested returns arrays within arrays, with keyed or bare elements at each level. No two
// of its numbers are within the threshold of each other.
func nested(t *rapid.T, keyed []bool, last *int) any {
	if len(keyed) == 0 {
		*last *= 2
		return *last
	}
	elements := make([]any, rapid.IntRange(1, 3).Draw(t, "elements"))
	for i := range elements {
		elements[i] = nested(t, keyed[1:], last)
		if keyed[0] {
			elements[i] = map[string]any{"k": fmt.Sprint("k", i), "v": elements[i]}
		}
	}
	return elements
}

func TestAShuffledControlLegExcusesNoValue(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		last := 1
		prod := nested(t, rapid.SliceOfN(rapid.Bool(), 1, 3).Draw(t, "keyed"), &last)
		control, wrong := shuffle(t, prod), max(last>>rapid.IntRange(0, 26).Draw(t, "wrong"), 2)
		for _, right := range []any{prod, control, shuffle(t, prod)} {
			test := rebuild(right, func(v any) any {
				if v == wrong {
					return -1
				}
				return v
			})
			part := delta.Part{Format: delta.JSON{}, Prod: root(prod), Test: root(test), Control: root(control)}
			if !delta.NewWalker(fivePercent, false).Compare(part).Over {
				t.Fatalf("%v and %v agree, given a control of %v", prod, test, control)
			}
		}
	})
}
