package redact

import (
	"bytes"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/darkfork/darkfork/internal/alloc"
	"github.com/darkfork/darkfork/internal/body"
	"github.com/darkfork/darkfork/internal/body/field"
	"github.com/darkfork/darkfork/internal/body/kind"
)

// readHeader parses one header value. It returns nil if the value is to be stored unchanged.
func (st *redactState) readHeader(name, value string) *document {
	name = http.CanonicalHeaderKey(name)
	d := st.openString(name)
	vc := st.memberContext(d, valueContext{}, 0, d.source)
	d.sourceCopy = append(alloc.Grow(d.memory, d.sourceCopy[:0], len(value)), value...)
	d.source = d.sourceCopy
	d.groups[0] = group{}

	switch {
	case vc.mode&kept != 0 || vc.kind == kind.Custom: // the user's settings take precedence
	case isProtocolHeader(name):
		vc = valueContext{role: field.Descriptor | field.Measure | field.Version, mode: strictExempt | leaf}
	case vc.kind != kind.None:
	case strings.HasSuffix(name, "-Bin"): // gRPC's binary metadata, in base64
		vc.kind = kind.Opaque
	case strings.HasSuffix(name, "-Key"):
		vc.kind = kind.Secret
	case strings.HasSuffix(name, "-User"): // as set by an authenticating proxy
		vc.kind = kind.Name
	case name == "Cookie" || name == "Set-Cookie":
		st.scanCookies(d, name == "Set-Cookie")
		return d
	case name == "Location" || name == "Content-Location" || name == "Referer":
		if !st.strict {
			st.scanURL(d, 0, len(value), "")
			return d
		}
	case vc.hint != kind.None:
	case (name == "X-Request-Id" || name == "X-Correlation-Id") && !st.containsClientID(d.source): // the caller may put anything here, so it is still searched
		vc.role |= field.Measure
		vc.mode |= strictExempt | leaf
	case isTraceHeader(name) && utf8.ValidString(value) && !st.containsClientID(d.source):
		st.openDocuments--
		return nil
	}
	d.add(0, len(value), body.Verbatim, vc)
	return d
}

// isTraceHeader reports whether a header holds an id generated for one request. Such ids
// are stored unchanged: they link a record to the logs, and their digits could be mistaken
// for a card number.
func isTraceHeader(name string) bool {
	switch name {
	case "Traceparent", "B3", "X-Amzn-Trace-Id", "X-Cloud-Trace-Context":
		return true
	}
	return strings.HasPrefix(name, "X-Darkfork-") || strings.HasPrefix(name, "X-B3-")
}

// containsClientID reports whether text equals a client id, or contains one that is too
// long to be there by chance.
func (st *redactState) containsClientID(text []byte) bool {
	const minLen = 6
	return st.isClientID(text) || slices.ContainsFunc(st.clients, func(id []byte) bool { return len(id) >= minLen && bytes.Contains(text, id) })
}

// isProtocolHeader reports whether a header describes the message rather than a person.
// Strict mode leaves these readable, and a short numeric client id is not matched in them.
func isProtocolHeader(name string) bool {
	switch name {
	case "Accept", "Accept-Encoding", "Accept-Ranges", "Age", "Allow", "Cache-Control", "Connection",
		"Content-Encoding", "Content-Length", "Content-Range", "Content-Type", "Date", "Dnt", "Expires",
		"If-Modified-Since", "Last-Modified", "Pragma", "Range", "Retry-After", "Server", "Transfer-Encoding",
		"Upgrade-Insecure-Requests", "Vary", "X-Forwarded-Port", "X-Forwarded-Proto",
		"Te", "Grpc-Status", "Grpc-Encoding", "Grpc-Accept-Encoding", "Grpc-Timeout",
		"Connect-Protocol-Version", "Connect-Content-Encoding", "Connect-Accept-Encoding", "Connect-Timeout-Ms":
		return true
	}
	return strings.HasPrefix(name, "Access-Control-")
}

// scanCookies adds the slots of a Cookie header, or of one Set-Cookie and its attributes.
// Names stay readable, so that a missing cookie shows. Every cookie's value is a secret,
// unless its name implies another kind.
func (st *redactState) scanCookies(d *document, attributes bool) {
	for start, end := 0, len(d.source); start < end; {
		stop := indexOrEnd(d.source, start, end, ';')
		equals := indexOrEnd(d.source, start, stop, '=')
		isCookie := start == 0 || !attributes
		switch {
		case equals == stop && isCookie:
			d.addTrimmed(start, stop, body.Verbatim, valueContext{kind: kind.Secret})
		case equals == stop:
			d.addTrimmed(start, stop, body.Verbatim, valueContext{}.forKey())
		default:
			name := bytes.TrimSpace(d.source[start:equals])
			vc := st.memberContext(d, valueContext{}, 0, name)
			if !isCookie && !bytes.EqualFold(name, []byte("path")) {
				vc.role |= field.Measure
			}
			if isCookie && vc.kind == kind.None && vc.mode&kept == 0 {
				vc.kind = kind.Secret
			}
			d.addTrimmed(start, equals, body.Verbatim, valueContext{}.forKey())
			d.addTrimmed(equals+1, stop, body.Verbatim, vc)
		}
		start = stop + 1
	}
}
