package redact

import (
	"bytes"
	"strings"

	"github.com/darkfork/darkfork/internal/alloc"
	"github.com/darkfork/darkfork/internal/body"
	"github.com/darkfork/darkfork/internal/body/field"
	"github.com/darkfork/darkfork/internal/payload"
)

// Incremental redaction. The test body usually equals the prod body except for a few
// values. Such a body gets slots only for the values that differ, and copies the rest from
// the redacted output of the earlier body, its base. The result is the same as that of a
// full scan.

// An edit is one value that differs from the base: source[start:end] replaces base.source[from:to].
type edit struct{ from, to, start, end int }

// maxEdits is where edits begin to take more memory than a full scan.
const maxEdits = 1 << 17

// A shift maps source offsets to redacted offsets: from source[at] on, add by.
type shift struct{ at, by int }

// scanAgainstBase reports whether d differs from base only in scalars that do not affect
// how their siblings are classified. If so, it records them as edits. If not, it leaves d
// without slots.
func (st *redactState) scanAgainstBase(d, base *document) bool {
	s := jsonScanner{redactState: st, d: d, source: d.source}
	rest := base.slots
	for done := 0; ; { // an offset in base; s.i is the matching offset in d
		mismatch := done + payload.CommonPrefix(base.source[done:], d.source[s.i:])
		if mismatch == len(base.source) && s.i+mismatch-done == len(d.source) {
			d.base = base
			d.isJSON = true
			d.hasSpace = d.hasSpace || base.hasSpace
			d.groups = append(alloc.Grow(d.memory, d.groups[:0], len(base.groups)), base.groups...)
			return true
		}
		outside := done // an offset that is not inside a string
		for ; len(rest) > 0 && rest[0].end < mismatch; rest = rest[1:] {
			_, outside = rest[0].literalSpan()
		}
		var e edit
		var own *slot
		if len(rest) > 0 && rest[0].start <= mismatch {
			own, rest = &rest[0], rest[1:]
			e.from, e.to = own.literalSpan()
		} else {
			e.from, e.to = numberAround(base.source, outside, mismatch)
		}
		s.i += e.from - done
		e.start = s.i
		if e.from == e.to || len(d.edits) == maxEdits || !s.rescan(base, own, base.source[e.from:e.to]) {
			d.slots = d.slots[:0]
			d.hasSpace = false
			return false
		}
		e.end = s.i
		done = e.to
		d.edits = append(alloc.Grow(d.memory, d.edits, 1), e)
	}
}

// literalSpan returns the offsets of a JSON slot, including its quotes.
func (s *slot) literalSpan() (start, end int) {
	if s.codec == body.JSONNumber {
		return s.start, s.end
	}
	return s.start - 1, s.end + 1
}

// numberAround returns the span of the number that contains or ends at source[i], or an
// empty span. source must be valid JSON, and outside must be an offset at or before i that
// is not inside a string.
func numberAround(source []byte, outside, i int) (start, end int) {
	inNumber := func(b byte) bool { return strings.IndexByte("0123456789.+-eE", b) >= 0 }
	if between := source[outside:i]; bytes.Count(between, []byte(`"`))%2 != 0 || bytes.IndexByte(between, '\\') >= 0 {
		return i, i
	}
	for start = i; start > outside && inNumber(source[start-1]); {
		start--
	}
	for end = i; end < len(source) && inNumber(source[end]); {
		end++
	}
	if start < end && source[start] == 'e' { // the last letter of true or false
		return i, i
	}
	return start, end
}

// rescan reads the scalar that replaces old, and reports whether it can be treated as an
// edit. own is old's slot in base, or nil if old is a number that needed no slot.
func (s *jsonScanner) rescan(base *document, own *slot, old []byte) bool {
	if own == nil {
		// The context is unknown, so accept the new number only if it needs no slot in any
		// context where the old one needs none.
		start := s.i
		if !s.number() {
			return false
		}
		number := s.source[start:s.i]
		return (!mayBeSerial(number) || mayBeSerial(old)) && !s.isLongClientID(valueContext{}, number)
	}
	isLabel := own.role.Has(field.Label) && base.groups[own.group].siblings.Has(labelled)
	return own.mode&isKey == 0 && !isLabel && s.peek() != '{' && s.peek() != '[' && s.value(own.valueContext)
}

// rewriteFromBase appends all of d to dst, redacted. Its base must have been rewritten already.
func (st *redactState) rewriteFromBase(dst []byte, d *document) []byte {
	base := d.base
	slots := d.slots
	shifts := base.shifts
	by := 0
	shifted := func(i int) int {
		for ; len(shifts) > 0 && shifts[0].at <= i; shifts = shifts[1:] {
			by = shifts[0].by
		}
		return i + by
	}
	dst = alloc.Grow(d.memory, dst, len(base.redacted)+len(base.redacted)/32)
	write := func(text []byte) { dst = append(alloc.Grow(d.memory, dst, len(text)), text...) }
	done := 0
	for _, e := range d.edits {
		write(base.redacted[done:shifted(e.from)])
		done = shifted(e.to)
		if len(slots) > 0 && slots[0].start < e.end {
			dst, e.start = st.replaceSlot(dst, d, &slots[0], e.start)
			slots = slots[1:]
		}
		write(d.source[e.start:e.end])
	}
	write(base.redacted[done:])
	return dst
}
