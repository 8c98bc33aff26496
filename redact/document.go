package redact

import (
	"unsafe"

	"github.com/darkfork/darkfork/internal/alloc"
	"github.com/darkfork/darkfork/internal/body"
	"github.com/darkfork/darkfork/internal/body/kind"
	"github.com/darkfork/darkfork/internal/body/leaf"
)

// maxNesting limits how deeply documents may nest, as with JSON in a URL in a JSON string.
// A value that nests deeper is replaced by one token.
const maxNesting = 6

// A document is a text with a slot for each value in it. The bytes outside the slots are
// the format's syntax, and are copied unchanged.
type document struct {
	memory   *memory
	source   []byte
	slots    []slot // sorted and non-overlapping; at most one for each byte of source
	groups   []group
	level    int     // how many documents enclose this one
	isJSON   bool    // a JSON body, which must stay valid JSON
	hasSpace bool    // contains JSON with white space between tokens
	byWords  bool    // it is lines, cells or a page, where a control leg excuses only the words that vary
	values   []value // of a leg, what is compared with the other legs: see legs.go

	// For incremental redaction: see incremental.go.
	base     *document // nil unless this document was scanned against a base
	edits    []edit    // one for each slot
	isBase   bool
	redacted []byte // the redacted body, which documents based on this one copy from
	shifts   []shift

	sourceCopy, decoded, rewritten []byte // reused buffers
}

// A slot is the position of one value, source[start:end], which is escaped as its codec says.
type slot struct {
	start, end int
	valueContext
	codec     body.Codec
	class     byteClass  // of the decoded text; set by classify, or by the JSON scanner
	leaf      leaf.Class // set by classify
	tokenKind kind.Kind  // set by classify if the whole value is hidden
	hasNested bool       // set by classify if the value contains a document
}

// openDocument pushes an empty document on the stack, reusing an earlier one's buffers.
func (st *redactState) openDocument(source []byte) *document {
	if st.openDocuments == len(st.documents) {
		st.addDocument()
	}
	d := st.documents[st.openDocuments]
	st.openDocuments++
	// Group 0 is for values that have no field name.
	d.source, d.slots, d.groups = source, d.slots[:0], append(alloc.Grow(d.memory, d.groups[:0], 1), group{})
	d.level, d.isJSON, d.hasSpace, d.byWords, d.values = 0, false, false, false, d.values[:0]
	d.base, d.edits, d.isBase, d.shifts = nil, d.edits[:0], false, d.shifts[:0]
	return d
}

func (st *redactState) addDocument() {
	st.memory.Add(int(unsafe.Sizeof(document{})))
	st.documents = append(st.documents, &document{memory: &st.memory})
}

func (st *redactState) openString(source string) *document {
	d := st.openDocument(nil)
	d.sourceCopy = append(alloc.Grow(d.memory, d.sourceCopy[:0], len(source)), source...)
	d.source = d.sourceCopy
	return d
}

func (d *document) add(start, end int, c body.Codec, vc valueContext) {
	if start < end {
		d.push(start, end, c, vc)
	}
}

func (d *document) push(start, end int, c body.Codec, vc valueContext) *slot {
	if len(d.slots) == cap(d.slots) {
		d.slots = growFor(d.memory, d.slots, 1, end, len(d.source))
	}
	d.slots = append(d.slots, slot{})
	s := &d.slots[len(d.slots)-1] // filled in place, which is faster than a copy
	s.start, s.end, s.codec, s.valueContext = start, end, c, vc
	return s
}

// addTrimmed adds a slot without the white space around it, which is only layout.
func (d *document) addTrimmed(start, end int, c body.Codec, vc valueContext) {
	start = skipSpace(d.source[:end], start)
	for end > start && isSpace(d.source[end-1]) {
		end--
	}
	d.add(start, end, c, vc)
}

// addOpaque adds a slot for text that could not be parsed. It becomes one token.
func (d *document) addOpaque(start, end int) {
	d.add(start, end, body.Verbatim, valueContext{kind: kind.Opaque})
}

// decode returns the decoded text of source[start:end]. The result is valid until the next call.
func (d *document) decode(start, end int, c body.Codec) []byte {
	if c <= body.PlainJSON {
		return d.source[start:end]
	}
	return d.unescape(d.source[start:end], c)
}

// signed returns what the token of source[start:end] is made from. Equal numbers give the same
// bytes. The result is valid until the next call of decode.
func (d *document) signed(start, end int, c body.Codec, syntax leaf.Syntax) (domain byte, text []byte) {
	text = d.decode(start, end, c)
	switch {
	case syntax == leaf.Number:
		return domainNumber, canonicalNumber(text)
	case syntax == leaf.Untyped && leaf.IsNumber(text):
		return domainText, canonicalNumber(text)
	}
	return domainText, text
}

func (s *slot) syntax() leaf.Syntax {
	switch {
	case s.codec == body.JSONNumber:
		return leaf.Number
	case s.codec == body.PlainJSON || s.codec == body.JSONString || s.mode&(isString|isKey) != 0:
		return leaf.String
	}
	return leaf.Untyped
}

func (d *document) unescape(raw []byte, c body.Codec) []byte {
	if !c.HasEscapes(raw) {
		return raw
	}
	d.decoded = c.Decode(alloc.Grow(d.memory, d.decoded[:0], len(raw)), raw)
	return d.decoded
}
