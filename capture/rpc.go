package capture

import (
	"slices"
	"strings"

	"google.golang.org/protobuf/reflect/protoregistry"

	"github.com/darkfork/darkfork/internal/body"
)

// A Schema returns the files that define the protobuf service or message with this full name, or
// nil if it has none. It is called in the background, and may wait briefly. A nil Schema means the
// types that the program links.
type Schema func(name string) *protoregistry.Files

func linkedSchema(string) *protoregistry.Files { return protoregistry.GlobalFiles }

// decodeRPC turns the protobuf bodies of a request and its responses into JSON. It returns the call
// that the request's path names, which is zero if the path is to be redacted like any other.
func (e *encoder) decodeRPC(schema Schema, r *Request, messages []message) body.RPC {
	rpc := body.ParseRPC(r.Method, r.URL, r.Header)
	if rpc.Protocol == body.NotRPC && !slices.ContainsFunc(messages, func(m message) bool { return body.IsProtobuf(m.Header) }) {
		return body.RPC{}
	}
	if schema == nil {
		schema = linkedSchema
	}
	d := body.NewRPCDecoder(rpc, body.RPCOptions{Schema: schema, Hide: e.redactor.AppendToken, MaxBody: e.maxBody, Meter: e.meter})
	for i := range messages {
		m, decode := &messages[i], d.Answer
		if i == requestIndex {
			decode = d.Request
		}
		if m.failure != "" || m.unread {
			continue
		}
		decoded := body.RPCMessage{URL: m.URL, Status: m.status, Header: m.Header, Trailer: m.trailer, Body: m.Body, Opaque: m.Opaque}
		if decode(&decoded) != nil {
			m.failure, decoded.Body = TooLarge, nil
		}
		m.URL, m.Header, m.trailer, m.Body, m.Opaque = decoded.URL, decoded.Header, decoded.Trailer, decoded.Body, decoded.Opaque
		m.size, m.protobuf = len(m.Body), body.IsProtobuf(m.Header)
	}
	if !d.NamesMethod() {
		return body.RPC{}
	}
	return rpc
}

// rpcTemplate returns the template by which a request's URL is redacted. A method's name is a
// literal in it, and so stays readable.
func rpcTemplate(rpc body.RPC, route, template string) string {
	if rpc.Service == "" || rpc.Prefix != "" && route != "" {
		return template
	}
	return strings.Repeat("/", strings.Count(rpc.Prefix, "/")) + "/" + rpc.Service + "/" + rpc.Method
}

// rpcRoute returns a request's route, given the one that it matched, if any. Each method is a route
// of its own, and its name is not taken for an id.
func rpcRoute(rpc body.RPC, route, method, redactedURL string) string {
	if rpc.Service == "" || rpc.Prefix != "" && route != "" {
		return route
	}
	path, _, _ := strings.Cut(redactedURL, "?")
	name := "/" + rpc.Service + "/" + rpc.Method
	return routeName("", "", method, strings.TrimSuffix(path, name)) + name
}
