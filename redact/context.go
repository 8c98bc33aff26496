package redact

import (
	"slices"

	"github.com/darkfork/darkfork/internal/alloc"
	"github.com/darkfork/darkfork/internal/body/field"
	"github.com/darkfork/darkfork/internal/body/kind"
	"github.com/darkfork/darkfork/internal/body/leaf"
	"github.com/darkfork/darkfork/internal/payload"
)

// A valueContext is what the enclosing fields say about a value, in any format.
//
// It is passed for every value of a body. The compiler keeps a struct in registers only if
// it has at most four fields, so the other fields are in extraContext.
type valueContext struct {
	role field.Role // of the nearest field name
	mode mode
	kind kind.Kind // every value at or below here is of this kind
	extraContext
}

type extraContext struct {
	position
	name leaf.Name
	hint kind.Kind // a value here is of this kind if it also looks like one
}

type position struct {
	group int32 // the object that holds the nearest field, as an index into document.groups
	// place is a hash of the nearest field's name and, in a table, of the column. By it, a value
	// is matched with another leg's.
	place uint32
	depth uint16
}

// A mode is a set of flags that control how a value is treated.
type mode uint32

const (
	kept        mode = 1 << iota // covered by Options.Keep
	open                         // readable, but for what the finders find
	fixed                        // open, and searched only for the client and the secrets that the caller gave, so that no payload changes it
	forced                       // covered by Options.Paths, which redacts descriptors too
	tracksPaths                  // the user's paths are being matched, in redactState.cursors
	ownKind                      // the kind comes from the value's own field, not from an ancestor
	closed                       // hidden, whatever it is
	isKey                        // a key or a tag name, not a value
	isData                       // a key that is data, and so hidden
	mayBeData
	isString // no number, whatever it looks like
	flat     // not to be searched for nested documents
	inArray
	namesClient // see Exchange.GuessClients
	strictKeys  // see leaf.Key
	peopleKeys
	pathSegment // a segment of a URL's path

	inherited = kept | open | forced | tracksPaths
)

// A group describes the members of one object, element or form, so that a value can be
// classified by its siblings.
type group struct {
	owner    field.Role // of the field that holds the object
	siblings field.Role
	label    kind.Kind // {"type": "phone", "value": …}
	hint     kind.Kind // a label that applies only if the value looks like its kind: {"type": "mobile", "value": …}
}

// rootContext returns the context of a body's top-level value.
func (st *redactState) rootContext() valueContext {
	var vc valueContext
	if len(st.paths) == 0 {
		return vc
	}
	vc.mode = tracksPaths
	st.cursors = st.cursors[:0]
	var o override
	for _, path := range st.paths {
		st.cursors = append(st.cursors, payload.Root)
		if path.At(payload.Root) {
			o = max(o, path.override)
		}
	}
	return vc.withOverride(o)
}

// newGroup adds a group for the members of the object at parent, and returns its index.
func (d *document) newGroup(parent valueContext) int32 {
	d.groups = append(alloc.Grow(d.memory, d.groups, 1), group{owner: parent.role})
	return int32(len(d.groups) - 1)
}

// memberContext returns the context of the member called name, in group g below parent.
func (st *redactState) memberContext(d *document, parent valueContext, g int32, name []byte) valueContext {
	return st.memberContextFor(d, parent, g, name, st.classifyField(name))
}

// memberContextFor is memberContext for a name whose class is already known.
func (st *redactState) memberContextFor(d *document, parent valueContext, g int32, name []byte, fc fieldClass) valueContext {
	d.groups[g].siblings |= fc.Role
	vc := valueContext{role: fc.Role, mode: parent.mode & inherited, kind: parent.kind}
	vc.position = position{group: g, place: fc.place, depth: parent.depth + 1}
	vc.name = parent.name.Member(fc.Key)
	if fc.namesClient || parent.mode&namesClient != 0 && string(name) == "id" {
		vc.mode |= namesClient
	}
	if fc.Strict {
		vc.mode |= strictKeys
	}
	if fc.People {
		vc.mode |= peopleKeys
	}
	switch {
	case vc.mode&(kept|forced) != 0:
	case fc.Role.Has(field.Detail):
		vc.kind = kind.None
	case fc.AlwaysPersonal():
		vc.kind = fc.Kind
		vc.mode |= ownKind
	case fc.Kind != kind.None:
		vc.hint = fc.Kind
	case parent.role.Has(field.Container) && (fc.Role.Has(field.Number) || fc.Role.Has(field.Key) && parent.hint == kind.Secret):
		vc.kind = kind.Preferred(vc.kind, parent.hint)
		vc.mode |= ownKind
	case parent.role.Has(field.Container) && fc.Role.Has(field.Value):
		vc.hint = parent.hint
		vc.role |= field.Container
	case parent.role.Has(field.Name) && fc.Role.Has(field.NamePart):
		vc.kind = kind.Preferred(vc.kind, kind.Name)
		vc.mode |= ownKind
	case parent.role.Has(field.Name) && !fc.Role.Has(field.Identifier|field.Measure):
		// Classify {"name": {"en": …}} as if the text were directly under "name".
		vc.role |= field.Name
		vc.group = parent.group
	}
	if parent.hint == kind.Card && fc.Role.Has(field.Name) {
		d.groups[g].owner |= field.Person
	}
	o := fc.override
	if vc.mode&tracksPaths != 0 {
		o = max(o, st.advancePaths(parent, string(name), -1))
	}
	if o == 0 {
		return vc
	}
	return vc.withOverride(o)
}

// elementContext returns the context of the i-th element of the array at parent.
func (st *redactState) elementContext(parent valueContext, i int) valueContext {
	vc := parent
	vc.depth++
	vc.name = parent.name.Element()
	vc.mode = vc.mode&^(strictKeys|peopleKeys) | inArray
	if parent.mode&inArray != 0 { // a row of a table
		vc.place += uint32(i)
	}
	if vc.mode&tracksPaths == 0 {
		return vc
	}
	return vc.withOverride(st.advancePaths(parent, "", i))
}

// rowContext is elementContext for the i-th row or line of a body. A user's path may leave the
// row out: $.memo is also $[*].memo.
func (st *redactState) rowContext(root valueContext, i int) valueContext {
	vc := st.elementContext(root, i)
	vc.mode &^= inArray
	if vc.mode&tracksPaths != 0 {
		row := st.cursors[int(vc.depth)*len(st.paths):]
		for i := range st.paths {
			row[i] |= payload.Root
		}
	}
	return vc
}

// advancePaths moves the cursors of the user's paths one step down from parent: to index,
// or to name if index is negative. It returns the override of the paths that match there.
// The walk is depth first, so one row of cursors per level is enough.
func (st *redactState) advancePaths(parent valueContext, name string, index int) override {
	n := len(st.paths)
	from := int(parent.depth) * n
	st.cursors = slices.Grow(st.cursors[:from+n], n)[:from+2*n]
	var o override
	for i, path := range st.paths {
		cursor := st.cursors[from+i]
		if index >= 0 {
			cursor = path.Index(cursor, index)
		} else {
			cursor = path.Key(cursor, name)
		}
		st.cursors[from+n+i] = cursor
		if path.At(cursor) {
			o = max(o, path.override)
		}
	}
	return o
}

func (vc valueContext) withOverride(o override) valueContext {
	switch o {
	case 0, named:
		return vc
	case readable:
		vc.mode |= open
		return vc
	case keep:
		vc.mode = vc.mode&^forced | kept
		vc.kind = kind.None
		vc.hint = kind.None
		return vc
	case redactAll:
		vc.mode |= forced
	}
	vc.mode = vc.mode&^kept | ownKind
	if vc.kind == kind.None {
		vc.kind = kind.Custom
	}
	return vc
}

// forKey returns the context of a key, whose class is fc, inside the object at vc.
func (vc valueContext) forKey(fc fieldClass) valueContext {
	key := valueContext{mode: vc.mode&(kept|open) | isKey}
	key.hint, key.place = vc.kind, ^fc.place
	if fc.override == 0 && (fc.Style == leaf.Data || fc.Style == leaf.Capitalized && vc.mode&strictKeys != 0 || fc.Style != leaf.Known && vc.mode&peopleKeys != 0) {
		key.mode |= isData
	}
	if fc.Style != leaf.Known { // another leg may have it where it is data
		key.mode |= mayBeData
	}
	if vc.role.Has(field.Container) {
		key.hint = kind.Preferred(key.hint, vc.hint)
	}
	return key
}

// forLabel is forKey for a cookie's name, or an id or a class in a page.
func (vc valueContext) forLabel(fc fieldClass) valueContext {
	key := vc.forKey(fc)
	if fc.MayHoldName && fc.override == 0 {
		key.mode |= isData
	}
	return key
}

// forFreeText returns the context of the free text between the structured parts of the value at vc.
func (vc valueContext) forFreeText() valueContext {
	vc.role &= field.Detail | field.Measure | field.Version
	vc.mode |= flat
	vc.hint = kind.None
	return vc
}
