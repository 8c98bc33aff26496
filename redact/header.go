package redact

import (
	"bytes"
	"net/http"
	"regexp"
	"strings"

	"github.com/darkfork/darkfork/internal/alloc"
	"github.com/darkfork/darkfork/internal/body"
	"github.com/darkfork/darkfork/internal/body/field"
	"github.com/darkfork/darkfork/internal/body/kind"
	"github.com/darkfork/darkfork/internal/body/leaf"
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
		if (countDigits(d.source) == len(value) && len(value) < minDistinctDigits || leaf.IsDate(d.source)) && len(st.patterns) == 0 {
			st.openDocuments--
			return nil
		}
		scanProtocolValue(d, 0, len(value))
		return d
	case name == "Www-Authenticate" && vc.mode&open == 0:
		scanChallenges(d, value)
		return d
	case vc.kind != kind.None:
	case strings.HasSuffix(name, "-Bin"): // gRPC's binary metadata, in base64
		vc.kind = kind.Opaque
	case strings.HasSuffix(name, "-Key"):
		vc.kind = kind.Secret
	case strings.HasSuffix(name, "-User"): // as set by an authenticating proxy
		vc.kind = kind.Name
	case name == "Cookie" || name == "Set-Cookie":
		st.scanCookies(d, name == "Set-Cookie", vc.mode&open)
		return d
	case name == "Content-Disposition" && vc.mode&open == 0:
		st.scanDownload(d, value)
		return d
	case name == "Link" && vc.mode&open == 0:
		st.scanLinks(d, value)
		return d
	case st.strict && name != "Location":
	case name == "Location" || name == "Content-Location" || name == "Referer" && st.allReadable:
		if vc.mode&open == 0 {
			st.scanURL(d, 0, len(value), st.templateOf(value))
			return d
		}
	}
	switch {
	case vc.kind != kind.None || vc.hint != kind.None || st.containsClientID(d.source):
	case isTraceID(name, value):
		st.openDocuments--
		return nil
	case strings.HasPrefix(name, "X-Darkfork-") && routeWord.MatchString(value): // the name of a run, a leg or a pair
		vc = valueContext{role: field.Measure, mode: open | fixed | flat}
	}
	d.add(0, len(value), body.Verbatim, vc)
	return d
}

var traceLabels = strings.NewReplacer("Root=", "", "Self=", "", "Parent=", "", "Sampled=", "", "Lineage=", "", ";o=", "")

// isTraceID reports whether a header holds hex digits that were generated for one request. They are
// stored unchanged: they link a record to the logs, and could be mistaken for a card number.
func isTraceID(name, value string) bool {
	const uuidDigits = 32
	switch name {
	case "X-Request-Id", "X-Correlation-Id": // the caller may put anything here
		if len(value) < uuidDigits {
			return false
		}
	case "X-Amzn-Trace-Id", "X-Cloud-Trace-Context":
		value = traceLabels.Replace(value)
	case "Traceparent", "B3", "X-B3-Traceid", "X-B3-Spanid", "X-B3-Parentspanid", "X-B3-Sampled":
	default:
		return false
	}
	return strings.Trim(value, "0123456789abcdefABCDEF-/;:") == ""
}

var fileName = regexp.MustCompile(`(?i);\s*(?:file)?name[*\d]*\s*=`)

// scanProtocolValue adds the slots of a header that describes the message. It stays, but for the name
// of a file.
func scanProtocolValue(d *document, start, end int) {
	stop := end
	if bytes.Contains(d.source[start:end], []byte("ame")) || bytes.Contains(d.source[start:end], []byte("AME")) {
		if file := fileName.FindIndex(d.source[start:end]); file != nil {
			stop = start + file[1]
		}
	}
	d.add(start, stop, body.Verbatim, protocolContext)
	d.add(stop, end, body.Verbatim, valueContext{kind: kind.File})
}

var protocolContext = valueContext{role: field.Detail | field.Measure | field.Version, mode: open | fixed | flat | isString}

// containsClientID reports whether text equals a client id, or contains one that is too
// long to be there by chance.
func (st *redactState) containsClientID(text []byte) bool {
	const minLen = 6
	return st.isClientID(text) || len(st.client) >= minLen && bytes.Contains(text, st.client)
}

// isProtocolHeader reports whether a header describes the message rather than a person.
// These stay readable, and a short numeric client id is not matched in them.
func isProtocolHeader(name string) bool {
	switch name {
	case "Accept", "Accept-Encoding", "Accept-Ranges", "Age", "Allow", "Cache-Control", "Connection",
		"Content-Encoding", "Content-Length", "Content-Range", "Content-Type", "Date", "Dnt", "Expires",
		"If-Modified-Since", "Last-Modified", "Pragma", "Range", "Retry-After", "Server", "Transfer-Encoding",
		"Upgrade-Insecure-Requests", "Vary", "X-Forwarded-Port", "X-Forwarded-Proto",
		"Accept-Charset", "Accept-Language", "Content-Language", "Keep-Alive", "Trailer", "Upgrade", "Referrer-Policy",
		"Strict-Transport-Security", "X-Content-Type-Options", "X-Frame-Options",
		"Te", "Grpc-Status", "Grpc-Encoding", "Grpc-Accept-Encoding", "Grpc-Timeout",
		"Connect-Protocol-Version", "Connect-Content-Encoding", "Connect-Accept-Encoding", "Connect-Timeout-Ms":
		return true
	}
	return strings.HasPrefix(name, "Access-Control-")
}

// plainAttribute matches a cookie's lifetime or keyword with nothing after it. A program that joins two
// Set-Cookie lines with a comma puts the next cookie there.
var plainAttribute = regexp.MustCompile(`(?i)^\s*(-?\d{1,19}|lax|strict|none|low|medium|high|[a-z]{3,9},? [\da-z :+-]{15,28})\s*$`)

// scanCookies adds the slots of a Cookie header, or of one Set-Cookie and its attributes.
// Names stay readable, so that a missing cookie shows. Every cookie's value is a secret,
// unless its name implies another kind.
func (st *redactState) scanCookies(d *document, attributes bool, opened mode) {
	jar := valueContext{mode: opened}
	for start, end := 0, len(d.source); start < end; {
		stop := indexOrEnd(d.source, start, end, ';')
		equals := indexOrEnd(d.source, start, stop, '=')
		isCookie := start == 0 || !attributes
		switch {
		case equals == stop && isCookie:
			d.addTrimmed(start, stop, body.Verbatim, valueContext{kind: kind.Secret})
		case !isCookie && isOneOf(bytes.TrimSpace(d.source[start:equals]), "secure", "httponly", "partitioned"):
			d.addTrimmed(min(equals+1, stop), stop, body.Verbatim, hiddenText)
		case equals == stop:
			d.addTrimmed(start, stop, body.Verbatim, jar.forKey(st.classifyField(bytes.TrimSpace(d.source[start:stop]))))
		default:
			name := bytes.TrimSpace(d.source[start:equals])
			vc := st.memberContext(d, jar, 0, name)
			if !isCookie && isOneOf(name, "max-age", "expires", "samesite", "priority") {
				vc = valueContext{kind: kind.Secret}
				if plainAttribute.Match(d.source[equals+1 : stop]) {
					vc = protocolContext
				}
			}
			if isCookie && vc.kind == kind.None && vc.mode&kept == 0 {
				vc.kind = kind.Secret
			}
			d.addTrimmed(start, equals, body.Verbatim, jar.forLabel(st.classifyField(name)))
			from := skipSpace(d.source[:stop], equals+1)
			value := bytes.TrimSpace(d.source[from:stop])
			switch {
			case !isCookie && isOneOf(name, "path"):
				st.scanPath(d, from, from+len(bytes.TrimRight(d.source[from:stop], space)), st.templateOf(string(value)))
			case !isCookie && isOneOf(name, "domain"): // its case and a leading dot mean nothing
				d.lowerCase(from, stop)
				d.addTrimmed(from+len(value)-len(bytes.TrimPrefix(value, []byte("."))), stop, body.Verbatim, vc)
			default:
				d.addTrimmed(from, stop, body.Verbatim, vc)
			}
		}
		start = stop + 1
	}
}
