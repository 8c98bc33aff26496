package capture

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"time"

	"github.com/darkfork/darkfork/internal/hop"
	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/internal/propagation"
	"github.com/darkfork/darkfork/redact"
)

// A Call is a request that one leg of a pair made to a dependency, and its response, as they
// were on the wire. A [Tap] fills it in.
type Call struct {
	ID   string
	Time time.Time // when the call began

	Pair, Leg, Service string
	// Client, Route and Name are as in a [Pair]. Client is used only for redaction, and is not
	// stored.
	Client, Route, Name string
	Schema              Schema
	// Playback is empty unless the tap plays answers back. Write then says that the request may have side effects.
	Playback Playback
	Write    bool
	// PlayedFor is nil unless the call got the answer to a request of production that is known whole.
	PlayedFor *PlayedFor
	Held      Hold

	Request Request
	// RequestFailure is TooLarge or Shed if the request's body could not be kept.
	RequestFailure Failure
	Response       Leg
	// RequestCut and ResponseCut report that a body was not read to its end. Such a body is
	// stored only if the part that was read is a complete JSON value.
	RequestCut, ResponseCut bool

	// Ended, unless nil, is shown the Call as it ends, or nil if it turns out to be a stream or the Tap
	// is closing. It may keep the headers and bodies, but not change them, and must not block.
	Ended func(*Call)
	// Prepare, unless nil, may change the ended Call before it is redacted. It runs in the
	// background, so it can take the time to find the Client in a body.
	Prepare func(*Call)
}

// PlayedFor is the request of production whose answer a call got. It is stored, redacted, only for a read
// that has OtherIDs.
type PlayedFor struct {
	Request
	Client   string   // as in its own Call
	OtherIDs []string // its values in whose place the call has other ids
}

// A Hold is the part of a call in which a tap kept it waiting, although the dependency would not have.
type Hold struct {
	After, For time.Duration // After counts from the call's Time
}

// A Playback says what a tap that plays answers back did with a call.
type Playback string

// Kept is for production's calls, and the others are for the test path's.
const (
	Kept      Playback = "kept"      // it was forwarded, and its answer was there to be played back
	Played    Playback = "played"    // it got the answer of production's matching call
	Unmatched Playback = "unmatched" // production made no such call, so it got an error
	Forwarded Playback = "forwarded" // it is an unmatched read, which a setting lets through
	Lost      Playback = "lost"      // the tap could not keep production's answer, so it got an error
)

// size estimates the bytes that c keeps in memory.
func (c *Call) size() int64 {
	request := len(c.Request.URL) + cap(c.Request.Body) + payload.HeaderSize(c.Request.Header)
	if c.PlayedFor != nil {
		request += len(c.PlayedFor.URL) + cap(c.PlayedFor.Body) + payload.HeaderSize(c.PlayedFor.Header)
	}
	return int64(request + cap(c.Response.Body) + payload.HeaderSize(c.Response.Header) + payload.HeaderSize(c.Response.Trailer))
}

// appendCall writes no run, as a call belongs to its pair's run.
func (e *encoder) appendCall(b []byte, c *Call) []byte {
	if c.Prepare != nil {
		c.Prepare(c)
		c.Prepare = nil // a large call is encoded twice
	}
	p := e.prepareCall(c)
	b = appendHead(e.grow(b, p.request, p.response), "call", c.ID, c.Time, "")
	b = appendText(b, "pair", p.pair)
	b = appendText(b, "leg", c.Leg)
	b = appendText(b, "service", payload.Truncate(c.Service, maxRoutePart))
	b = appendText(b, "key", e.redactor.Fingerprint())
	b = appendText(b, "route", p.route)
	if c.Playback != "" {
		b = appendText(b, "playback", string(c.Playback))
	}
	if c.Write {
		b = append(b, `,"write":true`...)
	}
	if c.Held.For > 0 {
		b = fmt.Appendf(b, `,"held":{"after_ms":%d,"ms":%d}`, c.Held.After.Milliseconds(), c.Held.For.Milliseconds())
	}
	b = appendRequest(appendName(b, "request"), c.Request.Method, &p.request)
	b = appendLeg(appendName(b, "response"), &c.Response, &p.response)
	return append(e.appendPlayedFor(b, c, &p), "}\n"...)
}

// A preparedCall is a decoded and redacted Call.
type preparedCall struct {
	pair, route       string
	request, response message
	sent              message // the request before redaction, which is never encoded
}

func (e *encoder) prepareCall(c *Call) preparedCall {
	var response message
	request := e.decodePartial(c.Request.Header, c.Request.Body, c.RequestCut && c.RequestFailure == "")
	request.URL = cmp.Or(c.Request.URL, "/")
	// If the request's body was lost, fail the call, so that it does not look like a call with
	// no body.
	response.failure = cmp.Or(c.RequestFailure, request.failure, c.Response.Failure)
	if response.failure == "" {
		response = e.decodePartial(c.Response.Header, c.Response.Body, c.ResponseCut)
		response.status, response.Trailer = c.Response.Status, sentTrailers(c.Response.Trailer)
	}
	messages := []message{request, response}
	rpc := e.decodeRPC(c.Schema, &c.Request, messages)
	request, response = messages[0], messages[1]
	response.failure = cmp.Or(request.failure, response.failure)

	x := redact.Exchange{Client: c.Client, GuessClients: true, Name: c.Name, Meter: e.meter, Messages: []redact.Message{request.Message, response.Message}}
	_, x.Template, _ = strings.Cut(c.Route, " ")
	x.Template = rpcTemplate(rpc, c.Route, x.Template)
	e.redactor.Redact(&x)
	pair, sent := c.Pair, request
	if !propagation.IsGeneratedID(c.Pair) { // it may be personal, as a route's name may
		id := redact.Exchange{Client: c.Client, Name: c.Pair}
		e.redactor.Redact(&id)
		pair = id.Name
	}
	request.Message, response.Message = x.Messages[0], x.Messages[1]
	route := routeName(rpcRoute(rpc, c.Route, c.Request.Method, request.URL), x.Name, c.Request.Method, request.URL)
	return preparedCall{pair, route, request, response, sent}
}

// decodePartial is like decode, for a body whose reader may have stopped early. A json.Decoder
// often does, just before the trailing newline or the last chunk.
func (e *encoder) decodePartial(header http.Header, body []byte, cut bool) message {
	m := e.decode(storedHeader(header), body)
	if !cut || m.failure != "" {
		return m
	}
	// Accept only an object, array or string: a truncated number or word can be valid JSON
	// too.
	if text := bytes.TrimSpace(m.Body); m.Opaque || len(text) == 0 || strings.IndexByte(`{["`, text[0]) < 0 || !json.Valid(text) {
		return message{Message: redact.Message{Header: m.Header}, unread: true}
	}
	return m
}

// storedHeader removes hop-by-hop headers and those that identify the leg. Otherwise the calls
// of two legs would never be equal.
func storedHeader(header http.Header) http.Header {
	h := maps.Clone(header)
	if h != nil {
		maps.DeleteFunc(h, func(name string, values []string) bool { return propagation.IsDarkforkHeader(name) || len(values) == 0 })
		propagation.DropBaggage(h)
		hop.Remove(h)
	}
	return h
}
