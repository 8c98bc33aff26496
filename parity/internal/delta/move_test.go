package delta_test

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/internal/seeded"
	"github.com/darkfork/darkfork/parity/internal/delta"
)

// drawTree draws a body whose leaves are the prefix and a number, each another. In markup, only a
// member can be an array.
func drawTree(t *rapid.T, markup bool, prefix string) (tree delta.Node, leaves []string) {
	var draw func(depth int, mayBeArray bool) string
	draw = func(depth int, mayBeArray bool) string {
		kind := rapid.IntRange(0, 4).Draw(t, "kind")
		if depth == 0 || kind == 4 {
			leaves = append(leaves, fmt.Sprintf(`"%s%d"`, prefix, len(leaves)))
			return leaves[len(leaves)-1]
		}
		isArray := kind == 3 && mayBeArray
		var children []string
		for i := range rapid.IntRange(0, 3).Draw(t, "children") {
			if isArray {
				children = append(children, draw(depth-1, !markup))
			} else {
				children = append(children, `"`+"aba"[i:i+1]+`":`+draw(depth-1, true))
			}
		}
		switch {
		case markup && len(children) == 0:
			return `""`
		case isArray:
			return "[" + strings.Join(children, ",") + "]"
		}
		return "{" + strings.Join(children, ",") + "}"
	}
	return delta.JSON{}.Root(`{"a":` + draw(3, true) + `,"b":` + draw(3, true) + "}"), leaves
}

func drawMove(t *rapid.T) *delta.Rule {
	drawPath := func() payload.Path {
		steps := rapid.SliceOfN(rapid.SampledFrom([]string{".a", ".b", "[*]", "[0]", "[1]"}), 0, 3).Draw(t, "steps")
		path, _ := payload.ParsePath("$" + strings.Join(steps, ""))
		return path
	}
	path := drawPath()
	move, _ := delta.NewMove(path, drawPath()) // with an error, the rule does nothing
	return &delta.Rule{Path: path, Move: move}
}

func TestMovesNeitherDropNorRepeatAValue(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		for range 5 {
			format := rapid.SampledFrom([]delta.Format{delta.JSON{}, delta.Markup{}}).Draw(t, "format")
			prod, _ := drawTree(t, format != delta.JSON{}, "p")
			test, leaves := drawTree(t, format != delta.JSON{}, "t")
			w := delta.NewWalker(fivePercent, false)
			w.ListAll = true
			var reported string
			for _, f := range w.Compare(delta.Part{Format: format, Prod: prod, Test: test, Rules: rapid.SliceOfN(rapid.Custom(drawMove), 1, 4).Draw(t, "rules")}).Findings {
				if f.Class == delta.Over && f.Kind != delta.Order {
					reported += f.Test.Raw
				}
			}
			for _, leaf := range leaves {
				if n := strings.Count(reported, leaf); n != 1 {
					t.Fatalf("%s is reported %d times\nprod %s\ntest %s", leaf, n, prod.Raw, test.Raw)
				}
			}
		}
	})
}
