package redact

import (
	"github.com/darkfork/darkfork/redact/internal/field"
	"github.com/darkfork/darkfork/redact/internal/kind"
)

// A meaning is all that the vocabulary and the user say of a name.
type meaning struct {
	field.Field
	choice choice
}

const mostNames, longestName = 4096, 128

// A dictionary caches the meanings of at most mostNames names. It is emptied
// when full, so names that never repeat (ids used as keys) cost only time.
type dictionary struct {
	all map[string]entry
	// recent spares most names the map's hashing.
	recent [256]entry
	// follows has, for each place in recent, the one that was asked for after it
	// last time. Keys come in the same order body after body.
	follows [256]uint8
	last    uint8
}

type entry struct {
	name string
	meaning
	has class
}

// expected returns the entry of the name that is likely to come next, if text
// begins with that name and a quote. The name then needs no scan and no hash.
func (d *dictionary) expected(text []byte) *entry {
	i := d.follows[d.last]
	e := &d.recent[i]
	if n := len(e.name); n >= len(text) || text[n] != '"' || e.has&notPlain != 0 || string(text[:n]) != e.name {
		return nil
	}
	d.last = i
	return e
}

func (p *pass) meaning(name []byte) meaning {
	n := len(name)
	if n == 0 {
		return meaning{}
	}
	i := byte(n)*37 + name[0]*11 + name[n/2]*5 + name[n-1]
	p.names.follows[p.names.last], p.names.last = i, i
	recent := &p.names.recent[i]
	if recent.name == string(name) {
		return recent.meaning
	}
	e, ok := p.names.all[string(name)]
	if !ok {
		e.name = string(name[max(0, n-longestName):]) // the last words decide
		if e.Field = field.Classify(e.name); len(p.fields) > 0 {
			e.choice = p.fields[field.Fold(e.name)]
		}
		if n > longestName {
			e.Role &^= field.Common
			return e.meaning
		}
		if len(p.names.all) == mostNames {
			clear(p.names.all)
		}
		e.has = classes(name)
		p.names.all[e.name] = e
	}
	*recent = e
	return e.meaning
}

// labels returns the kind of the value that a name labels from beside it.
func (m meaning) labels() kind.Kind {
	switch {
	case m.choice == keep:
		return kind.None
	case m.Certain(), m.Kind == kind.Secret && m.Role.Has(field.Holder) && !m.Role.Has(field.Plural):
		return m.Kind
	case m.choice == redactField:
		return kind.Custom
	}
	return kind.None
}

// suggests returns the kind that such a value has only if it looks the part.
func (m meaning) suggests() kind.Kind {
	switch {
	case m.choice == keep:
	case m.Role.Has(field.Holder):
		return m.Kind
	case m.Role.Has(field.Name):
		return kind.Name
	}
	return kind.None
}
