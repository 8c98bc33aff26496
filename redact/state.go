package redact

import (
	"bytes"
	"net/http"
	"regexp"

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

	guessesClients   bool   // in the message that is being read
	client           []byte // its id; empty if that is not known
	counts           map[string]int
	target, template string // the request's URL, and its route's
	// givenValues are the client's id and the caller's secrets. knownValues has those, and the
	// personal values that were found by their fields.
	givenValues, knownValues valueset.Set
	// sharedKinds holds the kinds of personal values, by hash. Another leg may lack the field that
	// gave one away, and its value must still get the same token.
	sharedKinds map[uint64]kind.Kind
	legs        legComparison

	parts         []messagePart
	documents     []*document  // a stack: those of the parts, then those nested in a slot
	openDocuments int          // how many of documents are in use
	base          *document    // production's body, if it is JSON and the other legs may be scanned against it
	cloned        *http.Header // the last one that was cloned

	cursors []payload.Cursor
	spans   []kind.Span
	out     []byte
}

// A messagePart is a URL, header value or body as a document, with its position in the Exchange.
type messagePart struct {
	*document
	message int
	leg     int          // 0 for production, 1 for the test path, 2 for control; otherwise noLeg
	headers *http.Header // the message's Header or Trailer
	header  string
	index   int // among the header's values; or urlIndex or bodyIndex
	// rescan, unless nil, is the original message of a body that is too dense to keep the slots of.
	rescan *Message
}

const urlIndex, bodyIndex, noLeg = -1, -2, -1

func newRedactState(s *settings) *redactState {
	st := &redactState{settings: s, signer: newSigner(s.key), fieldCache: fieldCache{all: map[string]cachedField{}}, sharedKinds: map[uint64]kind.Kind{}}
	st.knownValues.Meter, st.givenValues.Meter = &st.memory, &st.memory
	return st
}

func (st *redactState) begin(x *Exchange) {
	st.memory.begin(x.Meter)
	st.client = append(st.client[:0], x.Client...)
	st.counts, st.template = x.Counts, x.Template
	if len(st.client) > 1 { // one character would match too many words: see isClientValue and findClient
		st.addGivenValue(st.client, kind.Client)
	}
	for _, secret := range x.Secrets {
		if len(secret) > 3 {
			st.addGivenValue([]byte(secret), kind.Secret)
			st.shareKind(kind.Secret, domainText, []byte(secret))
		}
	}
}

func (st *redactState) addGivenValue(value []byte, k kind.Kind) {
	st.givenValues.Add(value, k, false)
	st.knownValues.Add(value, k, false)
}

// end drops the references to the Exchange, and reports whether st should go back to the pool.
func (st *redactState) end() bool {
	for _, d := range st.documents {
		d.source, d.redacted = nil, nil
	}
	st.knownValues.Reset()
	st.givenValues.Reset()
	pooled := st.memory.buffers <= maxPooledBytes
	st.legs.reset(&st.memory)
	st.memory.Add(-len(st.sharedKinds) * mapEntrySize)
	clear(st.sharedKinds)
	clear(st.parts)
	st.parts = st.parts[:0]
	st.openDocuments = 0
	st.counts, st.cloned, st.base = nil, nil, nil
	st.target, st.memory.meter = "", nil
	return pooled
}

// read parses the i-th message into parts, and classifies their values.
func (st *redactState) read(x *Exchange, i int) {
	m := &x.Messages[i]
	leg := legOf(x, i)
	st.guessesClients = x.GuessClients && i == 0
	add := func(part messagePart) {
		st.classify(part.document)
		part.leg = leg
		if st.someReadable && m.URL != "" && part.headers == nil {
			st.addQuotables(part.document)
		}
		st.parts = append(st.parts, part)
	}
	if m.URL != "" {
		st.target = m.URL
		d := st.openString(m.URL)
		st.scanURL(d, 0, len(d.source), x.Template)
		add(messagePart{document: d, message: i, index: urlIndex})
	}
	for _, headers := range [...]*http.Header{&m.Header, &m.Trailer} {
		for name, values := range *headers {
			for j, value := range values {
				if d := st.readHeader(name, value); d != nil {
					add(messagePart{document: d, message: i, headers: headers, header: name, index: j})
				}
			}
		}
	}
	d := st.readBody(m)
	switch m.Form {
	case Digest:
		m.Body = st.digest(m.Body)
	case JSON, Text:
		add(messagePart{document: d, message: i, index: bodyIndex})
		switch {
		case d.isDense():
			if leg != noLeg {
				d.keepValues()
			}
			st.parts[len(st.parts)-1].rescan = new(*m)
			d.freeLargeBuffers()
		case leg == prodLeg && d.isJSON && st.counts == nil: // tokens that are copied would not be counted
			st.base = d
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
		if st.cloned != part.headers {
			*part.headers = part.headers.Clone()
			st.cloned = part.headers
		}
		(*part.headers)[part.header][part.index] = string(out)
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

// routeWord matches the name of an operation, such as getQuote or a SOAP action.
var routeWord = regexp.MustCompile(`^"?[\w./:#-]+"?$`)

// redactRouteName goes by the name alone, so that no payload changes a route.
func (st *redactState) redactRouteName(name string) string {
	if routeWord.MatchString(name) {
		return st.redactString(name, open|fixed|flat|isString)
	}
	return st.redactString(name, closed|isString)
}

func (st *redactState) redactString(text string, m mode) string {
	if text == "" {
		return ""
	}
	d := st.openString(text)
	d.add(0, len(text), body.Verbatim, valueContext{mode: m})
	st.classify(d)
	if out, changed := st.rewrite(st.out[:0], d); changed {
		return string(out)
	}
	return text
}
