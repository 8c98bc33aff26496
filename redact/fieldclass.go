package redact

import (
	"hash/maphash"
	"regexp"

	"github.com/darkfork/darkfork/internal/body/field"
	"github.com/darkfork/darkfork/internal/body/kind"
	"github.com/darkfork/darkfork/internal/body/leaf"
)

// A fieldClass is what the built-in vocabulary and the user's settings say about a field name.
type fieldClass struct {
	leaf.Key
	override    override
	namesClient bool
	place       uint32 // a hash of the name; 0 for one that is data
}

var clientField = regexp.MustCompile(`^(?:client|customer|user|member|account)(?:id|no|number)?s?$`)

const maxCachedNames, maxNameLen = 4096, leaf.MaxKeyLen

// A fieldCache holds the classes of at most maxCachedNames field names. It is emptied when
// full, so names that never repeat (ids used as keys) cost only time.
type fieldCache struct {
	all map[string]cachedField
	// recent is a direct-mapped cache in front of all, which saves most map lookups.
	recent [256]cachedField
	// next holds, for each index of recent, the index that was looked up after it last
	// time. Keys tend to come in the same order in every body.
	next [256]uint8
	last uint8
}

type cachedField struct {
	name string
	fieldClass
	class byteClass
}

// predict returns the entry of the name that is likely to come next, if text starts with
// that name and a closing quote, and otherwise nil. A hit saves scanning and hashing the
// name.
func (c *fieldCache) predict(text []byte) *cachedField {
	i := c.next[c.last]
	e := &c.recent[i]
	if n := len(e.name); n >= len(text) || text[n] != '"' || e.class&notPlain != 0 || string(text[:n]) != e.name {
		return nil
	}
	c.last = i
	return e
}

// classifyField returns the class of a field name, from the cache if possible.
func (st *redactState) classifyField(name []byte) fieldClass {
	n := len(name)
	if n == 0 {
		return fieldClass{}
	}
	if n > maxNameLen {
		fc := st.classifyField(name[n-maxNameLen:]) // the last words decide
		fc.Role &^= field.InVocabulary
		return fieldClass{Key: leaf.Key{Field: fc.Field, Style: leaf.Data}, override: fc.override}
	}
	i := byte(n)*37 + name[0]*11 + name[n/2]*5 + name[n-1]
	st.fieldCache.next[st.fieldCache.last] = i
	st.fieldCache.last = i
	recent := &st.fieldCache.recent[i]
	if recent.name == string(name) {
		return recent.fieldClass
	}
	e, ok := st.fieldCache.all[string(name)]
	if !ok {
		e.name = string(name)
		e.Key = leaf.ParseKey(e.name)
		e.namesClient = clientField.MatchString(field.Fold(e.name))
		if e.Style != leaf.Data {
			e.place = uint32(maphash.Bytes(seed, name))
		}
		if len(st.fields) > 0 {
			e.override = st.fields[field.Fold(e.name)]
		}
		if len(st.fieldCache.all) == maxCachedNames {
			clear(st.fieldCache.all)
		}
		e.class = classOfText(name)
		st.fieldCache.all[e.name] = e
	}
	*recent = e
	return e.fieldClass
}

// labelKind returns the kind of a value whose label is this field name.
func (fc fieldClass) labelKind() kind.Kind {
	switch {
	case fc.override == keep:
		return kind.None
	case fc.AlwaysPersonal(), fc.Kind == kind.Secret && fc.Role.Has(field.Container) && !fc.Role.Has(field.Plural):
		return fc.Kind
	case fc.override == redactField:
		return kind.Custom
	}
	return kind.None
}

// hintKind returns the kind that such a value has only if it also looks like one.
func (fc fieldClass) hintKind() kind.Kind {
	switch {
	case fc.override == keep:
	case fc.Role.Has(field.Container):
		return fc.Kind
	case fc.Role.Has(field.Name):
		return kind.Name
	}
	return kind.None
}
