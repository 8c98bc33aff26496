package redact

import (
	"github.com/darkfork/darkfork/internal/body"
	"github.com/darkfork/darkfork/internal/body/field"
	"github.com/darkfork/darkfork/internal/body/kind"
)

// labelled is the roles of the members that a sibling label can describe.
const labelled = field.Value | field.Number

// readLabels finds the groups that give a field's name and its value as two members, as in
// {"name": "ssn", "value": "…"}.
func (st *redactState) readLabels(d *document) {
	for i := range d.slots {
		s := &d.slots[i]
		if !s.role.Has(field.Label) || s.codec == body.JSONNumber {
			continue
		}
		if g := &d.groups[s.group]; g.siblings.Has(labelled) {
			name := d.decode(s.start, s.end, s.codec)
			if s.role.Has(field.Identifier) && countDigits(name) > 2 {
				continue // an id, which would only fill up the field cache
			}
			fc := st.classifyField(name)
			g.label = kind.Preferred(g.label, fc.labelKind())
			g.hint = kind.Preferred(g.hint, fc.hintKind())
		}
	}
}

// labelledTextKind returns the kind that g's labels imply for a text in g.
func (g group) labelledTextKind(text []byte) (kind.Kind, confidence) {
	switch {
	case g.label != kind.None:
		return g.label, byOwnField
	case g.hint == kind.Name && isProperName(text):
		return kind.Name, byGuess
	case g.hint != kind.Name && countDigits(text) >= minSerialDigits && isNumberOfKind(g.hint, text):
		return g.hint, byOwnField
	}
	return kind.None, byGuess
}

// labelledNumberKind returns the kind that g's labels imply for a number in g. Most
// labelled numbers are chart data, as in {"name": "email", "value": 400}.
func (g group) labelledNumberKind(number []byte) kind.Kind {
	if g.label == kind.Name || g.label == kind.Email || g.label == kind.IP || !isSerial(kind.None, number) {
		return kind.None
	}
	return g.label
}
