package delta

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/darkfork/darkfork/internal/seeded"
)

func TestReusedChildrenEqualParsedOnes(t *testing.T) {
	values := rapid.SampledFrom([]string{`1`, `21`, `1 `, `"1"`, `",1"`, `[1,1]`, `{"a":1}`, `null`})
	seeded.Check(t, func(t *rapid.T) {
		opens, between, closes := "[", ",", "]"
		if rapid.Bool().Draw(t, "objects") {
			opens, between, closes = `{"a":`, `, "\u0062":`, "}"
		}
		ending := rapid.SliceOfN(values, 0, 3).Draw(t, "ending")
		container := func() Node {
			n := JSON{}.Root(opens + strings.Join(append(rapid.SliceOfN(values, 1, 3).Draw(t, "start"), ending...), between) + closes)
			n.Offset = rapid.IntRange(0, 9).Draw(t, "at")
			return n
		}
		parent, other := container(), container()
		got, want := childrenReusing(nil, &parent, &other, JSON{}.Children(nil, &other)), JSON{}.Children(nil, &parent)
		if !slices.Equal(got, want) {
			t.Fatalf("%s beside %s:\n%v, want\n%v", parent.Raw, other.Raw, got, want)
		}
	})
}
