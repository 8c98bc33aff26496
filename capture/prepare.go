package capture

import (
	"bytes"
	"cmp"
	"errors"
	"net/http"
	"strconv"
	"strings"

	"github.com/darkfork/darkfork/internal/header"
	"github.com/darkfork/darkfork/internal/inflate"
	"github.com/darkfork/darkfork/internal/ordering"
	"github.com/darkfork/darkfork/redact"
)

// A message is a request or a response in the form that is stored.
type message struct {
	redact.Message
	size     int    // the body's size before redaction, stored with a digest
	same     bool   // the body equals production's, so it is not stored again
	unread   bool   // calls only: the body was not read to its end
	protobuf bool   // its JSON was decoded from protobuf
	ordered  string // a pair's request only: "true" or "false" if redaction hides whether it asks for an order
	failure  Failure
	status   int
}

// A redactedPair is a decoded and redacted Pair. Only redacted data is ever encoded.
type redactedPair struct {
	client, route string
	messages      [4]message // the request, then the legs
	sent          [3]sentMessage
	differences   []redact.Difference
	words         map[string]string
	aligned       bool // see Record.Aligned
}

// Indexes into redactedPair.messages.
const (
	requestIndex = iota
	prodIndex
	testIndex
	controlIndex
)

// prepare decodes and redacts p.
func (e *encoder) prepare(p *Pair) redactedPair {
	var out redactedPair
	legs := p.legs()
	messages := out.messages[:1+len(legs)]

	messages[requestIndex] = e.decode(p.Request.Header, p.Request.Body)
	messages[requestIndex].URL = cmp.Or(p.Request.URL, "/")
	for i, leg := range legs {
		m := &messages[prodIndex+i]
		m.failure = leg.Failure
		if m.failure == "" {
			encoding := leg.Header
			if leg.Inflated {
				encoding = nil
			}
			*m = e.decode(encoding, leg.Body)
			m.Header, m.status, m.Trailer = leg.Header, leg.Status, sentTrailers(leg.Trailer)
		}
	}
	rpc := e.decodeRPC(p.Schema, &p.Request, messages)
	blameLimits(messages, p.Test)
	out.aligned = e.alignOwnLinks(p, messages)

	x := redact.Exchange{Client: p.Client, Name: p.Name, Secrets: p.Secrets, Meter: e.meter, Messages: make([]redact.Message, len(messages))}
	_, x.Template, _ = strings.Cut(p.Route, " ")
	if x.Template == "" && p.Template != "" {
		x.Template = e.withoutPersonal(p.Template)
	}
	if x.Template == "" {
		x.Template = mintedTemplate(p.Request.URL, p.Minted)
	}
	x.Template = rpcTemplate(rpc, p.Route, x.Template)
	for i := range messages {
		m, prod := &messages[i], &messages[prodIndex]
		m.same = i > prodIndex && len(m.Body) > 0 && m.Opaque == prod.Opaque && bytes.Equal(m.Body, prod.Body) && sameCharset(m.Header, prod.Header)
		x.Messages[i] = m.Message
		if m.same {
			x.Messages[i].Body = nil
		}
	}
	asked := asksForOrder(&messages[requestIndex])
	x.Sent = e.changesOf(p, x.Template, &out.sent)
	e.redactor.Redact(&x)
	for i := range messages {
		messages[i].Message = x.Messages[i]
	}
	keepChanges(p, &messages[requestIndex], x.Sent, &out.sent)
	if request := &messages[requestIndex]; asked != ordering.Unknown && asked != asksForOrder(request) {
		request.ordered = strconv.FormatBool(asked == ordering.Yes)
	}

	out.client, out.differences, out.words = cmp.Or(x.Client, Unidentified), x.Differences, x.Words
	route := rpcRoute(rpc, p.Route, p.Request.Method, messages[requestIndex].URL)
	if route == "" && p.Template != "" {
		route = e.templateRoute(p.Request.Method, p.Template)
	}
	out.route = routeName(route, x.Name, p.Request.Method, messages[requestIndex].URL)
	return out
}

func asksForOrder(request *message) ordering.Answer {
	if request.Opaque {
		return ordering.Asked(request.URL, nil)
	}
	return ordering.Asked(request.URL, request.Body)
}

// sameCharset reports whether equal bytes are the same text under both headers.
func sameCharset(a, b http.Header) bool {
	x, y := a.Get("Content-Type"), b.Get("Content-Type")
	return x == y || header.Charset(x) == header.Charset(y)
}

// decode decompresses a body. One that cannot be decompressed is kept, and marked as opaque.
func (e *encoder) decode(header http.Header, body []byte) message {
	plain, err := inflate.Metered(e.meter, header, body, e.maxBody)
	switch {
	case errors.Is(err, inflate.ErrTooLarge):
		return message{Message: redact.Message{Header: header}, failure: TooLarge}
	case err != nil:
		plain = body
	}
	return message{Message: redact.Message{Header: header, Body: plain, Opaque: err != nil}, size: len(plain)}
}

// blameLimits decides whether a body over a limit counts against the test leg. It has to run
// after decoding, because the limit applies to decoded sizes.
func blameLimits(messages []message, testLeg Leg) {
	request, prod, test := messages[requestIndex].failure, messages[prodIndex].failure, &messages[testIndex]
	switch {
	case test.failure == SameAsProd: // it must reach the lake, since it decides the run's verdict
	case request == TooLarge || prod == TooLarge:
		*test = message{failure: TooLarge}
	case test.failure == TooLarge && testLeg.Status != 0: // the test leg responded, and only its body is too large
		*test = message{failure: Broken}
	}
}
