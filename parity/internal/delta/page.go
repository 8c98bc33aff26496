package delta

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/darkfork/darkfork/internal/body"
	"github.com/darkfork/darkfork/internal/payload"
)

// Page is the Format of HTML. It is Markup in which the order of all elements counts, and an
// element's Name is its selector, if it has one: table#orders, input[name=email] or td.price.
// Paths show that in place of its tag, and a rule's path may have either.
type Page struct{}

// Children implements Format.
func (Page) Children(nodes []Node, parent *Node) []Node {
	from := len(nodes)
	nodes = Markup{}.Children(nodes, parent)
	if last := len(nodes) - 1; last >= from && nodes[last].Name == body.OrderName {
		return nodes[:last]
	}
	for i := from; i < len(nodes) && parent.Implicit; i++ {
		nodes[i].Name = selector(parent.Name, &nodes[i])
	}
	return nodes
}

func selector(tag string, element *Node) string {
	if !strings.HasPrefix(element.Raw, `{"`+body.AttributePrefix) {
		return ""
	}
	var id, name, class string
	for key, value := range (gjson.Result{Type: gjson.JSON, Raw: element.Raw}).ForEach {
		attribute, isAttribute := strings.CutPrefix(key.Str, body.AttributePrefix)
		if !isAttribute {
			break
		}
		switch attribute {
		case "id":
			id = value.Str
		case "name":
			name = value.Str
		case "class":
			class = value.Str
		}
	}
	return payload.Selector(tag, id, name, class)
}

// matchByID matches elements by their ids and names if one side has more of them, so that an
// element that is added does not shift the rest. It returns nil to match by position.
func matchByID(prod, test []Node) []int {
	if len(prod) == len(test) {
		return nil
	}
	id := func(element *Node) string {
		if strings.ContainsAny(element.Name, "#=") {
			return element.Name
		}
		return ""
	}
	partners := matchInOrder(len(prod), len(test), func(i int) string { return id(&prod[i]) }, func(j int) string { return id(&test[j]) })
	shared := min(len(prod), len(test))
	if !inOrder(partners) || slices.Equal(partners[:shared], indexes(shared)) {
		return nil
	}
	return partners
}

// compareOrder adds a difference if two elements have the same children in another order. Those
// that only one side has are differences of their own.
func (w *Walker) compareOrder(prod, test *Node) {
	p, t := orderOf(prod), orderOf(test)
	if p.Text == t.Text {
		return
	}
	prodTags, testTags := strings.Fields(p.Text), strings.Fields(t.Text)
	surplus := map[string]int{}
	for _, tag := range prodTags {
		surplus[tag]++
	}
	for _, tag := range testTags {
		surplus[tag]--
	}
	unequal := func(tag string) bool { return surplus[tag] != 0 }
	switch r := w.level().scope.unordered; {
	case slices.Equal(slices.DeleteFunc(prodTags, unequal), slices.DeleteFunc(testTags, unequal)):
	case r != nil:
		w.addHiddenOrder(r, &p, &t)
	case w.pass == controlPass && !w.inDryRun:
		w.marks[prod.Offset] |= reordered
	case w.marks[prod.Offset]&reordered != 0:
		w.addFinding(Noise, Order, 1, &p, &t)
	default:
		w.record(fullDelta, 1, Order, &p, &t)
	}
}

func orderOf(element *Node) Node {
	return JSON{}.Root(gjson.Get(element.Raw, gjson.Escape(body.OrderName)).Raw)
}

const (
	maxPageSteps = 16 // two for each element
	maxSiblings  = 64 // that are searched for one with the same selector
)

// selectorAt returns what a path shows for the element that steps depth and depth+1 lead to, or
// "" for its tag and index. A path that is not folded must tell it from its siblings.
func (w *Walker) selectorAt(depth int, fold bool) string {
	if depth+1 >= len(w.path) || !w.path[depth+1].implicit {
		return ""
	}
	name, l := w.path[depth+1].name, w.levels[depth+1]
	if fold || name == "" {
		return name
	}
	isUnique := func(siblings []Node) bool {
		same := func(n Node) bool { return n.Name == name }
		return len(siblings) <= maxSiblings && !slices.ContainsFunc(siblings[slices.IndexFunc(siblings, same)+1:], same)
	}
	if !isUnique(l.prod) || !isUnique(l.test) {
		return ""
	}
	return name
}

// pathStart returns the first step that the current path shows. In a page that is the nearest
// element with an id, where a person would start to look.
func (w *Walker) pathStart(fold bool) int {
	if w.format != (Page{}) {
		return 0
	}
	earliest := max(0, len(w.path)-maxPageSteps+1) &^ 1
	for depth := len(w.path) - 2; depth > earliest; depth-- {
		if strings.Contains(w.selectorAt(depth, fold), "#") {
			return depth
		}
	}
	return earliest
}

// isColumn reports whether the implicit step at depth leads to a table's cell. Its index names a
// column, so a cause keeps it.
func (w *Walker) isColumn(depth int) bool {
	return w.format == (Page{}) && (w.path[depth-1].name == "td" || w.path[depth-1].name == "th")
}

// isOnlyText reports whether the step at depth leads to all that an element of a page shows. The
// element's own path says that as well, as it does if the element has no attributes.
func (w *Walker) isOnlyText(depth int) bool {
	if w.format != (Page{}) || w.path[depth].name != body.TextName {
		return false
	}
	isMore := func(member Node) bool {
		return !isAttribute(&member) && (member.Name != body.TextName || member.Raw[0] == '[')
	}
	return !slices.ContainsFunc(w.levels[depth].prod, isMore) && !slices.ContainsFunc(w.levels[depth].test, isMore)
}
