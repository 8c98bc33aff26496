package parity

import (
	"cmp"
	"net/http"
	"net/url"
	"regexp"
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

// Legs say where the legs went, for records that do not: those of earlier releases and of other programs.
// Reports show them as they are, so they must hold no credentials.
type Legs struct {
	Prod, Test, Control string // their URLs
	// TestTarget, unless nil, returns the path and query that the test leg got in place of target, or "" for
	// target itself. target and client are redacted.
	TestTarget func(method, target, client string) string
}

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
func legRequestsOf(r *capture.Record, legs Legs) []LegRequest {
	c := calls.Parse(r)
	asked := storedRequest{method: c.Method, target: originForm(c.URL), headers: requestHeaders(c.Sent.Headers), body: c.Sent}
	asked.write = r.Write || r.Prod.To == "" && !slices.Contains([]string{http.MethodGet, http.MethodHead, http.MethodOptions}, c.Method)
	if c.Sent.Headers == "" && c.Sent.JSON != "" && r.Prod.To == "" { // another program has stored no headers
		asked.headers = []Header{{"content-type", "application/json"}}
	}
	test := asked
	if legs.TestTarget != nil && r.Test.To == "" && r.Test.Sent == "" && asked.target != "" {
		test.target = cmp.Or(legs.TestTarget(asked.method, asked.target, r.Client), asked.target)
	}
	sent := []LegRequest{asked.forLeg("prod", &r.Prod, legs.Prod), test.forLeg("test", &r.Test, legs.Test)}
	if r.Control != nil {
		sent = append(sent, asked.forLeg("control", r.Control, legs.Control))
	}
	return sent
}

// A storedRequest is a request whose texts are still those of its record.
type storedRequest struct {
	method, target string
	headers        []Header
	body           capture.RecordLeg
	write          bool
}

// change applies what a leg's record has as sent.
func (q *storedRequest) change(sent string) {
	changed := calls.Parse(&capture.Record{Request: sent})
	q.target = cmp.Or(changed.URL, q.target)
	for name := range gjson.Parse(changed.Sent.Headers).ForEach {
		q.headers = withoutHeader(q.headers, strings.ToLower(name.Str))
	}
	q.headers = slices.Concat(q.headers, requestHeaders(changed.Sent.Headers))
	if b := changed.Sent; b.JSON != "" || b.Text != "" || b.Digest != "" || b.Unread {
		q.body, q.headers = b, withoutHeader(q.headers, "content-length")
	}
}

func withoutHeader(headers []Header, name string) []Header {
	return slices.DeleteFunc(slices.Clone(headers), func(h Header) bool { return h.Name == name })
}

// forLeg returns q as one leg got it. configured is that leg's URL in the options.
func (q storedRequest) forLeg(name string, leg *capture.RecordLeg, configured string) LegRequest {
	q.change(leg.Sent)
	// A service may hold back side effects by this header, which every leg gets.
	headers, allHeaders := firstHeaders(append(withoutHeader(q.headers, "x-darkfork-leg"), Header{"x-darkfork-leg", name}))
	text := bodyText(&q.body)
	hadBody := slices.ContainsFunc(headers, func(h Header) bool { return h.Name == "content-length" && h.Value != "0" })

	sent := LegRequest{Leg: name, Base: cmp.Or(baseURL(leg.To), baseURL(configured)), Write: q.write}
	sent.Request = Request{
		Method: strings.Clone(payload.Truncate(q.method, maxName)), URL: strings.Clone(sent.Base + payload.Truncate(q.target, maxSentHead)),
		Headers: headers, Body: strings.Clone(payload.Truncate(text, maxSentBody)),
	}
	switch {
	case q.target == "":
		sent.URL, sent.Base, sent.Inexact = "", "", NotKept
	case len(q.target) > maxSentHead || !allHeaders:
		sent.Inexact = HeadCut
	case len(text) > maxSentBody:
		sent.Inexact = BodyCut
	case q.body.Digest != "" || q.body.Unread || text == "" && hadBody:
		sent.Inexact = BodyNotKept
	case q.body.Format == body.Protobuf:
		sent.Inexact = BodyProtobuf
	}
	return sent
}

var baseSyntax = regexp.MustCompile(`^(https?|h2c)://[\pL\w.:%\[\]-]+(/[^\x00- ?#\x7f]*)?$`)

// baseURL returns a copy of a leg's URL, or "" if it is not one. A lake is untrusted input, and curl
// would also read a file:// URL.
func baseURL(text string) string {
	if len(text) > maxShownRequest || !baseSyntax.MatchString(text) {
		return ""
	}
	return strings.Clone(strings.TrimRight(text, "/"))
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
