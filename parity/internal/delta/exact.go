package delta

import (
	"github.com/darkfork/darkfork/internal/body/kind"
	"github.com/darkfork/darkfork/internal/body/leaf"
	"github.com/darkfork/darkfork/internal/payload"
)

// An Exactness is the default by which two numbers must be equal. The zero Exactness is none.
type Exactness uint8

// The defaults. An encoded score holds them, so their values must not change.
const (
	NamedAsID      Exactness = iota + 1 // or as a descriptor
	NotNamedAmount                      // it is long, or shaped like a date, a time or a coordinate
	InString                            // it is a whole number in a string
)

// exactness returns the default that fails two values, unless they would fail as quantities too.
func (w *Walker) exactness(prod, test *Node) Exactness {
	s := &w.level().scope
	if s.exact || s.numeric != nil || s.equal != nil || s.within != nil || w.label != "" || w.format == nil || !mayBeNumber(prod) || !mayBeNumber(test) {
		return 0
	}
	p, pIsReadable := Decimal(prod.Text)
	t, tIsReadable := Decimal(test.Text)
	if pIsReadable && tIsReadable && w.threshold.exceededBy(relativeDelta(p, t)) || w.classOf(prod) == leaf.Quantity || w.classOf(test) == leaf.Quantity {
		return 0
	}
	switch leaf.Of(w.nameAt(len(w.path)), []byte("1234"), leaf.Number) { // what its name alone makes of a number
	case leaf.ID, leaf.Descriptor:
		return NamedAsID
	case leaf.Whole:
		if prod.realType() == String && !prod.Untyped {
			return InString
		}
		return NotNamedAmount
	default:
		return 0
	}
}

func mayBeNumber(n *Node) bool {
	if t, ok := payload.ParseToken(n.Text); ok {
		return kind.Named(t.Kind) == kind.Number || kind.Named(t.Kind) == kind.Digits
	}
	number, ok := Decimal(n.Text)
	return ok && !leadingZero(number)
}
