package redact

import (
	"bytes"
	"unicode/utf8"

	"github.com/darkfork/darkfork/redact/internal/kind"
)

// settle is the first pass over a document. It gives each slot its verdict and
// remembers the personal values, down through the documents nested in it.
func (p *pass) settle(d *document) {
	if !d.isJSON {
		p.coverPatterns(d)
	}
	p.readLabels(d)
	for i := range d.slots {
		s := &d.slots[i]
		if s.codec == jsonNumber {
			p.settleNumber(d, s)
			continue
		}
		text := d.decode(s.start, s.end, s.codec)
		if s.codec != plainJSON {
			s.has = classes(text)
		}
		if s.has&nonASCII != 0 && !utf8.Valid(text) || s.codec.percent() && !utf8.Valid(d.source[s.start:s.end]) {
			s.verdict = kind.Opaque
			continue
		}
		if p.needsJudging(s, text) {
			if s.verdict = p.judge(d, s.place, text); s.verdict != kind.None {
				continue
			}
		}
		if s.has&structure == 0 || s.mode&(kept|leaf|isName) != 0 {
			continue
		}
		switch inner := p.openNested(d, s, text); {
		case inner.isFlat():
		case inner.level > deepestNesting:
			s.verdict = kind.Opaque
		default:
			s.nests = true
			p.settle(inner)
		}
		p.open--
	}
}

// openNested parses the text of a slot. The caller closes the document. It is
// parsed again when it is rewritten, so that a body of a million small ones
// never holds more than one at a level.
func (p *pass) openNested(outer *document, s *slot, text []byte) *document {
	d := p.openDocument(text)
	d.level = outer.level + 1
	at := s.place
	at.mode, at.group, at.depth = at.mode&^rooted, 0, 0
	p.scanAny(d, 0, len(text), at)
	return d
}

// isFlat reports whether d is prose from end to end.
func (d *document) isFlat() bool {
	return len(d.slots) == 1 && d.slots[0].mode&leaf != 0 && d.slots[0].codec == verbatim &&
		d.slots[0].end-d.slots[0].start == len(bytes.Trim(d.source, space))
}

// coverPatterns makes one slot of those that a match of the user's patterns
// lies across, as member=\d+ does in a query, where neither half would be found.
func (p *pass) coverPatterns(d *document) {
	for _, re := range p.patterns {
		var covered []slot
		rest := d.slots
		for _, match := range re.FindAllIndex(d.source, -1) {
			for len(rest) > 0 && rest[0].end <= match[0] {
				covered, rest = append(covered, rest[0]), rest[1:]
			}
			if match[0] == match[1] || len(rest) > 0 && rest[0].start <= match[0] && match[1] <= rest[0].end {
				continue
			}
			cover := slot{start: match[0], end: match[1], place: place{kind: kind.Custom}}
			if last := len(covered) - 1; last >= 0 && covered[last].end > cover.start {
				cover.start, cover.end = covered[last].start, max(cover.end, covered[last].end)
				covered = covered[:last]
			}
			for ; len(rest) > 0 && rest[0].start < cover.end; rest = rest[1:] {
				cover.start, cover.end = min(cover.start, rest[0].start), max(cover.end, rest[0].end)
			}
			covered = append(covered, cover)
		}
		d.slots = append(covered, rest...) //nolint:gocritic // the new list replaces the old
	}
}
