package redact

import (
	"bytes"
	"regexp"
	"slices"

	"github.com/tidwall/pretty"

	"github.com/darkfork/darkfork/internal/body"
	"github.com/darkfork/darkfork/internal/body/kind"
	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/redact/internal/valueset"
)

// maxPooledBytes is the most that a redactState's buffers may hold when it goes back to the pool.
const maxPooledBytes = 512 << 10

// A redactState holds the state of redacting one Exchange. It is pooled, so that the next
// Exchange reuses its buffers.
type redactState struct {
	*settings
	signer     *signer
	fieldCache fieldCache
	memory     memory

	clients     [][]byte // the client's id, if known, then any others; none is empty
	clientBytes []byte   // the backing array of clients
	counts      map[string]int
	knownValues valueset.Set
	// sharedKinds holds, by hash, the values that are personal because of their sibling
	// fields. Another leg may lack those siblings, and its value must still get the same
	// token.
	sharedKinds map[uint64]kind.Kind

	parts         []messagePart
	documents     []*document // a stack: those of the parts, then those nested in a slot
	openDocuments int         // how many of documents are in use
	base          *document   // the last JSON body that was scanned in full
	clonedHeader  int         // the index of the last message whose Header was cloned

	cursors []payload.Cursor
	spans   []kind.Span
	out     []byte
}

// A messagePart is a URL, header value or body as a document, with its position in the Exchange.
type messagePart struct {
	*document
	message int
	header  string
	index   int // among the header's values; or urlIndex or bodyIndex
	// rescan, unless nil, is the original message of a body that is too dense to keep the slots of.
	rescan *Message
}

const urlIndex, bodyIndex = -1, -2

func newRedactState(s *settings) *redactState {
	st := &redactState{settings: s, signer: newSigner(s.key), fieldCache: fieldCache{all: map[string]cachedField{}}, sharedKinds: map[uint64]kind.Kind{}}
	st.knownValues.Meter = &st.memory
	return st
}

func (st *redactState) begin(x *Exchange) {
	st.memory.begin(x.Meter)
	st.clients = st.clients[:0]
	st.clientBytes = st.clientBytes[:0]
	st.counts = x.Counts
	st.addClient(x.Client)
	for _, id := range x.OtherClients {
		st.addClient(id)
	}
	st.clonedHeader = -1
	for _, secret := range x.Secrets {
		if len(secret) > 3 {
			st.knownValues.Add([]byte(secret), kind.Secret, false)
		}
	}
}

func (st *redactState) addClient(id string) {
	if id == "" || slices.ContainsFunc(st.clients, func(known []byte) bool { return string(known) == id }) {
		return
	}
	st.clientBytes = append(st.clientBytes, id...)
	own := st.clientBytes[len(st.clientBytes)-len(id):]
	st.clients = append(st.clients, own)
	if len(id) > 1 { // one character would match too many words: see isClientValue and findClient
		st.knownValues.Add(own, kind.Client, false)
	}
}

// end drops the references to the Exchange, and reports whether st should go back to the pool.
func (st *redactState) end() bool {
	for _, d := range st.documents {
		d.source, d.redacted = nil, nil
	}
	st.knownValues.Reset()
	pooled := st.memory.buffers <= maxPooledBytes
	st.memory.Add(-len(st.sharedKinds) * sharedKindSize)
	clear(st.sharedKinds)
	clear(st.parts)
	st.parts = st.parts[:0]
	st.openDocuments = 0
	st.counts = nil
	st.base = nil
	st.memory.meter = nil
	return pooled
}

// read parses the i-th message into parts, and classifies their values.
func (st *redactState) read(x *Exchange, i int) {
	m := &x.Messages[i]
	add := func(part messagePart) {
		st.classify(part.document)
		st.parts = append(st.parts, part)
	}
	if m.URL != "" {
		d := st.openString(m.URL)
		st.scanURL(d, 0, len(d.source), x.Template)
		add(messagePart{document: d, message: i, index: urlIndex})
	}
	for name, values := range m.Header {
		for j, value := range values {
			if d := st.readHeader(name, value); d != nil {
				add(messagePart{document: d, message: i, header: name, index: j})
			}
		}
	}
	d := st.readBody(m)
	switch m.Form {
	case Digest:
		m.Body = st.digest(m.Body)
	case JSON, Text:
		add(messagePart{document: d, message: i, index: bodyIndex})
		if d.isDense() {
			st.parts[len(st.parts)-1].rescan = new(*m)
			d.freeLargeBuffers()
			st.base = nil
		}
	}
}

// write redacts one part and stores it in x.
func (st *redactState) write(x *Exchange, part messagePart) {
	m := &x.Messages[part.message]
	if part.index == bodyIndex {
		if part.rescan != nil {
			st.base = nil
			part.document = st.readBody(part.rescan)
			st.classify(part.document)
		}
		m.Body = st.rewriteBody(part.document)
		if m.Form == JSON && part.hasSpace {
			st.memory.addResult(len(m.Body))
			m.Body = pretty.Ugly(m.Body)
		}
		return
	}
	out, changed := st.rewrite(st.out[:0], part.document)
	st.out = out
	switch {
	case !changed:
	case part.index == urlIndex:
		m.URL = string(out)
	default:
		if st.clonedHeader != part.message {
			m.Header = m.Header.Clone()
			st.clonedHeader = part.message
		}
		m.Header[part.header][part.index] = string(out)
	}
}

// rewriteBody returns the redacted body: d.source if nothing changed, or else a new slice.
func (st *redactState) rewriteBody(d *document) []byte {
	changed := true
	if d.base != nil {
		st.out = st.rewriteFromBase(st.out[:0], d)
	} else {
		st.out, changed = st.rewrite(st.out[:0], d)
	}
	d.redacted = d.source
	switch {
	case !changed:
	case cap(st.out) > maxPooledBytes: // it would not be reused by the next Exchange
		d.redacted, st.out = st.out, nil
	default:
		st.memory.addResult(len(st.out))
		d.redacted = bytes.Clone(st.out)
	}
	d.freeLargeBuffers()
	return d.redacted
}

var identifier = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_./-]{0,127}$`)

func (st *redactState) redactRouteName(name string) string {
	if name == "" {
		return ""
	}
	var vc valueContext
	if st.strict && identifier.MatchString(name) {
		vc.mode = strictExempt
	}
	d := st.openString(name)
	d.add(0, len(name), body.Verbatim, vc)
	st.classify(d)
	if out, changed := st.rewrite(st.out[:0], d); changed {
		return string(out)
	}
	return name
}
