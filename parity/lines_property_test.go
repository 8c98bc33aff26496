package parity_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/darkfork/darkfork/internal/seeded"
	"github.com/darkfork/darkfork/parity"
)

// A drawnNode is a leaf, an array, or an object. Each leaf has a value of its own.
type drawnNode struct {
	name, value string
	isArray     bool
	children    []drawnNode
}

type treeDrawer struct {
	*rapid.T
	leaves int
}

func (d *treeDrawer) below(n int) int { return rapid.IntRange(0, n-1).Draw(d.T, "") }

func (d *treeDrawer) draw(name string, depth int) drawnNode {
	if depth == 0 || depth < 3 && d.below(3) == 0 {
		d.leaves++
		return drawnNode{name: name, value: fmt.Sprintf("v%dv", d.leaves)}
	}
	n := drawnNode{name: name, isArray: depth < 3 && d.below(2) == 0}
	for _, child := range []string{"a", "b", "c", "d"}[:d.below(5)] {
		n.children = append(n.children, d.draw(child, depth-1))
	}
	return n
}

func (d *treeDrawer) change(n drawnNode, depth int) drawnNode {
	if depth < 3 && d.below(8) == 7 {
		return d.draw(n.name, depth)
	}
	old := n.children
	n.children = nil
	for _, child := range old {
		if d.below(10) < 9 {
			n.children = append(n.children, d.change(child, depth-1))
		}
	}
	if n.value == "" && d.below(6) == 5 {
		n.children = slices.Insert(n.children, d.below(len(n.children)+1), d.draw("e", depth-1))
	}
	if len(n.children) > 1 && d.below(3) == 2 {
		n.children = rapid.Permutation(n.children).Draw(d.T, "order")
	}
	return n
}

func (n drawnNode) json() string {
	if n.value != "" {
		return `"` + n.value + `"`
	}
	var parts []string
	for _, child := range n.children {
		if n.isArray {
			parts = append(parts, child.json())
		} else {
			parts = append(parts, `"`+child.name+`":`+child.json())
		}
	}
	if n.isArray {
		return "[" + strings.Join(parts, ",") + "]"
	}
	return "{" + strings.Join(parts, ",") + "}"
}

func (n drawnNode) markup(prefix string) string {
	text := n.value
	for _, child := range n.children {
		if n.isArray {
			child.name = "a"
		}
		text += child.markup(prefix)
	}
	return "<" + prefix + n.name + ">" + text + "</" + prefix + n.name + ">"
}

var drawnValue = regexp.MustCompile(`v\d+v`)

func TestRowsHoldBothBodiesAndEveryDifference(t *testing.T) {
	rules := []string{"", "{path: $, unordered: true}", "{path: $, key: [a]}", "{path: $..b, ignore: true}", "{path: $, allow_added: true}",
		"{path: ROOT.a, test_path: ROOT.e}", "{path: ROOT.b, test_path: ROOT.a.a}", "{path: 'ROOT.a[*].a', test_path: 'ROOT.b[*].b'}"}
	formats := []struct {
		root string
		text func(drawnNode) string
		leg  func(string) string
	}{
		{"$", drawnNode.json, func(text string) string { return `"status":200,"json":` + text }},
		{"$.r", func(n drawnNode) string { return n.markup("") }, func(text string) string { return textLeg("text/xml", text) }},
		{"$", func(n drawnNode) string { return n.markup("x") }, func(text string) string { return textLeg(html, text) }},
	}
	seeded.Check(t, func(t *rapid.T) {
		d := treeDrawer{T: t}
		prod := d.draw("r", 3)
		f := formats[d.below(len(formats))]
		rule := strings.ReplaceAll(rapid.SampledFrom(rules).Draw(t, "rule"), "ROOT", f.root)
		bodies := [2]string{f.text(prod), f.text(d.change(prod, 3))}
		p := pair{prod: f.leg(bodies[0]), test: f.leg(bodies[1])}
		if d.below(3) == 2 {
			p.more = `,"control":{` + f.leg(f.text(d.change(prod, 3))) + "}"
		}
		detail := detailOf(t, "rules: ["+rule+"]", p)
		fail := func(format string, args ...any) {
			t.Fatalf("%s\n%s\n%s\n%s%s", fmt.Sprintf(format, args...), rule, bodies[0], bodies[1], sideBySide(detail))
		}

		var sides [2]string
		marked := make([][2]string, len(detail.Differences))
		hasRow := make([]bool, len(detail.Differences))
		for _, l := range detail.Lines {
			sides = [2]string{sides[0] + l.Prod, sides[1] + l.Test}
			for _, i := range l.Differences() {
				marked[i], hasRow[i] = [2]string{marked[i][0] + l.Prod, marked[i][1] + l.Test}, true
			}
			if counts := l.Difference >= 0 && detail.Differences[l.Difference].Excuse == ""; counts != (l.Mark == parity.LineCounts) {
				fail("the row %+v has the wrong mark", l)
			}
			if l.Prod != l.Test && l.Mark == "" {
				fail("the row %+v looks equal", l)
			}
		}
		values := func(text string) []string { return slices.Sorted(slices.Values(drawnValue.FindAllString(text, -1))) }
		for side, body := range bodies {
			if !slices.Equal(values(sides[side]), values(body)) {
				fail("side %d has other values than its body", side)
			}
		}
		if rebuilt := strings.ReplaceAll(sides[0], " ", ""); bodies[0][0] == '{' && rebuilt != strings.ReplaceAll(bodies[0], ",", "") {
			fail("production's rows give %s", rebuilt)
		}
		for i, difference := range detail.Differences {
			if !hasRow[i] {
				fail("no row has %+v", difference)
			}
			if difference.Kind == "order" || difference.Kind == "moved" || difference.Clipped {
				continue
			}
			if !slices.Equal(values(marked[i][0]), values(string(difference.Prod))) || !slices.Equal(values(marked[i][1]), values(string(difference.Test))) {
				fail("difference %d, at %s, marks other values than its own", i, difference.Path)
			}
		}
	})
}
