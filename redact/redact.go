// Package redact replaces the personal values of a request and its answers with
// keyed tokens, such as [email:9f2c41d07be3a586].
//
// A token's digits depend only on the key and the decoded value, so what was
// equal stays equal and what differed still differs, and two redacted answers
// can be compared as well as the originals.
//
// A record is redacted in two passes. The first reads each URL, header and body
// into a document: its bytes, and a slot for each value in it, with what the
// value's field says of it. The values that prove personal are remembered. The
// second pass rewrites the slots that are personal by their field, by their
// shape, or because they echo what the first pass found anywhere in the record.
package redact

import (
	"encoding/hex"
	"net/http"
	"slices"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/redact/internal/kind"
)

// An Exchange is all that goes into one record. Redacting it as a whole is what
// lets a name found in one message be replaced in the others.
type Exchange struct {
	// Client is the client's id, and afterwards its token. It may be empty.
	Client string
	// OtherClients are more ids to replace as Client is. Each adds a search of the
	// messages, so the caller bounds them.
	OtherClients []string
	// Template is the path and query of the route that matched, such as
	// /clients/{client}/portfolio, or empty. Its literal segments are never
	// redacted, and its placeholders are read as field names.
	Template string
	// Name is a route's name that was taken from the request, such as a GraphQL
	// operation's. It is redacted as text, and in strict mode stays readable
	// only if it is an identifier.
	Name string
	// Secrets are credentials that the caller knows the messages to hold. Those of
	// four bytes or more are redacted wherever they stand.
	Secrets []string
	// Messages are the request, and then the answers.
	Messages []Message
	// Counts, unless nil, has the tokens made for Name and Messages added to it,
	// by kind.
	Counts map[string]int
}

// A Message is a request or an answer. Redact replaces its fields and never
// writes to the map or the bytes that they held; what needs no change may be
// handed back as it came.
type Message struct {
	// URL is the request's target as it was sent, and empty in an answer.
	// Afterwards it is valid UTF-8, with its tokens unescaped.
	URL string
	// Header's values are valid UTF-8 afterwards.
	Header http.Header
	// Body has had its content encoding undone.
	Body []byte
	// Opaque says that Body could not be decoded, and is to be digested.
	Opaque bool
	// Form is set to what Body holds afterwards.
	Form Form
}

// A Form says what a redacted body holds.
type Form int

// The forms of a redacted body.
const (
	Empty  Form = iota
	JSON        // one line of valid JSON, with its numbers and keys as they came
	Text        // valid UTF-8
	Digest      // the hex digits of a keyed hash of the whole body
)

// A Redactor is safe for concurrent use.
type Redactor struct {
	settings
	fingerprint string
	passes      sync.Pool
}

// New returns a Redactor, or an error of one line that names the wrong setting.
func New(o Options) (*Redactor, error) {
	s, err := o.compile()
	if err != nil {
		return nil, err
	}
	r := &Redactor{settings: s, fingerprint: hex.EncodeToString(newSigner(s.key).sum(ofKey, nil)[:4])}
	r.passes.New = func() any { return newPass(&r.settings) }
	return r, nil
}

// Redact redacts x in place. Its time and memory are linear in the size of x.
func (r *Redactor) Redact(x *Exchange) {
	p := r.passes.Get().(*pass)
	p.begin(x)
	for i := range x.Messages {
		p.read(x, i)
	}
	for _, part := range p.parts {
		p.write(x, part)
	}
	x.Name = p.routeName(x.Name)
	if x.Client != "" {
		p.counts = nil
		x.Client = string(p.appendToken(p.out[:0], kind.Client, p.clients[0]))
	}
	if p.end() {
		r.passes.Put(p)
	}
}

// Client returns the token of a client's id.
func (r *Redactor) Client(id string) string {
	x := Exchange{Client: id}
	r.Redact(&x)
	return x.Client
}

// Fingerprint returns eight hex digits that tell keys apart, and give away
// nothing of the key or of any token.
func (r *Redactor) Fingerprint() string { return r.fingerprint }

// Digits returns the digits that a token of value can have: those of the text
// as it is, then any others that it gets as a JSON number or once normalized.
func (r *Redactor) Digits(value string) []string {
	var all []string
	s := newSigner(r.key)
	add := func(domain byte, text []byte) {
		if digits := hex.EncodeToString(s.sum(domain, text)[:tokenBytes]); !slices.Contains(all, digits) {
			all = append(all, digits)
		}
	}
	for _, k := range [...]kind.Kind{kind.Client, kind.Name, kind.Phone} {
		add(ofText, r.normalize.apply(k, []byte(value)))
	}
	if n := gjson.Parse(value); n.Type == gjson.Number && n.Raw == value && gjson.Valid(value) {
		add(ofNumber, []byte(payload.CanonicalNumber(value)))
	}
	return all
}
