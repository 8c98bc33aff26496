package redact

import (
	"github.com/darkfork/darkfork/redact/internal/field"
	"github.com/darkfork/darkfork/redact/internal/kind"
)

// labelled are the members that a label beside them can speak of.
const labelled = field.Value | field.Number

// readLabels finds the groups that spell a field as two members, as in
// {"name": "ssn", "value": "…"}.
func (p *pass) readLabels(d *document) {
	for i := range d.slots {
		s := &d.slots[i]
		if !s.role.Has(field.Label) || s.codec == jsonNumber {
			continue
		}
		if g := &d.groups[s.group]; g.siblings.Has(labelled) {
			name := d.decode(s.start, s.end, s.codec)
			if s.role.Has(field.Naming) && countDigits(name) > 2 {
				continue // an id, which would only crowd the cache of names
			}
			m := p.meaning(name)
			g.label, g.hint = kind.First(g.label, m.labels()), kind.First(g.hint, m.suggests())
		}
	}
}

// ofText returns what the labels of g make of a text beside them.
func (g group) ofText(text []byte) (kind.Kind, certainty) {
	switch {
	case g.label != kind.None:
		return g.label, named
	case g.hint == kind.Name && isProperName(text):
		return kind.Name, guessed
	case g.hint != kind.Name && countDigits(text) >= shortestSerial && isNumeral(g.hint, text):
		return g.hint, named
	}
	return kind.None, guessed
}

// ofNumber returns what they make of a number. Most numbers beside a label are
// a chart's, as in {"name": "email", "value": 400}.
func (g group) ofNumber(number []byte) kind.Kind {
	if g.label == kind.Name || g.label == kind.Email || g.label == kind.IP || !isSerial(kind.None, number) {
		return kind.None
	}
	return g.label
}
