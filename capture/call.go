package capture

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"strings"
	"time"

	"github.com/darkfork/darkfork/internal/hop"
	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/internal/propagation"
	"github.com/darkfork/darkfork/redact"
)

// A Call is a request that one leg of a pair made to a dependency, and its
// answer, as they were on the wire. A [Tap] makes its own.
type Call struct {
	ID   string
	Time time.Time // when the call began

	Pair, Leg, Service string
	// Client, Route and Name are as in a [Pair]. Client is only redacted, not stored.
	Client, Route, Name string

	Request Request
	// RequestFailure is TooLarge or Shed if the request's body could not be kept.
	RequestFailure Failure
	Response       Leg
	// RequestCut and ResponseCut say that a body's reader stopped before its end.
	// The body is stored only if it is a whole JSON value all the same.
	RequestCut, ResponseCut bool
}

// size estimates the bytes that c keeps in memory.
func (c *Call) size() int64 {
	request := len(c.Request.URL) + cap(c.Request.Body) + payload.HeaderSize(c.Request.Header)
	return int64(request + cap(c.Response.Body) + payload.HeaderSize(c.Response.Header))
}

// appendCall names no run: a call belongs to that of its pair.
func (e *encoder) appendCall(b []byte, c *Call) []byte {
	pair, route, request, response := e.prepareCall(c)
	b = appendHead(b, "call", c.ID, c.Time, "")
	b = appendText(b, "pair", pair)
	b = appendText(b, "leg", c.Leg)
	b = appendText(b, "service", payload.Truncate(c.Service, maxRoutePart))
	b = appendText(b, "key", e.redactor.Fingerprint())
	b = appendText(b, "route", route)
	b = appendRequest(b, c.Request.Method, &request)
	b = appendLeg(appendName(b, "response"), &c.Response, &response)
	return append(b, "}\n"...)
}

func (e *encoder) prepareCall(c *Call) (pair, route string, request, response message) {
	request = e.decodeRead(c.Request.Header, c.Request.Body, c.RequestCut && c.RequestFailure == "")
	request.URL = c.Request.URL
	// With no request to show, the call must not pass for one that had no body.
	if response.failure = cmp.Or(c.RequestFailure, request.failure, c.Response.Failure); response.failure == "" {
		response = e.decodeRead(c.Response.Header, c.Response.Body, c.ResponseCut)
	}

	x := redact.Exchange{Client: c.Client, Name: c.Name, Messages: []redact.Message{request.Message, response.Message}}
	_, x.Template, _ = strings.Cut(c.Route, " ")
	x.OtherClients = likelyClients(x.Template, request.Message)
	chosen := !propagation.IsGeneratedID(c.Pair)
	if chosen {
		x.Messages = append(x.Messages, redact.Message{Header: http.Header{"Pair": {c.Pair}}})
	}
	e.redactor.Redact(&x)
	if pair = c.Pair; chosen {
		pair = x.Messages[2].Header.Get("Pair")
	}
	request.Message, response.Message = x.Messages[0], x.Messages[1]
	return pair, routeName(c.Route, x.Name, c.Request.Method, request.URL), request, response
}

// decodeRead is decode for a body whose reader may have stopped early. A
// json.Decoder does, just before the line feed or the last chunk.
func (e *encoder) decodeRead(header http.Header, body []byte, cut bool) message {
	m := e.decode(storedHeader(header), body)
	if !cut || m.failure != "" {
		return m
	}
	// A number or a word that was cut can be valid JSON too.
	if text := bytes.TrimSpace(m.Body); m.Opaque || len(text) == 0 || strings.IndexByte(`{["`, text[0]) < 0 || !json.Valid(text) {
		return message{Message: redact.Message{Header: m.Header}, unread: true}
	}
	return m
}

// storedHeader leaves out what names the leg, or else no two legs' calls would be equal.
func storedHeader(header http.Header) http.Header {
	h := maps.Clone(header)
	if h != nil {
		maps.DeleteFunc(h, func(name string, values []string) bool { return propagation.IsDarkforkHeader(name) || len(values) == 0 })
		propagation.DropBaggage(h)
		hop.Remove(h)
	}
	return h
}
