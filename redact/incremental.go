package redact

import (
	"github.com/darkfork/darkfork/internal/alloc"
	"github.com/darkfork/darkfork/internal/body"
	"github.com/darkfork/darkfork/internal/body/field"
	"github.com/darkfork/darkfork/internal/payload"
)

// Incremental redaction. Another leg's JSON usually equals production's, its base, except for a
// few values. Such a body gets slots only for those, and copies the rest from the redacted base.
// The result is the same as that of a full scan.

// An edit is where the base has the value that a slot replaces, with its quotes.
type edit struct {
	from, to int
	old      value
}

// maxEdits is where edits begin to take more memory than a full scan.
const maxEdits = 1 << 17

// A shift maps source offsets to redacted offsets: from source[at] on, add by.
type shift struct{ at, by int }

// scanAgainstBase reports whether d differs from base only in scalars that do not affect how their
// siblings are classified. If not, it leaves d without slots.
func (st *redactState) scanAgainstBase(d, base *document) bool {
	s := jsonScanner{redactState: st, d: d, source: d.source}
	for done, i := 0, 0; ; i++ { // done is an offset in base; s.i is the matching offset in d
		mismatch := done + payload.CommonPrefix(base.source[done:], d.source[s.i:])
		if mismatch == len(base.source) && s.i+mismatch-done == len(d.source) {
			d.base, d.isJSON, d.hasSpace, base.isBase = base, true, d.hasSpace || base.hasSpace, true
			d.groups = append(alloc.Grow(d.memory, d.groups[:0], len(base.groups)), base.groups...)
			return true
		}
		for i < len(base.slots) && base.slots[i].end < mismatch {
			i++
		}
		if i == len(base.slots) || base.slots[i].start > mismatch {
			break
		}
		old := &base.slots[i]
		from, to := old.literalSpan()
		s.i += from - done
		isLabel := old.role.Has(field.Label) && base.groups[old.group].siblings.Has(labelled)
		if old.mode&isKey != 0 || isLabel || isSpace(d.source[min(s.i, len(d.source)-1)]) || s.peek() == '{' || s.peek() == '[' ||
			!s.value(old.valueContext) || len(d.slots) != len(d.edits)+1 || len(d.edits) == maxEdits {
			break
		}
		done, d.edits = to, append(alloc.Grow(d.memory, d.edits, 1), edit{from, to, old.value()})
	}
	d.slots, d.edits, d.hasSpace = d.slots[:0], d.edits[:0], false
	return false
}

// literalSpan returns the offsets of a JSON slot, including its quotes.
func (s *slot) literalSpan() (start, end int) {
	if s.codec == body.JSONNumber {
		return s.start, s.end
	}
	return s.start - 1, s.end + 1
}

// rewriteFromBase appends all of d to dst, redacted. Its base must have been rewritten already.
func (st *redactState) rewriteFromBase(dst []byte, d *document) []byte {
	base := d.base
	shifts, by := base.shifts, 0
	shifted := func(i int) int {
		for ; len(shifts) > 0 && shifts[0].at <= i; shifts = shifts[1:] {
			by = shifts[0].by
		}
		return i + by
	}
	dst = alloc.Grow(d.memory, dst, len(base.redacted)+len(base.redacted)/32)
	write := func(text []byte) { dst = alloc.Append(alloc.Grow(d.memory, dst, len(text)), text) }
	done := 0
	for i, e := range d.edits {
		write(base.redacted[done:shifted(e.from)])
		done = shifted(e.to)
		start, end := d.slots[i].literalSpan()
		dst, start = st.replaceSlot(dst, d, &d.slots[i], start)
		write(d.source[start:end])
	}
	write(base.redacted[done:])
	return dst
}
