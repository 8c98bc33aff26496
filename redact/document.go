package redact

import (
	"bytes"
	"unicode/utf8"

	"github.com/darkfork/darkfork/redact/internal/kind"
)

// deepestNesting is how many documents may lie one inside another, as JSON does
// in a URL in a JSON string. A value that would go deeper is one token.
const deepestNesting = 6

// A document is a text and the slots of the values in it. What lies outside the
// slots is the syntax of its format, and is copied as it is.
type document struct {
	source []byte
	slots  []slot // in order, and apart; at most one for each byte of source
	groups []group
	level  int  // how many documents it lies inside
	isJSON bool // it is a body of JSON, and must stay valid
	spaced bool // it has JSON with white space

	own, decoded, rewritten []byte // buffers
}

// A slot is one value: source[start:end], spelled as its codec says.
type slot struct {
	start, end int
	place
	codec   codec
	verdict kind.Kind // set by settle, if the value is personal as a whole
	nests   bool      // set by settle, if a document lies inside it
}

// openDocument takes a document off the pass's stack.
func (p *pass) openDocument(source []byte) *document {
	if p.open == len(p.documents) {
		p.documents = append(p.documents, &document{})
	}
	d := p.documents[p.open]
	p.open++
	// Group 0 is that of values with no name.
	d.source, d.slots, d.groups = source, d.slots[:0], append(d.groups[:0], group{})
	d.level, d.isJSON, d.spaced = 0, false, false
	return d
}

func (p *pass) openString(source string) *document {
	d := p.openDocument(nil)
	d.own = append(d.own[:0], source...)
	d.source = d.own
	return d
}

func (d *document) add(start, end int, c codec, at place) {
	if start < end {
		d.slots = append(d.slots, slot{start: start, end: end, codec: c, place: at})
	}
}

// addTrimmed adds a slot less the white space around it, which is layout.
func (d *document) addTrimmed(start, end int, c codec, at place) {
	start = skipSpace(d.source[:end], start)
	for end > start && isSpace(d.source[end-1]) {
		end--
	}
	d.add(start, end, c, at)
}

// addOpaque adds a slot that could not be made sense of, and so is one token.
func (d *document) addOpaque(start, end int) {
	d.add(start, end, verbatim, place{kind: kind.Opaque})
}

// decode returns the text of source[start:end], good until the next call.
func (d *document) decode(start, end int, c codec) []byte {
	raw := d.source[start:end]
	if !c.escapes(raw) {
		return raw
	}
	d.decoded = c.decode(d.decoded[:0], raw)
	return d.decoded
}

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
		has := classes(text)
		if has&nonASCII != 0 && !utf8.Valid(text) || s.codec.percent() && !utf8.Valid(d.source[s.start:s.end]) {
			s.verdict = kind.Opaque
			continue
		}
		if s.verdict = p.judge(d, s.place, text); s.verdict != kind.None {
			continue
		}
		if has&structure == 0 || s.mode&(kept|leaf|isName) != 0 {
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

// rewrite is the second pass. It appends d to dst, redacted, unless nothing in
// it is personal.
func (p *pass) rewrite(dst []byte, d *document) (out []byte, changed bool) {
	done := 0
	for i := range d.slots {
		s := &d.slots[i]
		if value, ok := p.rewriteSlot(d.rewritten[:0], d, s); ok {
			dst = s.codec.encode(append(dst, d.source[done:s.start]...), value)
			d.rewritten, done = value, s.end
		}
	}
	if done == 0 {
		return dst, false
	}
	return append(dst, d.source[done:]...), true
}

func (p *pass) rewriteSlot(dst []byte, d *document, s *slot) (out []byte, changed bool) {
	if s.codec == jsonNumber {
		if s.verdict == kind.None {
			return dst, false
		}
		return p.appendSigned(dst, s.verdict, ofNumber, plain(d.source[s.start:s.end])), true
	}
	text := d.decode(s.start, s.end, s.codec)
	if k := p.finalVerdict(s, text); k != kind.None {
		return p.appendToken(dst, k, text), true
	}
	if s.nests {
		inner := p.openNested(d, s, text)
		p.settle(inner)
		dst, changed = p.rewrite(dst, inner)
		p.open--
		return dst, changed
	}
	return p.rewriteProse(dst, text, s.place)
}
