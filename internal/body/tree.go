package body

import (
	"bytes"

	"github.com/darkfork/darkfork/internal/body/leaf"
	"github.com/darkfork/darkfork/internal/payload"
)

// The names that a tree gives to what has none in the body.
const (
	AttributePrefix = "@"
	TextName        = "#text"  // an element's text, if it also has attributes or children
	OrderName       = "#order" // in a Page: the names of an element's children in order, if they differ
)

const (
	// maxNodes bounds the elements, attributes, cells and lines of a tree.
	maxNodes = 1 << 20
	// maxGrowth bounds by how many bytes a tree may be larger than its body. A table's names
	// repeat in each row.
	maxGrowth = 64 << 20
)

// Tree returns the tree of text as JSON. Its strings keep any bytes that are not UTF-8.
func (f *Format) Tree(text []byte) (string, error) {
	b := treeBuilder{
		shape: f.Shape, nodes: []treeNode{{}}, open: []openNode{{}},
		names: []string{""}, nameIDs: map[string]int32{}, maxSize: len(text) + maxGrowth,
	}
	walk := f.walk
	if f.Shape == Lines {
		walk = walkLines
	}
	if err := walk(text, &b); err != nil {
		return "", err
	}
	if b.full {
		return "", ErrOpaque
	}
	if len(b.nodes) == 1 && len(b.text) == 0 {
		return "{}", nil
	}
	b.Close()
	w := treeWriter{treeBuilder: &b, last: make([]int32, len(b.names)), out: make([]byte, 0, len(text))}
	w.write(0)
	if len(w.out) > b.maxSize {
		return "", ErrOpaque
	}
	return string(w.out), nil
}

// A treeBuilder is the Visitor that keeps a whole tree. It must be whole before it is written,
// since members with one name become one array, wherever they stand.
type treeBuilder struct {
	shape   Shape
	nodes   []treeNode // the root first; so as a link, 0 means none
	open    []openNode
	names   []string // by ID; 0 is that of an array's elements
	nameIDs map[string]int32
	text    []byte // of all leaves
	pending int    // where the text starts that is in no leaf yet
	scratch []byte
	maxSize int
	full    bool
}

type treeNode struct {
	name              int32
	child, next, twin int32 // twin is the next sibling with the same name
	start, end        int32 // of a leaf's text
	quoted, isTwin    bool
}

type openNode struct {
	index, lastChild  int32
	null, quoted, raw bool
	spacing           Spacing
}

func (b *treeBuilder) Open(n *Node) {
	b.full = b.full || len(b.nodes) > maxNodes || len(b.text) > b.maxSize
	if b.full {
		return
	}
	b.flushText()
	var name int32
	if n.Name != nil {
		name = b.nameID("", n.Name)
	}
	b.open = append(b.open, openNode{index: b.add(name), null: n.Null, quoted: n.String, spacing: n.Spacing})
	for _, a := range n.Attrs {
		if a.Name != nil {
			b.text = append(b.text, a.Text...)
			isID := b.shape == Page && !bytes.Contains(a.Text, []byte(".")) // <option value="512">
			b.setLeaf(b.add(b.nameID(AttributePrefix, a.Name)), isID)
		}
	}
}

func (b *treeBuilder) Text(v Value) {
	b.full = b.full || len(b.text) > b.maxSize
	if !b.full {
		b.open[len(b.open)-1].raw = v.Codec == RawJSON
		b.text = append(b.text, v.Text...)
	}
}

func (*treeBuilder) Aside(Span, bool) {}

func (b *treeBuilder) Close() {
	if b.full {
		return
	}
	n := b.open[len(b.open)-1]
	switch text := b.text[b.pending:]; {
	case n.lastChild != 0 || n.spacing == TrimLines && !isBlank(text):
		b.flushText()
	case n.raw:
		b.takeText(n.index, false)
	case n.null && isBlank(text):
		b.text = append(b.text[:b.pending], "null"...)
		b.takeText(n.index, false)
	default:
		if n.spacing != KeepSpace {
			b.text = appendCollapsed(b.text[:b.pending], text)
		} else if isBlank(text) && bytes.Contains(text, []byte("\n")) {
			b.text = b.text[:b.pending]
		}
		b.setLeaf(n.index, n.quoted)
	}
	b.open = b.open[:len(b.open)-1]
}

// flushText moves the pending text into children called TextName, unless it is only white space.
func (b *treeBuilder) flushText() {
	n, text := b.open[len(b.open)-1], b.text[b.pending:]
	b.text = b.text[:b.pending]
	add := func(text []byte) {
		if isBlank(text) {
			return
		}
		// text lies at or after the end of b.text, in the same array.
		if n.spacing == CollapseSpace {
			b.text = appendCollapsed(b.text, text)
		} else {
			b.text = append(b.text, text...)
		}
		b.setLeaf(b.add(b.nameID(TextName, nil)), n.quoted)
	}
	if n.spacing != TrimLines {
		add(text)
		return
	}
	for line := range bytes.Lines(text) {
		add(bytes.Trim(line, space))
	}
}

// add adds a child to the open node, and returns its index.
func (b *treeBuilder) add(name int32) int32 {
	parent, index := &b.open[len(b.open)-1], int32(len(b.nodes))
	if parent.lastChild == 0 {
		b.nodes[parent.index].child = index
	} else {
		b.nodes[parent.lastChild].next = index
	}
	parent.lastChild = index
	b.nodes = append(b.nodes, treeNode{name: name})
	return index
}

func (b *treeBuilder) nameID(prefix string, name []byte) int32 {
	b.scratch = append(append(b.scratch[:0], prefix...), name...)
	id, known := b.nameIDs[string(b.scratch)]
	if !known {
		id = int32(len(b.names))
		b.names = append(b.names, string(b.scratch))
		b.nameIDs[b.names[id]] = id
	}
	return id
}

// setLeaf gives a node the pending text: as a number if it is one, unless quoted.
func (b *treeBuilder) setLeaf(index int32, quoted bool) {
	trimmed := bytes.TrimSpace(b.text[b.pending:])
	isNumber := !quoted && leaf.IsNumber(trimmed)
	if isNumber || !quoted && payload.IsHiddenNumber(trimmed) {
		b.text = append(b.text[:b.pending], trimmed...)
	}
	b.takeText(index, !isNumber)
}

func (b *treeBuilder) takeText(index int32, quoted bool) {
	n := &b.nodes[index]
	n.start, n.end, n.quoted = int32(b.pending), int32(len(b.text)), quoted
	b.pending = len(b.text)
}

func isBlank(text []byte) bool { return skipOver(text, 0, space) == len(text) }
