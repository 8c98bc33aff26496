package redact

import (
	"slices"

	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/redact/internal/field"
	"github.com/darkfork/darkfork/redact/internal/kind"
)

// A place is what the way down to a value says of it, in any format.
//
// It is passed for every value of a body. The compiler keeps a struct in
// registers only if it has at most four fields, which is why there are two.
type place struct {
	role field.Role // of the nearest name
	mode mode
	kind kind.Kind // all that lies here is of this kind
	lineage
}

type lineage struct {
	group int32 // the object that has the nearest name, in document.groups
	depth uint16
	hint  kind.Kind // a value here is of this kind, if it looks the part
}

// A mode is a set of ways to treat a place.
type mode uint16

const (
	kept     mode = 1 << iota // the user exempted it
	forced                    // the user's path covers it, descriptors and all
	rooted                    // it has cursors along the user's paths
	direct                    // its kind is its own field's, and not that of one above
	readable                  // strict mode leaves it to the finders
	isName                    // it is a key or a tag, not a value
	leaf                      // it has been searched for structure already
	segment                   // it is a segment of a URL's path

	inherited = kept | forced | rooted
)

// A group is what the members of one object, element or form say of each other.
type group struct {
	owner    field.Role // of the name that the object stands under
	siblings field.Role
	label    kind.Kind // {"type": "phone", "value": …}
	hint     kind.Kind // a label that holds only if the value looks the part: {"type": "mobile", "value": …}
}

// root returns the place at the top of a body.
func (p *pass) root() place {
	var at place
	if len(p.paths) == 0 {
		return at
	}
	at.mode = rooted
	p.cursors = p.cursors[:0]
	var c choice
	for _, path := range p.paths {
		p.cursors = append(p.cursors, payload.Root)
		if path.At(payload.Root) {
			c = max(c, path.choice)
		}
	}
	return at.chosen(c)
}

// newGroup starts the members of an object that stands at parent.
func (d *document) newGroup(parent place) int32 {
	d.groups = append(d.groups, group{owner: parent.role})
	return int32(len(d.groups) - 1)
}

// member returns the place of the value called name, in group g below parent.
func (p *pass) member(d *document, parent place, g int32, name []byte) place {
	return p.memberMeaning(d, parent, g, name, p.meaning(name))
}

func (p *pass) memberMeaning(d *document, parent place, g int32, name []byte, m meaning) place {
	d.groups[g].siblings |= m.Role
	at := place{role: m.Role, mode: parent.mode & inherited, kind: parent.kind, lineage: lineage{group: g, depth: parent.depth + 1}}
	switch {
	case at.mode&(kept|forced) != 0:
	case m.Role.Has(field.Descriptor):
		at.kind = kind.None
	case m.Certain():
		at.kind, at.mode = m.Kind, at.mode|direct
	case m.Kind != kind.None:
		at.hint = m.Kind
	case parent.role.Has(field.Holder) && (m.Role.Has(field.Number) || m.Role.Has(field.Key) && parent.hint == kind.Secret):
		at.kind, at.mode = kind.First(at.kind, parent.hint), at.mode|direct
	case parent.role.Has(field.Holder) && m.Role.Has(field.Value):
		at.hint, at.role = parent.hint, at.role|field.Holder
	case parent.role.Has(field.Name) && m.Role.Has(field.NamePart):
		at.kind, at.mode = kind.First(at.kind, kind.Name), at.mode|direct
	case parent.role.Has(field.Name) && !m.Role.Has(field.Naming|field.Measure):
		// {"name": {"en": …}} is as much a person's as a plain name would be.
		at.role, at.group = at.role|field.Name, parent.group
	}
	if parent.hint == kind.Card && m.Role.Has(field.Name) {
		d.groups[g].owner |= field.Person
	}
	c := m.choice
	if at.mode&rooted != 0 {
		c = max(c, p.follow(parent, string(name), -1))
	}
	if c == 0 {
		return at
	}
	return at.chosen(c)
}

// element returns the place of the i-th element of the array at parent.
func (p *pass) element(parent place, i int) place {
	at := parent
	at.depth++
	if at.mode&rooted == 0 {
		return at
	}
	return at.chosen(p.follow(parent, "", i))
}

// follow moves the user's paths one step down from parent, to an index or else
// a name. Walks go depth first, so one row of cursors a level is enough.
func (p *pass) follow(parent place, name string, index int) choice {
	n := len(p.paths)
	from := int(parent.depth) * n
	p.cursors = slices.Grow(p.cursors[:from+n], n)[:from+2*n]
	var c choice
	for i, path := range p.paths {
		cursor := p.cursors[from+i]
		if index >= 0 {
			cursor = path.Index(cursor, index)
		} else {
			cursor = path.Key(cursor, name)
		}
		if p.cursors[from+n+i] = cursor; path.At(cursor) {
			c = max(c, path.choice)
		}
	}
	return c
}

func (at place) chosen(c choice) place {
	switch c {
	case 0:
		return at
	case keep:
		at.mode, at.kind, at.hint = at.mode&^forced|kept, kind.None, kind.None
		return at
	case redactAll:
		at.mode |= forced
	}
	if at.mode = at.mode&^kept | direct; at.kind == kind.None {
		at.kind = kind.Custom
	}
	return at
}

// name returns the place of a key or a tag inside the object at parent.
func (at place) name() place {
	key := place{mode: at.mode&kept | isName | readable, lineage: lineage{hint: at.kind}}
	if at.role.Has(field.Holder) {
		key.hint = kind.First(key.hint, at.hint)
	}
	return key
}

// prose returns the place of the text between the structures found at at.
func (at place) prose() place {
	at.role &= field.Descriptor | field.Measure | field.Version
	at.mode, at.hint = at.mode|leaf, kind.None
	return at
}
