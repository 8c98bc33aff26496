// Package redact replaces the values of a request and its responses with keyed tokens, such as
// [email:9f2c41d07be3a586]. Only quantities and a few harmless kinds of value stay readable.
//
// A token's digits depend only on the key and the decoded value. Equal values stay equal
// and different values stay different, so two redacted responses can be compared as well as
// the originals.
//
// A record is redacted in two passes. The first parses each URL, header and body into a
// document: its bytes, and a slot with the position and field context of each value. It
// classifies the values, and collects the personal ones. The legs are then compared, so that
// all hide the same values. The second pass replaces the hidden values. In text that a setting
// makes readable, it replaces what is personal by its shape, and what the first pass collected.
package redact

import (
	"encoding/hex"
	"net/http"
	"slices"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/darkfork/darkfork/internal/body/kind"
	"github.com/darkfork/darkfork/internal/payload"
)

// An Exchange is everything that goes into one record. It is redacted as a whole, so that a
// name found in one message is also replaced in the others.
type Exchange struct {
	// Client is the client's id, which Redact replaces with its token. It may be empty.
	Client string
	// GuessClients gives the kind client to the request's values that stand where a client's id
	// would, as in /customers/K77 and userId. It is for a recorder that may not know Client.
	GuessClients bool
	// Template is the path and query of the route that matched, such as
	// /clients/{client}/portfolio, or empty. Its literal segments are never
	// redacted, and its placeholders are read as field names.
	Template string
	// Name is a route name taken from the request, such as a GraphQL operation's. It stays
	// readable if it is one word.
	Name string
	// Secrets are credentials that the caller knows are in the messages. Those of four
	// bytes or more are redacted wherever they appear.
	Secrets []string
	// Messages are the request, if the first has a URL, and then the responses of production, the
	// test path and the control leg.
	Messages []Message
	// Sent, if not empty, says how the request was changed for some legs.
	Sent []Sent
	// Differences is set by Redact. It has at most 200, and 2,000 more between a number and its string.
	Differences []Difference
	// Words is set by Redact for the hidden lines, cells and texts of a page that vary on the
	// control leg, so that it can excuse the words that vary and no others. By the digits of its
	// token, it has each text with a number in place of each word: "1 2 3".
	Words map[string]string
	// Counts, if not nil, is incremented by kind for each token written to Name and Messages.
	Counts map[string]int
	// Meter, if not nil, is told of the bytes that Redact is about to allocate and, as a negative
	// number, of those that it has done with. It may panic to stop Redact, which leaves the
	// Exchange partly redacted.
	Meter interface{ Add(bytes int) }
}

// A Message is a request or a response. Redact assigns new values to its fields, and never
// modifies the original map or bytes. A field that needs no change may still refer to the
// original.
type Message struct {
	// URL is the request's target as it was sent, and is empty in a response. After Redact
	// it is valid UTF-8, and its tokens are not escaped.
	URL string
	// Header and Trailer have only valid UTF-8 values after Redact.
	Header, Trailer http.Header
	// Body is the body with its Content-Encoding already decoded.
	Body []byte
	// Opaque means that Body could not be decoded. Redact replaces it with a digest.
	Opaque bool
	// Form is set by Redact to the form of the redacted Body.
	Form Form
	// Format is set by Redact if Form is Text. It names what the body was read as, such as "xml".
	Format string
}

// A Form says what a redacted body holds.
type Form int

// The forms of a redacted body.
const (
	Empty  Form = iota
	JSON        // one line of valid JSON, with its number formats and key order unchanged
	Text        // valid UTF-8
	Digest      // the hex digits of a keyed hash of the whole body
)

// A Redactor redacts Exchanges under one key and one set of Options. It is safe for concurrent use.
type Redactor struct {
	settings
	fingerprint string
	states      sync.Pool
}

// New returns a Redactor, or a one-line error that names the invalid setting.
func New(o Options) (*Redactor, error) {
	s, err := o.compile()
	if err != nil {
		return nil, err
	}
	r := &Redactor{settings: s, fingerprint: hex.EncodeToString(newSigner(s.key).sum(domainKey, nil)[:4])}
	r.states.New = func() any { return newRedactState(&r.settings) }
	return r, nil
}

// Redact redacts x in place. Its time and memory are linear in the size of x.
func (r *Redactor) Redact(x *Exchange) {
	r.rememberCredentials(x)
	st := r.states.Get().(*redactState)
	st.begin(x)
	for i := range x.Messages {
		st.read(x, i)
	}
	st.compareLegs(x)
	for _, part := range st.parts {
		st.write(x, part)
	}
	x.Name = st.redactRouteName(x.Name)
	st.redactSent(x)
	if x.Client != "" {
		st.counts = nil
		x.Client = string(st.appendToken(st.out[:0], kind.Client, st.client))
	}
	if st.end() {
		r.states.Put(st)
	}
}

// Client returns the token of a client's id.
func (r *Redactor) Client(id string) string {
	x := Exchange{Client: id}
	r.Redact(&x)
	return x.Client
}

// Text returns a text that must stay readable, such as an error, with tokens in place of what is
// found to be personal. It may miss a name, so it is not for what is stored.
func (r *Redactor) Text(text string) string {
	st := r.states.Get().(*redactState)
	st.begin(&Exchange{})
	text = st.redactString(text, open|isString)
	if st.end() {
		r.states.Put(st)
	}
	return text
}

// Fingerprint returns eight hex digits that identify the key. They reveal nothing about the
// key or any token.
func (r *Redactor) Fingerprint() string { return r.fingerprint }

// DeriveKey returns a key of 32 bytes for another purpose. It reveals nothing about the
// redaction key, any token, or the key of any other purpose.
func (r *Redactor) DeriveKey(purpose string) []byte {
	return slices.Clone(newSigner(r.key).sum(domainDerived, []byte(purpose)))
}

// Digits returns the hex digits that a token of value can have: first those of the text as
// it is, then any different ones that it gets when normalized or as a JSON number.
func (r *Redactor) Digits(value string) []string {
	var all []string
	s := newSigner(r.key)
	add := func(domain byte, text []byte) {
		if digits := hex.EncodeToString(s.sum(domain, text)[:tokenBytes]); !slices.Contains(all, digits) {
			all = append(all, digits)
		}
	}
	for _, k := range [...]kind.Kind{kind.Client, kind.Name, kind.Phone} {
		add(domainText, r.normalize.apply(k, []byte(value)))
	}
	if n := gjson.Parse(value); n.Type == gjson.Number && n.Raw == value && gjson.Valid(value) {
		add(domainNumber, []byte(payload.CanonicalNumber(value)))
	}
	return all
}
