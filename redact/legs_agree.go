package redact

import (
	"bytes"
	"hash/maphash"
	"math"
	"slices"
	"strconv"

	"github.com/darkfork/darkfork/internal/alloc"
	"github.com/darkfork/darkfork/internal/body/kind"
	"github.com/darkfork/darkfork/internal/body/leaf"
)

// A legComparison holds what the legs must agree on. Where they differ:
//
//   - a long whole number is readable if another leg has a quantity near it, as 4000 beside 4100.5,
//     since the delta needs both;
//   - otherwise a readable value is hidden if another leg hides it, anywhere;
//   - and so is one that would give away the hidden value in its position: a time beside a date, or
//     the start of a hidden text.
type legComparison struct {
	exchange *Exchange

	hidden  map[uint64]uint8 // by the hash of a value: it is hidden wherever it stands; or by that plus a place
	shown   map[uint64]uint8 // by that hash plus a place: a delta needs it there
	exposed map[uint64]uint8 // readable values that differ, and a bit for each leg that has one

	varying      map[uint64]uint8 // the places of texts that vary on the control leg
	bytesLeft    int              // that noteDifferences may still compare
	retyped      map[uint64]uint8 // the numbers that noteRetyped has noted, and a bit for the leg of each
	retypedNoted int
	words        map[string]int // the number of each word in them
	wordsLeft    int

	moved           [2][]value // the numbers at places that only production has, and only the other leg
	ofProd, ofOther []value    // reused buffers
}

// textHash is the same for a number and its text.
func textHash(text []byte) uint64 { return maphash.Bytes(seed, text) }

func (c *legComparison) hides(place uint32, text []byte) bool {
	if len(c.hidden) == 0 {
		return false
	}
	hash := textHash(text)
	return c.hidden[hash]|c.hidden[hash+uint64(place)] != 0 && !c.needs(place, text)
}

func (c *legComparison) needs(place uint32, text []byte) bool {
	return len(c.shown) > 0 && c.shown[textHash(text)+uint64(place)] != 0
}

func (c *legComparison) reset(m *memory) {
	for _, set := range [...]*map[uint64]uint8{&c.hidden, &c.shown, &c.exposed, &c.varying, &c.retyped} {
		empty(m, set)
	}
	m.Add(-len(c.words) * mapEntrySize)
	c.exchange, c.words, c.retypedNoted = nil, nil, 0
}

// mark sets bits in an entry of a set, which it makes if need be.
func mark(m *memory, set *map[uint64]uint8, key uint64, bits uint8) {
	if *set == nil {
		*set = map[uint64]uint8{}
	}
	old := (*set)[key]
	if old == 0 {
		m.Add(mapEntrySize)
	}
	(*set)[key] = old | bits
}

func empty(m *memory, set *map[uint64]uint8) {
	const maxReused = 64 // clear takes time in proportion to a map's largest size
	m.Add(-len(*set) * mapEntrySize)
	if len(*set) > maxReused {
		*set = nil
	}
	clear(*set)
}

// agree decides about the differing values that two legs have at one place.
func (st *redactState) agree(prod, other side) {
	c := &st.legs
	for i := range min(len(prod.values), len(other.values)) {
		if v, w := &prod.values[i], &other.values[i]; v.flags&differs != 0 && leaf.AreQuantities(v.class, w.class) && (isLong(prod, i) || isLong(other, i)) {
			if leaf.AreNear(prod.size(i), other.size(i)) && !bytes.Equal(prod.text(i), other.text(i)) {
				st.need(prod, i)
				st.need(other, i)
			}
		}
	}
	if len(prod.values) > 0 && len(other.values) > 0 && (showsDifference(prod) || showsDifference(other) || hasWhole(prod) || hasWhole(other)) {
		st.agreeInAnyOrder(prod, other)
	}
	for which, sides := range [...][2]side{{prod, other}, {other, prod}} {
		s, alone := sides[0], len(sides[1].values) == 0
		for i, v := range s.values {
			if alone && (v.class == leaf.Quantity || v.class == leaf.Whole || v.class == leaf.ID) {
				c.moved[which] = append(alloc.Grow(&st.memory, c.moved[which], 1), v)
			}
			switch {
			case v.flags&(differs|needed) != differs:
			case v.tokenKind == kind.None && (v.class > leaf.Quantity || v.class == leaf.Quantity && isLong(s, i) || v.flags&keyValue != 0):
				mark(&st.memory, &c.exposed, textHash(s.text(i)), 1<<s.leg)
			case alone && st.someReadable && isQuotable(v):
				// The other leg may quote it in a text that is readable, such as an error.
				mark(&st.memory, &c.hidden, textHash(s.text(i)), 1)
				st.addQuotable(v.tokenKind, s.text(i))
			}
		}
	}
}

// isQuotable reports whether v is hidden by default, and could be told apart in a text.
func isQuotable(v value) bool {
	return v.tokenKind.IsShape() && v.class != leaf.Descriptor && v.flags&keyValue == 0
}

// isLong reports whether a number has enough digits to be hidden somewhere: four before its point,
// or six in all.
func isLong(s side, i int) bool {
	number := bytes.TrimPrefix(s.text(i), []byte("-"))
	return len(number) > 6 || len(number) > 3 && countDigits(number[:4]) == 4 || s.values[i].class == leaf.Whole
}

func (s side) size(i int) float64 {
	f, _ := strconv.ParseFloat(string(s.text(i)), 64) // out of range gives an infinity, which still compares correctly
	return math.Abs(f)
}

func (st *redactState) need(s side, i int) {
	s.values[i].flags |= needed
	mark(&st.memory, &st.legs.shown, textHash(s.text(i))+uint64(s.values[i].place), 1)
}

// showsDifference reports whether a readable value differs, and is not settled yet.
func showsDifference(s side) bool {
	return slices.ContainsFunc(s.values, func(v value) bool { return v.flags&(differs|needed) == differs && v.tokenKind == kind.None })
}

func hasWhole(s side) bool {
	return slices.ContainsFunc(s.values, func(v value) bool { return v.flags&(differs|needed) == differs && v.class == leaf.Whole })
}

// agreeInAnyOrder handles values that a rule may match in another order than they have.
func (st *redactState) agreeInAnyOrder(prod, other side) {
	const isHidden = 1 << 7
	var seen map[uint64]uint8 // a bit for each leg that has the value, and isHidden
	defer empty(&st.memory, &seen)
	for _, s := range [...]side{prod, other} {
		for i, v := range s.values {
			bits := uint8(1 << s.leg)
			if v.tokenKind != kind.None {
				bits |= isHidden
			}
			mark(&st.memory, &seen, valueHash(s.signedValue(i)), bits)
		}
	}
	isOwn := func(s side, i int) bool {
		return i < len(s.values) && seen[valueHash(s.signedValue(i))]&^isHidden == 1<<s.leg
	}
	for _, sides := range [...][2]side{{prod, other}, {other, prod}} {
		showing, opposite := sides[0], sides[1]
		least, most := math.Inf(1), 0.0
		for i, v := range showing.values {
			switch {
			case v.tokenKind != kind.None || v.flags&differs == 0:
			case seen[valueHash(showing.signedValue(i))]&isHidden != 0:
				mark(&st.memory, &st.legs.hidden, textHash(showing.text(i))+uint64(v.place), 1)
			case !isOwn(showing, i):
			case v.class == leaf.Quantity:
				least, most = min(least, showing.size(i)), max(most, showing.size(i))
			case !isOwn(opposite, i) || opposite.values[i].tokenKind == kind.None:
			case v.class == leaf.Instant, v.class == leaf.Descriptor && HowDiffer(opposite.text(i), showing.text(i)) != Other:
				mark(&st.memory, &st.legs.hidden, textHash(showing.text(i)), 1)
			}
		}
		for i, v := range opposite.values {
			if (v.class == leaf.Whole || v.class == leaf.Quantity) && v.flags&needed == 0 && isOwn(opposite, i) && isLong(opposite, i) &&
				least <= 2*opposite.size(i) && opposite.size(i) <= 2*most {
				st.need(opposite, i)
			}
		}
	}
}

// agreeOnMoved handles the numbers at places that only one leg has, since a rule may say that one
// field is another. Nothing says which, so only a number that is very near counts.
func (st *redactState) agreeOnMoved(prod, other side) {
	const near = 1.1
	prod.values, other.values = st.legs.moved[0], st.legs.moved[1]
	st.legs.moved = [2][]value{prod.values[:0], other.values[:0]}
	if len(prod.values) == 0 || len(other.values) == 0 {
		return
	}
	var seen map[uint64]uint8
	defer empty(&st.memory, &seen)
	const isHidden = 1 << 4 // shifted by the leg
	for _, s := range [...]side{prod, other} {
		for i, v := range s.values {
			bits := uint8(1)
			if v.tokenKind != kind.None {
				bits |= isHidden
			}
			mark(&st.memory, &seen, textHash(s.text(i)), bits<<s.leg)
		}
	}
	for _, sides := range [...][2]side{{prod, other}, {other, prod}} {
		s, opposite := sides[0], sides[1]
		var sizes []float64
		for i, v := range s.values {
			switch bits := seen[textHash(s.text(i))] >> opposite.leg; {
			case v.tokenKind != kind.None:
			case bits&isHidden != 0:
				mark(&st.memory, &st.legs.hidden, textHash(s.text(i))+uint64(v.place), 1)
			case bits&1 == 0:
				sizes = append(alloc.Grow(&st.memory, sizes, 1), s.size(i))
			}
		}
		slices.Sort(sizes)
		for i, v := range opposite.values {
			if v.class == leaf.ID || !isLong(opposite, i) || seen[textHash(opposite.text(i))]>>s.leg&1 != 0 {
				continue
			}
			if j, _ := slices.BinarySearch(sizes, opposite.size(i)/near); j < len(sizes) && sizes[j] <= near*opposite.size(i) {
				st.need(opposite, i)
			}
		}
		alloc.Free(&st.memory, sizes)
	}
}

// hideWhatOtherLegsHide hides each exposed value that another leg or the request hides.
func (st *redactState) hideWhatOtherLegsHide() {
	c := &st.legs
	for i := 0; i < len(st.parts) && len(c.exposed) > 0; i++ {
		part := &st.parts[i]
		s, others := sideOf(part.document, part.leg), ^uint8(0)
		if part.leg != noLeg && !part.isBase { // the values of a base stand for those of another leg too
			others &^= 1 << part.leg
		}
		for j, v := range s.values {
			const minUnique = 7 // digits; a shorter number may equal an amount by chance
			if v.tokenKind == kind.None || v.class == leaf.Whole && v.end-v.start < minUnique {
				continue
			}
			if hash := textHash(s.text(j)); c.exposed[hash]&others != 0 {
				mark(&st.memory, &c.hidden, hash, 1)
			}
		}
	}
}
