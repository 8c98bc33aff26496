package route

import (
	"net/http"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/alloc"
	"github.com/darkfork/darkfork/internal/body/rpc"
	"github.com/darkfork/darkfork/proxy/internal/schema"
)

// An RPC is what a Policy makes of a request in gRPC, gRPC-Web or Connect.
type RPC struct {
	rpc.Call
	// NeedsHTTP2 says that every leg must speak HTTP/2, even with an http:// URL.
	NeedsHTTP2 bool
	// ClientMayStream says that no schema rules out a stream from the client, and ServerMayStream
	// that none rules out a stream of answers, which may have no end.
	ClientMayStream, ServerMayStream bool
	// OneMessage says that by its schema, the request is one gRPC frame.
	OneMessage bool
}

// decideCall applies what is known of the method's schema now. It waits for nothing, but may start
// to ask production for the schema.
func (d *Decision) decideCall(r *http.Request) {
	c := &d.RPC
	c.Call = rpc.ParseCall(r.Method, d.Request.URL, r.Header)
	if c.Protocol == rpc.None {
		return
	}
	if mayBeReflected(c.Call) && !d.ProdOnly && d.policy.share > 0 {
		d.policy.schemas.Want(c.Service)
	}
	method := c.Find(d.policy.schemas.Lookup(c.Service))
	streamsBothWays := method != nil && method.IsStreamingClient() && method.IsStreamingServer()

	d.Read = d.Read || !d.DeclaredWrite && hasNoSideEffects(method)
	d.Stream = d.Stream || schema.IsReflection(c.Service) || method != nil && method.IsStreamingClient()
	c.ClientMayStream = method == nil && (c.Protocol == rpc.GRPC || c.Protocol == rpc.ConnectStream)
	c.OneMessage = c.Protocol == rpc.GRPC && method != nil && !method.IsStreamingClient()
	c.ServerMayStream = c.Protocol.Framed() && (method == nil || method.IsStreamingServer())
	// Connect needs HTTP/2 only to stream both ways, and its servers may speak nothing but HTTP/1.1.
	c.NeedsHTTP2 = r.ProtoMajor != 1 && (c.Protocol == rpc.GRPC || c.Protocol == rpc.ConnectStream && streamsBothWays)
}

func mayBeReflected(call rpc.Call) bool {
	return call.Service != "" && call.Protocol != rpc.PlainProtobuf && !schema.IsReflection(call.Service)
}

// AwaitSchema waits until production has been asked for the schema of r's method, so that Decide
// knows it. It is for a replay, and never for a client's request.
func (p *Policy) AwaitSchema(r *http.Request) {
	if call := rpc.ParseCall(r.Method, rawTarget(r.URL), r.Header); mayBeReflected(call) {
		_, _ = p.schemas.Require(call.Service) // the Source logs why there is none
	}
}

func hasNoSideEffects(method protoreflect.MethodDescriptor) bool {
	if method == nil {
		return false
	}
	options, _ := method.Options().(*descriptorpb.MethodOptions)
	return options.GetIdempotencyLevel() == descriptorpb.MethodOptions_NO_SIDE_EFFECTS
}

// callAsJSON returns the JSON of the request's protobuf body, in which bytes are base64, or nil. It
// may wait a moment for the schema.
func (d *Decision) callAsJSON(meter alloc.Meter, data []byte, maxBody int) []byte {
	m := rpc.Message{Header: d.Request.Header, Body: data}
	o := rpc.Options{Schema: d.Schema(), MaxBody: maxBody, Meter: meter}
	if rpc.NewDecoder(d.RPC.Call, o).Request(&m) != nil || m.Opaque {
		return nil
	}
	return m.Body
}

// callHeadAsJSON is callAsJSON for the start of a body. The JSON may be cut too.
func (d *Decision) callHeadAsJSON(head []byte) []byte {
	return rpc.NewDecoder(d.RPC.Call, rpc.Options{Schema: d.Schema(), MaxBody: maxInflatedHead}).RequestHead(d.Request.Header, head)
}

// Schema returns the schemas by which the request's record is to be decoded.
func (d *Decision) Schema() capture.Schema { return d.policy.awaitSchema }

// TurnsOutNoWrite reports whether a schema that came after the decision shows that the request was
// a read or a stream. It may wait a moment for that schema.
func (d *Decision) TurnsOutNoWrite() bool {
	if d.RPC.Service == "" || d.DeclaredWrite {
		return false
	}
	method := d.RPC.Find(d.policy.schemas.Await(d.RPC.Service))
	return hasNoSideEffects(method) || method != nil && method.IsStreamingClient()
}
