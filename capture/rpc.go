package capture

import (
	"slices"
	"strings"

	"google.golang.org/protobuf/reflect/protoregistry"

	"github.com/darkfork/darkfork/internal/body/rpc"
)

// A Schema returns the files that define the protobuf service or message with this full name, or
// nil if it has none. It is called in the background, and may wait briefly. A nil Schema means the
// types that the program links.
type Schema func(name string) *protoregistry.Files

func linkedSchema(string) *protoregistry.Files { return protoregistry.GlobalFiles }

// decodeRPC turns the protobuf bodies of a request and its responses into JSON. It returns the call
// that the request's path names, which is zero if the path is to be redacted like any other.
func (e *encoder) decodeRPC(schema Schema, r *Request, messages []message) rpc.Call {
	call := rpc.ParseCall(r.Method, r.URL, r.Header)
	if call.Protocol == rpc.None && !slices.ContainsFunc(messages, func(m message) bool { return rpc.IsProtobuf(m.Header) }) {
		return rpc.Call{}
	}
	if schema == nil {
		schema = linkedSchema
	}
	d := rpc.NewDecoder(call, rpc.Options{Schema: schema, Hide: e.redactor.AppendToken, MaxBody: e.maxBody, Meter: e.meter})
	for i := range messages {
		m, decode := &messages[i], d.Answer
		if i == requestIndex {
			decode = d.Request
		}
		if m.failure != "" || m.unread {
			continue
		}
		decoded := rpc.Message{URL: m.URL, Status: m.status, Header: m.Header, Trailer: m.Trailer, Body: m.Body, Opaque: m.Opaque}
		if decode(&decoded) != nil {
			m.failure, decoded.Body = TooLarge, nil
		}
		m.URL, m.Header, m.Trailer, m.Body, m.Opaque = decoded.URL, decoded.Header, decoded.Trailer, decoded.Body, decoded.Opaque
		m.size, m.protobuf = len(m.Body), rpc.IsProtobuf(m.Header)
	}
	if !d.NamesMethod() {
		return rpc.Call{}
	}
	return call
}

// rpcTemplate returns the template by which a request's URL is redacted. A method's name is a
// literal in it, and so stays readable.
func rpcTemplate(call rpc.Call, route, template string) string {
	if call.Service == "" || call.Prefix != "" && route != "" {
		return template
	}
	return strings.Repeat("/", strings.Count(call.Prefix, "/")) + "/" + call.Service + "/" + call.Method
}

// rpcRoute returns a request's route, given the one that it matched, if any. Each method is a route
// of its own, and its name is not taken for an id.
func rpcRoute(call rpc.Call, route, method, redactedURL string) string {
	if call.Service == "" || call.Prefix != "" && route != "" {
		return route
	}
	path, _, _ := strings.Cut(redactedURL, "?")
	name := "/" + call.Service + "/" + call.Method
	return routeName("", "", method, strings.TrimSuffix(path, name)) + name
}
