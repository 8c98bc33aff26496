package body

import (
	"strings"

	"github.com/darkfork/darkfork/internal/jsonscan"
)

// A treeWriter writes a whole tree as JSON.
type treeWriter struct {
	*treeBuilder
	last []int32 // by name: the last child with it, while linkTwins runs
	out  []byte
}

func (w *treeWriter) write(index int32) {
	switch n := &w.nodes[index]; {
	case len(w.out) > w.maxSize:
	case n.child == 0 && n.quoted:
		w.out = append(jsonscan.AppendEscaped(append(w.out, '"'), w.text[n.start:n.end]), '"')
	case n.child == 0:
		w.out = append(w.out, w.text[n.start:n.end]...)
	case w.nodes[n.child].name == 0:
		w.linkTwins(n)
		w.writeArray(n.child)
	default:
		w.linkTwins(n)
		w.writeObject(n)
	}
}

func (w *treeWriter) linkTwins(parent *treeNode) {
	for i := parent.child; i != 0; i = w.nodes[i].next {
		last := &w.last[w.nodes[i].name]
		if *last != 0 {
			w.nodes[*last].twin, w.nodes[i].isTwin = i, true
		}
		*last = i
	}
	for i := parent.child; i != 0; i = w.nodes[i].next {
		w.last[w.nodes[i].name] = 0
	}
}

func (w *treeWriter) writeArray(first int32) {
	separator := byte('[')
	for i := first; i != 0; i = w.nodes[i].twin {
		w.out, separator = append(w.out, separator), ','
		w.write(i)
	}
	w.out = append(w.out, ']')
}

func (w *treeWriter) writeObject(parent *treeNode) {
	separator := byte('{')
	kinds := 0 // of children, without attributes
	for i := parent.child; i != 0 && len(w.out) <= w.maxSize; i = w.nodes[i].next {
		n := &w.nodes[i]
		if n.isTwin {
			continue
		}
		w.out = append(jsonscan.AppendEscaped(append(w.out, separator, '"'), w.names[n.name]), '"', ':')
		separator = ','
		if n.twin == 0 {
			w.write(i)
		} else {
			w.writeArray(i)
		}
		if !w.isAttribute(n) {
			kinds++
		}
	}
	if w.shape == Page && kinds > 1 {
		w.writeOrder(parent)
	}
	w.out = append(w.out, '}')
}

func (w *treeWriter) writeOrder(parent *treeNode) {
	w.out = append(w.out, `,"`+OrderName+`":"`...)
	for i := parent.child; i != 0; i = w.nodes[i].next {
		if n := &w.nodes[i]; !w.isAttribute(n) {
			w.out = append(jsonscan.AppendEscaped(w.out, w.names[n.name]), ' ')
		}
	}
	w.out[len(w.out)-1] = '"'
}

func (w *treeWriter) isAttribute(n *treeNode) bool {
	return strings.HasPrefix(w.names[n.name], AttributePrefix)
}
