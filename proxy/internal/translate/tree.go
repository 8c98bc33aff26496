package translate

import (
	"strings"

	"github.com/darkfork/darkfork/internal/body"
	"github.com/darkfork/darkfork/internal/body/edit"
	"github.com/darkfork/darkfork/internal/payload"
)

// A place is a node of a body, and what the names above it say about its values.
type place struct {
	name *name // the nearest that says something; never nil
	// thing is what an id among its members names, value what its own value does, and list what the
	// values in its array do.
	thing, value, list kinds

	depth   int  // of objects that are things of their own, not counting envelopes
	inArray bool // below an array
	isField bool // the value of an HTML form's field, or of a meta tag
	hasID   bool // an id has been seen among its members

	cursors []payload.Cursor // one for each of the tree's rules
}

// isGuess reports whether p has a kind that its name may not mean, since that does not end in "id".
func (p *place) isGuess() bool { return len(p.value) > 0 && !p.name.hasID }

// A tree is the edit.Visitor that knows the place of each value.
type tree struct {
	names   names
	subject subject
	isHTML  bool
	rules   []Rule
	// leaf is shown each value, and key, unless nil, each key that may be an id.
	leaf func(p *place, v edit.Value) (edit.Value, bool)
	key  func(text string, k kinds) (string, bool)

	places []place // the open ones, the root first
	leaves int     // how many came before the one that leaf is shown
}

// edit shows m's body to t, and returns it with the replacements, or nil if there are none.
func (t *tree) edit(m edit.Message) []byte {
	if len(m.Body) == 0 {
		return nil
	}
	root := place{name: t.names.of(""), thing: t.subject.kinds}
	if t.subject.isCollection {
		root.list = root.thing
	}
	for range t.rules {
		root.cursors = append(root.cursors, payload.Root)
	}
	t.isHTML, t.places, t.leaves = isHTML(m.Header), append(t.places[:0], root), 0
	return edit.Body(m, t)
}

func (t *tree) Open(step edit.Step) (key string, replaced bool) {
	parent := &t.places[len(t.places)-1]
	p := place{name: parent.name, thing: parent.thing, depth: parent.depth, inArray: parent.inArray}
	switch {
	case step.Name == "":
		p.value, p.list, p.inArray = parent.list, parent.list, true
	case t.isHTML:
		t.enterHTML(&p, parent, step)
	case mayBeID(step.Name): // {"orders": {"121": …}}
		if t.key != nil {
			key, replaced = t.key(step.Name, parent.thing)
		}
		if !isHex(step.Name) && !isUnique(step.Name) { // address2
			t.enter(&p, parent, step.Name)
		}
	default:
		t.enter(&p, parent, step.Name)
	}
	for i, r := range t.rules {
		p.cursors = append(p.cursors, r.advance(parent.cursors[i], step))
	}
	t.places = append(t.places, p)
	return key, replaced
}

func mayBeID(key string) bool { return hasDigit(key) || isUnique(key) }

// enter gives p what its name says.
func (t *tree) enter(p, parent *place, text string) {
	n := t.names.of(text)
	switch {
	case n.isID:
		p.name, p.value, p.list, parent.hasID = n, parent.thing, parent.thing, true
	case n.isEnvelope && n.isPlural && parent.hasID: // the items of an order are no orders
		p.name, p.thing, p.depth = n, n.thing, p.depth+1
	case n.isEnvelope:
		p.value = parent.value // {"orderId": {"value": 121}}
	default:
		p.name, p.thing, p.value, p.list, p.depth = n, n.thing, n.value, n.thing.first().or(n.value), p.depth+1
		if n.isCursor() {
			p.value = p.value.or(t.subject.cursors())
		}
		if !n.hasID && parent.depth == 0 && t.isSubject(n) {
			p.depth-- // {"order": {"id": 121}} at /orders
		}
	}
}

func (t *tree) isSubject(n *name) bool {
	return len(t.subject.kinds) > 0 && n.thing[0] == t.subject.kinds[0]
}

// enterHTML goes by the names of fields and attributes, since tags say only how a value looks.
func (t *tree) enterHTML(p, parent *place, step edit.Step) {
	switch {
	case step.Field != "":
		t.enter(p, parent, step.Field)
		p.thing, p.list, p.value, p.isField = parent.thing, p.value, nil, true
	case parent.isField && step.Name == "option":
		p.list, p.isField = parent.list, true
	case parent.isField && (step.Name == "@value" || step.Name == "@content"):
		p.value, p.isField = parent.list, true
	case strings.HasPrefix(step.Name, "@data-"):
		t.enter(p, parent, step.Name[len("@data-"):])
	default:
		p.name = t.names.of("")
	}
}

func (t *tree) Leaf(v edit.Value) (edit.Value, bool) {
	p := &t.places[len(t.places)-1]
	if words := p.name.words; len(words) == 1 && typeWords[words[0]] && len(t.places) > 1 && isLetters(v.Text) {
		parent := &t.places[len(t.places)-2] // {"type": "orders", "id": 121}
		parent.thing = parent.thing.or(t.names.of(v.Text).thing.first())
	}
	defer func() { t.leaves++ }()
	return t.leaf(p, v)
}

var typeWords = payload.WordSet("type object typename")

func (t *tree) Close() { t.places = t.places[:len(t.places)-1] }

// ruleAt returns the index of the first rule that names p, or -1.
func (t *tree) ruleAt(p *place) int {
	for i, r := range t.rules {
		if r.header == "" && (r.path.At(p.cursors[i]) || r.path.At(r.path.Key(p.cursors[i], body.TextName)) && r.path.LastName() == body.TextName) {
			return i
		}
	}
	return -1
}
