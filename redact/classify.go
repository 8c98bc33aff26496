package redact

import (
	"bytes"
	"math/bits"
	"unicode/utf8"

	"github.com/darkfork/darkfork/internal/alloc"
	"github.com/darkfork/darkfork/internal/body"
	"github.com/darkfork/darkfork/internal/body/kind"
)

// classify is the first pass over a document and the documents nested in it. It sets each
// slot's token kind, and collects the known values.
func (st *redactState) classify(d *document) {
	if !d.isJSON {
		st.mergeSplitMatches(d)
	}
	st.readLabels(d)
	for i := range d.slots {
		s := &d.slots[i]
		if s.codec == body.JSONNumber {
			st.classifyNumber(d, s)
			continue
		}
		text := d.decode(s.start, s.end, s.codec)
		if s.codec != body.PlainJSON {
			s.class = classOfText(text)
		}
		if s.class&nonASCII != 0 && !utf8.Valid(text) || s.codec.IsPercentEncoded() && !utf8.Valid(d.source[s.start:s.end]) {
			s.tokenKind = kind.Opaque
			continue
		}
		if st.mayBePersonal(s, text) {
			s.tokenKind = st.classifyText(d, s.valueContext, text)
		}
		st.classifyLeaf(d, s, text)
		if s.tokenKind != kind.None || s.leaf.IsReadable() || s.class&structural == 0 || s.mode&(kept|flat|isKey) != 0 {
			continue
		}
		switch inner := st.openNested(d, s, text); {
		case inner.isFreeText():
		case inner.level > maxNesting:
			s.tokenKind = kind.Opaque
		default:
			s.hasNested = true
			st.classify(inner)
		}
		st.openDocuments--
	}
}

// openNested parses the text of a slot as a document. The caller must pop it, by
// decrementing openDocuments. The second pass parses the text again, so that a body with a
// million small documents holds only one per level at a time.
func (st *redactState) openNested(outer *document, s *slot, text []byte) *document {
	d := st.openDocument(text)
	d.level = outer.level + 1
	vc := s.valueContext
	vc.mode &^= tracksPaths
	vc.group = 0
	vc.depth = 0
	st.scanAny(d, 0, len(text), vc)
	return d
}

// isFreeText reports whether d is one piece of free text, with no structure.
func (d *document) isFreeText() bool {
	return len(d.slots) == 1 && d.slots[0].mode&flat != 0 && d.slots[0].codec == body.Verbatim &&
		d.slots[0].end-d.slots[0].start == len(bytes.Trim(d.source, space))
}

// mergeSplitMatches handles the patterns and client ids that span several slots of d, and
// so would match in none: the pattern member=\d+ in a query, or the id acme/42 in a path.
func (st *redactState) mergeSplitMatches(d *document) {
	for _, re := range st.patterns {
		d.mergeSlots(re.FindAllIndex(d.source, -1), kind.Custom)
	}
	if len(st.client) > 2 && bytes.ContainsAny(st.client, "/:=&?#;<") { // characters that some format splits on
		d.mergeClientID(st.client)
	}
}

func (d *document) mergeClientID(id []byte) {
	var matches [][]int
	for end := 0; ; {
		i := bytes.Index(d.source[end:], id)
		if i < 0 {
			break
		}
		end += i + len(id)
		d.memory.addResult(2 * bits.UintSize / 8)
		matches = append(alloc.Grow(d.memory, matches, 1), []int{end - len(id), end})
	}
	d.mergeSlots(matches, kind.Client)
	alloc.Free(d.memory, matches)
}

// mergeSlots replaces the slots that each match overlaps with one slot of kind k. It
// ignores a match that lies within a single slot.
func (d *document) mergeSlots(matches [][]int, k kind.Kind) {
	if len(matches) == 0 {
		return
	}
	slots := alloc.Resize(d.memory, []slot(nil), len(d.slots)+len(matches))
	rest := d.slots
	for _, match := range matches {
		for len(rest) > 0 && rest[0].end <= match[0] {
			slots, rest = append(slots, rest[0]), rest[1:]
		}
		if match[0] == match[1] || len(rest) > 0 && rest[0].start <= match[0] && match[1] <= rest[0].end {
			continue
		}
		merged := slot{start: match[0], end: match[1], valueContext: valueContext{kind: k}}
		if last := len(slots) - 1; last >= 0 && slots[last].end > merged.start {
			merged.start, merged.end = slots[last].start, max(merged.end, slots[last].end)
			slots = slots[:last]
		}
		for ; len(rest) > 0 && rest[0].start < merged.end; rest = rest[1:] {
			merged.start, merged.end = min(merged.start, rest[0].start), max(merged.end, rest[0].end)
		}
		slots = append(slots, merged)
	}
	alloc.Free(d.memory, d.slots)
	slots = append(slots, rest...)
	d.slots = slots
}
