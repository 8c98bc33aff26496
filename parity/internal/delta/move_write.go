package delta

import (
	"github.com/tidwall/gjson"

	"github.com/darkfork/darkfork/internal/body"
)

// node returns what is at b's place, as a Node with a text of its own. prod is what production
// has there. If inArray, the elements above it were only matched by position, so prod is a guess.
func (t *rearrangement) node(b *branch, prod *Node, inArray bool) Node {
	t.text = t.text[:0]
	b = b.current()
	t.write(b, prod, inArray)
	n := JSON{}.Root(string(t.text))
	n.Untyped = b.Untyped && (b != t.root().current() || !n.container())
	return n
}

// write appends b to t.text, and reports whether it is needed. A wrapper is needed only for what
// it holds, or if production has it empty too.
func (t *rearrangement) write(b *branch, prod *Node, inArray bool) (needed bool) {
	if b.movedBy != nil {
		b.prod = new(*prod)
	}
	if !b.expanded {
		t.text = append(t.text, b.Raw...)
		return b.Type != Absent
	}
	if prod.Implicit && b.Type != Array {
		prod = &t.format.Children(nil, prod)[0]
	}
	var theirs []Node
	if prod.Type == b.Type {
		theirs = t.format.Children(nil, prod)
	}
	if b.Type == Array {
		needed = t.writeElements(b, theirs, inArray)
	} else {
		needed = t.writeMembers(b, theirs, inArray)
	}
	return needed || !b.isWrapper() || prod.Type == b.Type && len(theirs) == 0 || t.markup && prod.Raw == `""`
}

func (t *rearrangement) writeElements(b *branch, theirs []Node, inArray bool) (needed bool) {
	var elements []*branch
	for _, place := range b.children {
		if e := place.current(); e.Type != Absent {
			elements = append(elements, e)
		}
	}
	lone := b.Implicit && len(elements) == 1
	if !lone {
		t.text = append(t.text, '[')
	}
	for i, e := range elements {
		prod := absent
		if i < len(theirs) {
			prod = &theirs[i]
		}
		if i > 0 {
			t.text = append(t.text, ',')
		}
		needed = t.write(e, prod, inArray || !lone || len(theirs) > 1) || needed
	}
	if !lone {
		t.text = append(t.text, ']')
	}
	return needed
}

// writeMembers leaves out each wrapper that is not needed. It also leaves out one that production
// lacks, so that what is left in it is reported field by field.
func (t *rearrangement) writeMembers(b *branch, theirs []Node, inArray bool) (needed bool) {
	byName := make(map[string]*Node, len(theirs))
	for i := range theirs {
		byName[theirs[i].Name] = &theirs[i]
	}
	start := len(t.text)
	t.text = append(t.text, '{')
	var written []*branch
	for _, place := range b.children {
		member, before := place.current(), len(t.text)
		prod, shared := byName[place.Name]
		if !shared {
			prod = absent
		}
		if len(written) > 0 {
			t.text = append(t.text, ',')
		}
		t.text = append(gjson.AppendJSONString(t.text, place.Name), ':')
		valueStart := len(t.text)
		member.omitted = !t.write(member, prod, inArray) || member.isWrapper() && !shared && !inArray ||
			t.markup && string(t.text[valueStart:]) == "[]"
		if member.omitted {
			t.text = t.text[:before]
		} else {
			written = append(written, place)
		}
	}
	switch text := t.text[min(start+len("{"+textMember), len(t.text)):]; {
	case t.markup && len(written) == 0 && b != t.root().current():
		t.text = append(t.text[:start], `""`...)
	case t.markup && len(written) == 1 && written[0].Name == body.TextName && text[0] != '[':
		t.text = append(t.text[:start], text...)
	case t.format == Page{} && len(written) > 0 && orderOf(&b.Node).Type != Absent:
		t.text = append(t.text, `,"`+body.OrderName+`":`+orderOf(&b.Node).Raw+"}"...)
	default:
		t.text = append(t.text, '}')
	}
	return len(written) > 0
}
