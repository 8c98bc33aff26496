package traffic

import (
	"net/http"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/darkfork/darkfork/internal/hop"
	"github.com/darkfork/darkfork/internal/propagation"
)

// An Entry is one recorded request.
type Entry struct {
	Line   int // the line of a log, or the entry's number in other formats; see Where
	Method string
	// Target is the path and query as recorded, byte for byte. It starts with
	// exactly one slash, so no parser can find a host in it.
	Target string
	// Host is the recorded host, in lower case and without port 80 or 443, or empty if
	// unknown. Use it only to filter entries, never to connect.
	Host string
	// Header holds no Host, Content-Length, X-Darkfork-*, pseudo or hop-by-hop header.
	Header http.Header
	Body   []byte
	// BodyUnknown means that the format cannot hold a body, or that the recording lost
	// it.
	BodyUnknown bool
	// Problem says why the entry cannot be replayed. If it is set, the only other
	// exported field that is set is Line.
	Problem string

	numbered bool // Line counts entries, not lines
}

// Where returns the entry's position, such as "line 12" or "entry 12".
func (e Entry) Where() string {
	if e.numbered {
		return "entry " + strconv.Itoa(e.Line)
	}
	return "line " + strconv.Itoa(e.Line)
}

// newEntry validates a request and makes an Entry of it. Every format goes through it.
// It modifies and keeps header.
func newEntry(method, target string, header http.Header) Entry {
	host := header.Get("Host")
	if scheme, rest, ok := strings.Cut(target, "://"); ok && (strings.EqualFold(scheme, "http") || strings.EqualFold(scheme, "https")) {
		end := strings.IndexAny(rest+"/", "/?")
		host, target = rest[strings.LastIndexByte(rest[:end], '@')+1:end], rest[end:]
		if !strings.HasPrefix(target, "/") {
			target = "/" + target
		}
	}
	switch {
	case !httpguts.ValidHeaderFieldName(method): // a method has the same syntax as a header's name
		return Entry{Problem: "the method is not valid"}
	case strings.EqualFold(method, http.MethodConnect):
		return Entry{Problem: "CONNECT opens a tunnel, which cannot be replayed"}
	case httpguts.HeaderValuesContainsToken(header["Upgrade"], "websocket"):
		return Entry{Problem: "a WebSocket cannot be replayed"}
	case !strings.HasPrefix(target, "/"):
		return Entry{Problem: "the target is neither a path nor an http or https URL"}
	case strings.HasPrefix(target, "//"):
		return Entry{Problem: "the path starts with //, which could be taken for a host"}
	case strings.ContainsFunc(target, spaceOrControl):
		return Entry{Problem: "the target holds a space or a control character"}
	case strings.ContainsFunc(host, spaceOrControl):
		return Entry{Problem: "the host holds a space or a control character"}
	case !keepEndToEnd(header):
		return Entry{Problem: "a header's name or value is not valid"}
	}
	host = strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(host), ":80"), ":443")
	return Entry{Method: method, Target: target, Host: host, Header: header}
}

// keepEndToEnd removes the headers that belonged to the recorded connection, and
// reports whether the rest can be sent.
func keepEndToEnd(header http.Header) bool {
	hop.Remove(header)
	for name, values := range header {
		if name == "Content-Length" || name == "Host" || strings.HasPrefix(name, ":") || propagation.IsDarkforkHeader(name) {
			delete(header, name)
			continue
		}
		for _, value := range values {
			if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
				return false
			}
		}
	}
	return true
}

// fromRequestLine reads "GET /path HTTP/1.1". HTTP/0.9 has no version.
func fromRequestLine(line string, header http.Header) Entry {
	method, target, _ := strings.Cut(line, " ")
	if at := strings.LastIndex(target, " HTTP/"); at >= 0 {
		target = target[:at]
	} else if method != http.MethodGet {
		return Entry{Problem: "there is no HTTP request line"}
	}
	return newEntry(method, strings.Trim(target, " "), header)
}

func spaceOrControl(r rune) bool { return r <= ' ' || r == 0x7f }
