package redact

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/darkfork/darkfork/internal/alloc"
	"github.com/darkfork/darkfork/internal/body"
	"github.com/darkfork/darkfork/internal/body/kind"
	"github.com/darkfork/darkfork/internal/body/leaf"
)

// This file matches production's values with those of the other legs: the n-th at a place with
// the n-th at the same place. It knows no rules and no paths, so it holds also if elements or
// objects have moved. What follows from a difference is in legs_agree.go and legs_notes.go.

const prodLeg, testLeg, controlLeg = 0, 1, 2

// legOf returns the leg that the i-th message is, or noLeg if there is none to compare it with.
func legOf(x *Exchange, i int) int {
	legs := len(x.Messages)
	if x.Messages[0].URL != "" {
		i, legs = i-1, legs-1
	}
	if legs < 2 || i > controlLeg {
		return noLeg
	}
	return i
}

// A value is what is kept of a slot to compare it. A dense body has its values, but not its slots.
type value struct {
	start, end int32
	place      uint32
	codec      body.Codec
	class      leaf.Class
	tokenKind  kind.Kind
	flags      valueFlags
}

type valueFlags uint8

const (
	untypedValue valueFlags = 1 << iota
	keyValue
	hasWords // more than one
	differs  // from the value that the other leg has in its position
	needed   // it is a quantity, and near that value
)

func (s *slot) value() value {
	v := value{start: int32(s.start), end: int32(s.end), place: s.place, codec: s.codec, class: s.leaf, tokenKind: s.tokenKind}
	switch {
	case s.mode&isKey != 0:
		v.flags = keyValue
	case s.syntax() == leaf.Untyped:
		v.flags = untypedValue
	}
	if s.class&splitsWords != 0 {
		v.flags |= hasWords
	}
	if s.tokenKind == kind.None && s.mode&kept != 0 && s.leaf != leaf.Quantity {
		v.class = leaf.Literal // the other legs have no say in it
	}
	return v
}

// keepValues returns d's values, which it makes from the slots on the first call.
func (d *document) keepValues() []value {
	if len(d.values) > 0 {
		return d.values
	}
	d.values = alloc.Grow(d.memory, d.values, len(d.slots))
	for i := range d.slots {
		if s := &d.slots[i]; s.tokenKind != kind.None || s.mode&(isKey|mayBeData) != isKey {
			d.values = append(d.values, s.value())
		}
	}
	return d.values
}

// A side is some of the values of one leg's document.
type side struct {
	*document
	leg    int
	values []value
}

// sideOf returns all values of d, which may be nil.
func sideOf(d *document, leg int) side {
	if d == nil {
		return side{leg: leg}
	}
	return side{d, leg, d.keepValues()}
}

// text returns the i-th value as its token is made from it. It is valid until the next call.
func (s side) text(i int) []byte {
	_, text := s.signedValue(i)
	return text
}

func (s side) signedValue(i int) (domain byte, text []byte) {
	v, syntax := &s.values[i], leaf.String
	if v.codec == body.JSONNumber {
		syntax = leaf.Number
	} else if v.flags&untypedValue != 0 {
		syntax = leaf.Untyped
	}
	return s.signed(int(v.start), int(v.end), v.codec, syntax)
}

// sameValue is true of the i-th values of a and b if they are stored alike.
func sameValue(a, b side, i int) bool {
	v, w := &a.values[i], &b.values[i]
	if (v.tokenKind == kind.None) != (w.tokenKind == kind.None) || (v.codec == body.JSONNumber) != (w.codec == body.JSONNumber) {
		return false
	}
	if v.codec == w.codec && bytes.Equal(a.source[v.start:v.end], b.source[w.start:w.end]) {
		return true
	}
	return bytes.Equal(a.text(i), b.text(i))
}

// maxHeadersMatched bounds the differing headers whose partners are searched for.
const maxHeadersMatched = 64

// compareLegs runs between the two passes. The control leg comes first, since it says where words vary.
func (st *redactState) compareLegs(x *Exchange) {
	x.Differences, x.Words = nil, nil
	if len(x.Messages) < 2 {
		return
	}
	st.legs.exchange, st.legs.bytesLeft = x, maxBytesCompared
	prod := st.findPart(prodLeg, &messagePart{index: bodyIndex})
	for _, leg := range [...]int{controlLeg, testLeg} {
		switch d := st.findPart(leg, &messagePart{index: bodyIndex}); {
		case d == nil:
		case d.base == nil:
			st.compareSides(sideOf(prod, prodLeg), sideOf(d, leg))
		default:
			old := alloc.Grow(&st.memory, st.legs.ofProd[:0], len(d.edits))
			for _, e := range d.edits {
				old = append(old, e.old)
			}
			st.legs.ofProd = old
			st.comparePlaces(side{prod, prodLeg, old}, sideOf(d, leg))
		}
	}
	matched := 0
	for i := range st.parts {
		part := &st.parts[i]
		if part.leg <= prodLeg || part.headers == nil || len(part.slots) == 0 || part.slots[0].mode&fixed != 0 || prodHasHeader(x, part) {
			continue
		}
		var prod *document
		matched++
		if matched <= maxHeadersMatched {
			prod = st.findPart(prodLeg, part)
		}
		st.compareSides(sideOf(prod, prodLeg), sideOf(part.document, part.leg))
	}
	st.hideWhatOtherLegsHide()
	for i := range st.parts {
		if d := st.parts[i].document; st.memory.buffers > maxPooledBytes {
			alloc.Free(d.memory, d.values)
			d.values = nil
		}
	}
}

func prodHasHeader(x *Exchange, part *messagePart) bool {
	prod := x.Messages[part.message-part.leg].Header[part.header]
	return part.index < len(prod) && prod[part.index] == (*part.headers)[part.header][part.index]
}

// findPart returns a leg's body or header that stands where like does, or nil.
func (st *redactState) findPart(leg int, like *messagePart) *document {
	for i := range st.parts {
		if p := &st.parts[i]; p.leg == leg && p.index == like.index && p.header == like.header {
			return p.document
		}
	}
	return nil
}

// compareSides calls comparePlace for each place at which two legs may differ.
func (st *redactState) compareSides(prod, other side) {
	if slices.EqualFunc(prod.values, other.values, func(a, b value) bool { return a.place == b.place }) {
		// Only the values that differ need sorting.
		c := &st.legs
		c.ofProd, c.ofOther = c.ofProd[:0], c.ofOther[:0]
		for i := range prod.values {
			if !sameValue(prod, other, i) {
				c.ofProd = append(alloc.Grow(&st.memory, c.ofProd, 1), prod.values[i])
				c.ofOther = append(alloc.Grow(&st.memory, c.ofOther, 1), other.values[i])
			}
		}
		prod.values, other.values = c.ofProd, c.ofOther
	}
	st.comparePlaces(prod, other)
}

func (st *redactState) comparePlaces(prod, other side) {
	byPlace := func(a, b value) int { return cmp.Or(cmp.Compare(a.place, b.place), cmp.Compare(a.start, b.start)) }
	slices.SortFunc(prod.values, byPlace)
	slices.SortFunc(other.values, byPlace)
	for len(prod.values) > 0 || len(other.values) > 0 {
		place := ^uint32(0)
		for _, s := range [...]*side{&prod, &other} {
			if len(s.values) > 0 {
				place = min(place, s.values[0].place)
			}
		}
		st.comparePlace(prod.take(place), other.take(place))
	}
	st.agreeOnMoved(prod, other)
}

// take removes the values at place from the start of s, and returns them.
func (s *side) take(place uint32) side {
	n := 0
	for ; n < len(s.values) && s.values[n].place == place; n++ {
		s.values[n].flags = s.values[n].flags&^needed | differs
	}
	taken := side{s.document, s.leg, s.values[:n]}
	s.values = s.values[n:]
	return taken
}

func (st *redactState) comparePlace(prod, other side) {
	differing := len(prod.values) != len(other.values)
	for i := range min(len(prod.values), len(other.values)) {
		if sameValue(prod, other, i) {
			prod.values[i].flags &^= differs
			other.values[i].flags &^= differs
		} else {
			differing = true
		}
	}
	if !differing {
		return
	}
	st.agree(prod, other)
	if len(prod.values) == 0 || len(other.values) == 0 {
		return
	}
	st.noteWords(prod, other)
	if other.leg == testLeg {
		st.noteRetyped(prod, other)
		st.noteDifferences(prod, other)
	}
}
