package redact

import (
	"bytes"
	"slices"

	"github.com/darkfork/darkfork/internal/alloc"
	"github.com/darkfork/darkfork/internal/body"
	"github.com/darkfork/darkfork/internal/body/field"
	"github.com/darkfork/darkfork/internal/body/kind"
	"github.com/darkfork/darkfork/redact/internal/shape"
)

// rewrite is the second pass. It appends the redacted d to dst. If nothing in d is
// personal, it appends nothing and returns false.
func (st *redactState) rewrite(dst []byte, d *document) (out []byte, changed bool) {
	done := 0
	for i := range d.slots {
		s := &d.slots[i]
		dst, done = st.replaceSlot(dst, d, s, done)
		if done == s.end && d.isBase {
			d.shifts = append(alloc.Grow(d.memory, d.shifts, 1), shift{at: done, by: len(dst) - done})
		}
	}
	if done == 0 {
		return dst, false
	}
	return append(d.makeRoom(dst, len(d.source)-done, len(d.source)), d.source[done:]...), true
}

// replaceSlot appends source[done:s.end] to dst with s redacted, if s holds anything
// personal. It returns dst and the offset up to which the source has been written.
func (st *redactState) replaceSlot(dst []byte, d *document, s *slot, done int) ([]byte, int) {
	if st.canSkip(d, s) {
		return dst, done
	}
	value, ok := st.rewriteSlot(d.rewritten[:0], d, s)
	if !ok {
		return dst, done
	}
	d.rewritten = value
	dst = d.makeRoom(dst, s.start-done+len(value)+len(`""`), s.end)
	before := cap(dst)
	dst = s.codec.Encode(append(dst, d.source[done:s.start]...), value)
	if cap(dst) != before { // escapes needed more room
		d.memory.Add(cap(dst) - before)
	}
	return dst, s.end
}

// canSkip is the fast path for most slots. It reports whether s is plain words, which only
// a known value, a client id or a bearer token could match, and none does.
func (st *redactState) canSkip(d *document, s *slot) bool {
	if s.tokenKind != kind.None || s.codec > body.PlainJSON || s.class&(shapeTrigger|structural|nonASCII) != 0 ||
		s.role.Has(field.Name|labelled) || len(st.patterns) > 0 {
		return false
	}
	text := d.source[s.start:s.end]
	return !st.knownValues.MayFind(text) && !shape.MentionsBearer(text) &&
		!slices.ContainsFunc(st.clients, func(id []byte) bool { return needsFindClient(id, text) && bytes.Contains(text, id) })
}

func (st *redactState) rewriteSlot(dst []byte, d *document, s *slot) (out []byte, changed bool) {
	if s.codec == body.JSONNumber {
		if s.tokenKind == kind.None && len(st.sharedKinds) == 0 {
			return dst, false
		}
		value := canonicalNumber(d.source[s.start:s.end])
		k := st.finalKind(s, domainNumber, value)
		if k == kind.None {
			return dst, false
		}
		return st.appendSigned(dst, k, domainNumber, value), true
	}
	text := d.decode(s.start, s.end, s.codec)
	if k := st.finalKind(s, domainText, text); k != kind.None {
		return st.appendToken(dst, k, text), true
	}
	if s.hasNested {
		inner := st.openNested(d, s, text)
		st.classify(inner)
		dst, changed = st.rewrite(dst, inner)
		st.openDocuments--
		return dst, changed
	}
	return st.rewriteFreeText(dst, text, s)
}
