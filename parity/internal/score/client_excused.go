package score

import (
	"cmp"

	"github.com/darkfork/darkfork/parity/internal/delta"
)

// Excused names the differences of a client that do not count. For each class, it keeps the first
// place in the order of comparePlaces, or nil.
type Excused struct {
	Within, Noise, Hidden *Place
	Rule                  int // the first rule that hid Hidden
}

func (e *Excused) add(f *Finding) {
	switch f.Class {
	case delta.Within:
		e.merge(Excused{Within: f.Place})
	case delta.Noise:
		e.merge(Excused{Noise: f.Place})
	case delta.Hidden:
		e.merge(Excused{Hidden: f.Place, Rule: f.Rule})
	}
}

func (e *Excused) merge(other Excused) {
	e.Within, e.Noise = firstPlace(e.Within, other.Within), firstPlace(e.Noise, other.Noise)
	if other.Hidden != nil && (e.Hidden == nil || cmp.Or(comparePlaces(other.Hidden, e.Hidden), other.Rule-e.Rule) < 0) {
		e.Hidden, e.Rule = other.Hidden, other.Rule
	}
}

// firstPlace returns the first of two places, either of which may be nil.
func firstPlace(a, b *Place) *Place {
	if a == nil || b != nil && comparePlaces(b, a) < 0 {
		return b
	}
	return a
}
