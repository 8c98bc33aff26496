package redact

import (
	"bytes"

	"github.com/darkfork/darkfork/internal/alloc"
	"github.com/darkfork/darkfork/internal/body"
	"github.com/darkfork/darkfork/internal/body/kind"
	"github.com/darkfork/darkfork/internal/body/leaf"
	"github.com/darkfork/darkfork/redact/internal/shape"
)

// rewrite is the second pass. It appends the redacted d to dst. If nothing in d is
// hidden, it appends nothing and returns false.
func (st *redactState) rewrite(dst []byte, d *document) (out []byte, changed bool) {
	done := 0
	for i := range d.slots {
		s := &d.slots[i]
		if st.canSkip(d, s) {
			continue
		}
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

// replaceSlot appends source[done:s.end] to dst with s redacted, if anything in s is
// hidden. It returns dst and the offset up to which the source has been written.
func (st *redactState) replaceSlot(dst []byte, d *document, s *slot, done int) ([]byte, int) {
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

// canSkip is the fast path for most slots that stay. It reports whether s is a quantity or the like,
// or plain words which only a known value, a client id or a bearer token could match, and none does.
func (st *redactState) canSkip(d *document, s *slot) bool {
	switch {
	case s.tokenKind != kind.None || len(st.legs.hidden) > 0:
		return false
	case s.codec == body.JSONNumber && s.leaf == leaf.Quantity:
		return true
	case len(st.patterns) > 0 || isInPieces(s) || len(st.sharedKinds) > 0 && takesSharedKind(s, d.source[s.start:s.end]):
		return false
	case s.codec == body.JSONNumber || needsNoSearch(s):
		return true
	}
	text := d.source[s.start:s.end]
	return s.codec <= body.PlainJSON && !s.hasNested && s.class&(shapeTrigger|nonASCII) == 0 && !st.knownValues.MayFind(text) && !shape.HasTriggerWord(text) &&
		(!needsFindClient(st.client, text) || !bytes.Contains(text, st.client))
}

// needsNoSearch reports whether s has no room for a personal value.
func needsNoSearch(s *slot) bool { return s.leaf.IsReadable() && s.leaf != leaf.Descriptor }

// isInPieces reports whether s spans comments, which must go even if its text stays.
func isInPieces(s *slot) bool { return s.codec == body.Pieces || s.codec == body.FlowedPieces }

func (st *redactState) rewriteSlot(dst []byte, d *document, s *slot) (out []byte, changed bool) {
	domain, signed := d.signed(s.start, s.end, s.codec, s.syntax())
	switch k := st.finalKind(s, domain, signed); {
	case k != kind.None && domain == domainNumber:
		return st.remember(st.appendSigned(dst, k, domain, signed), k, signed, true), true
	case k != kind.None:
		return st.appendToken(dst, k, signed), true
	case domain == domainNumber:
		return dst, false
	}
	text := d.decode(s.start, s.end, s.codec)
	switch {
	case s.hasNested:
		inner := st.openNested(d, s, text)
		st.classify(inner)
		dst, changed = st.rewrite(dst, inner)
		st.openDocuments--
	case s.tokenKind == kind.None && (!needsNoSearch(s) || len(st.patterns) > 0):
		dst, changed = st.rewriteFreeText(dst, text, s)
	}
	if !changed && isInPieces(s) {
		return append(alloc.Grow(d.memory, dst, len(text)), text...), true
	}
	return dst, changed
}
