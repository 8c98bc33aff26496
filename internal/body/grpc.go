package body

import (
	"net/http"
	"regexp"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
)

// An RPCProtocol is a way to carry protobuf messages over HTTP.
type RPCProtocol int

// The protocols. Those from GRPC on put each message in a frame.
const (
	NotRPC        RPCProtocol = iota
	PlainProtobuf             // the body is one message, and nothing else is agreed
	ConnectUnary
	GRPC
	GRPCWeb
	ConnectStream
)

// Framed reports whether a body of p is a series of frames.
func (p RPCProtocol) Framed() bool { return p >= GRPC }

// An rpcMedia is what a Content-Type says about a body.
type rpcMedia struct {
	protocol RPCProtocol
	codec    string // proto, json, or one that cannot be read
	base64   bool   // gRPC-Web's text form
}

func rpcMediaOf(header http.Header) rpcMedia {
	media, _, _ := strings.Cut(header.Get("Content-Type"), ";")
	media, codec, hasCodec := strings.Cut(strings.ToLower(strings.TrimSpace(media)), "+")
	if !hasCodec {
		codec = "proto"
	}
	switch media {
	case "application/grpc":
		return rpcMedia{protocol: GRPC, codec: codec}
	case "application/grpc-web", "application/grpc-web-text":
		return rpcMedia{protocol: GRPCWeb, codec: codec, base64: strings.HasSuffix(media, "text")}
	case "application/connect":
		return rpcMedia{protocol: ConnectStream, codec: codec}
	case "application/proto":
		return rpcMedia{protocol: ConnectUnary, codec: codec}
	case "application/protobuf", "application/x-protobuf", "application/x-google-protobuf", "application/vnd.google.protobuf":
		if !hasCodec {
			return rpcMedia{protocol: PlainProtobuf, codec: codec}
		}
	case "application/json":
		return rpcMedia{codec: "json"}
	}
	return rpcMedia{}
}

// IsProtobuf reports whether a message's Content-Type is that of an RPCProtocol.
func IsProtobuf(header http.Header) bool { return rpcMediaOf(header).protocol != NotRPC }

// An RPC is what the head of a request says about the call that it makes.
type RPC struct {
	Protocol RPCProtocol
	// The path is Prefix/Service/Method. All three are empty if it has another shape.
	Prefix, Service, Method string
}

var rpcPath = regexp.MustCompile(`^(.*)/([A-Za-z_]\w*(?:\.[A-Za-z_]\w*)*)/([A-Za-z_]\w*)$`)

const maxRPCPath = 200

// ParseRPC reads the head of a request. target is its path and query.
func ParseRPC(method, target string, header http.Header) RPC {
	path, query, _ := strings.Cut(target, "?")
	media := rpcMediaOf(header)
	rpc := RPC{Protocol: media.protocol}
	isConnectGet := method == http.MethodGet && connectQuery(query) != nil
	if isConnectGet || media.codec == "json" && media.protocol == NotRPC && header["Connect-Protocol-Version"] != nil {
		rpc.Protocol = ConnectUnary
	}
	if rpc.Protocol == NotRPC {
		return rpc
	}
	if m := rpcPath.FindStringSubmatch(path[:min(len(path), maxRPCPath+1)]); m != nil && len(path) <= maxRPCPath {
		// /users/mara has this shape too, so anything but gRPC itself needs a package's dot or a
		// method's capital.
		if rpc.Protocol == GRPC || strings.Contains(m[2], ".") || m[2][0] <= 'Z' && m[3][0] <= 'Z' {
			rpc.Prefix, rpc.Service, rpc.Method = m[1], m[2], m[3]
		}
	}
	if isConnectGet && rpc.Service == "" {
		return RPC{}
	}
	return rpc
}

var (
	qualifiedMethod = regexp.MustCompile(`^(?:[a-z]\w*\.)+[A-Z]\w*/[A-Z]\w*$`)
	packageVersion  = regexp.MustCompile(`\bv\d{1,2}(?:(?:alpha|beta)\d{0,2})?\.`)
	fourDigits      = regexp.MustCompile(`(?:\d\D*){4}`)
)

// isPlainlyMethod reports whether the path can be told from one that holds an id or a name, with
// no schema. REST services use application/proto too, and so need all of package.Service/Method.
func (r RPC) isPlainlyMethod() bool {
	name := r.Service + "/" + r.Method
	if r.Service == "" || r.Protocol == PlainProtobuf || fourDigits.MatchString(packageVersion.ReplaceAllString(name, "")) {
		return false
	}
	return r.Protocol.Framed() && r.Prefix == "" || qualifiedMethod.MatchString(name)
}

// Find returns the method's schema, or nil if files, which may be nil, lacks it.
func (r RPC) Find(files *protoregistry.Files) protoreflect.MethodDescriptor {
	found, _ := files.FindDescriptorByName(protoreflect.FullName(r.Service))
	if service, ok := found.(protoreflect.ServiceDescriptor); ok {
		return service.Methods().ByName(protoreflect.Name(r.Method))
	}
	return nil
}
