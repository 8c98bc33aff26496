package parity

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/body"
	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/parity/internal/calls"
)

const (
	maxShownRequest = 2000
	// A leg's request is for sending again, so more of it is kept: this much of its body, of its URL,
	// and of its headers together.
	maxSentBody = 16_000
	maxSentHead = 8000
)

func requestOf(r *capture.Record) Request {
	c := calls.Parse(r)
	headers, _ := firstHeaders(requestHeaders(c.Sent.Headers))
	return Request{
		Method: payload.Truncate(c.Method, maxName), URL: payload.Truncate(c.URL, maxShownRequest),
		Headers: headers, Body: payload.Truncate(bodyText(&c.Sent), maxShownRequest),
	}
}

func bodyText(l *capture.RecordLeg) string { return cmp.Or(l.JSON, gjson.Parse(l.Text).Str) }

// requestHeaders lists a stored object of headers, with their names in lower case.
func requestHeaders(stored string) (headers []Header) {
	object := gjson.Parse(stored)
	if !object.IsObject() {
		return nil
	}
	for name, values := range object.ForEach {
		for _, value := range values.Array() { // another program may store one value without its array
			headers = append(headers, Header{strings.ToLower(name.Str), value.String()})
		}
	}
	return headers
}

// firstHeaders returns copies of the headers that fit in maxSentHead, and whether all do.
func firstHeaders(headers []Header) (kept []Header, all bool) {
	const overhead = len(": \r\n")
	room := maxSentHead
	for _, h := range headers {
		if size := len(h.Name) + len(h.Value) + overhead; size <= room {
			kept, room = append(kept, Header{strings.Clone(h.Name), strings.Clone(h.Value)}), room-size
		}
	}
	return kept, len(kept) == len(headers)
}

// legRequestsOf returns the request of a pair as each leg got it.
func legRequestsOf(r *capture.Record) []LegRequest {
	sent := []LegRequest{legRequestOf(r, "prod"), legRequestOf(r, "test")}
	if r.Control != nil {
		sent = append(sent, legRequestOf(r, "control"))
	}
	return sent
}

func legRequestOf(r *capture.Record, leg string) LegRequest {
	c := calls.Parse(r)
	target, text, headers := originForm(c.URL), bodyText(&c.Sent), requestHeaders(c.Sent.Headers)
	if c.Sent.Headers == "" && c.Sent.JSON != "" {
		headers = []Header{{"content-type", "application/json"}}
	}
	// A service may hold back side effects by this header, which every leg gets.
	headers = append(slices.DeleteFunc(headers, func(h Header) bool { return h.Name == "x-darkfork-leg" }), Header{"x-darkfork-leg", leg})
	headers, allHeaders := firstHeaders(headers)

	q := LegRequest{Leg: leg, Request: Request{
		Method: strings.Clone(payload.Truncate(c.Method, maxName)), URL: strings.Clone(payload.Truncate(target, maxSentHead)),
		Headers: headers, Body: strings.Clone(payload.Truncate(text, maxSentBody)),
	}}
	q.Write = r.Write || !slices.Contains([]string{http.MethodGet, http.MethodHead, http.MethodOptions}, c.Method)
	switch {
	case target == "":
		q.Inexact = NotKept
	case len(target) > maxSentHead || !allHeaders:
		q.Inexact = HeadCut
	case len(text) > maxSentBody:
		q.Inexact = BodyCut
	case c.Sent.Digest != "" || text == "" && slices.ContainsFunc(headers, func(h Header) bool { return h.Name == "content-length" && h.Value != "0" }):
		q.Inexact = BodyNotKept
	case c.Sent.Format == body.Protobuf:
		q.Inexact = BodyProtobuf
	}
	return q
}

// originForm returns the path and query of a URL, which another program may have stored with its host.
func originForm(target string) string {
	scheme, rest, _ := strings.Cut(target, "://")
	if u, err := url.Parse(scheme + "://"); err != nil || u.Scheme != "http" && u.Scheme != "https" {
		return target
	}
	if i := strings.IndexAny(rest, "/?"); i >= 0 {
		return "/" + strings.TrimPrefix(rest[i:], "/")
	}
	return "/"
}
