// Package rpc reads gRPC, gRPC-Web, Connect and plain protobuf, and turns their messages into JSON.
package rpc

import (
	"net/http"
	"regexp"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
)

// A Protocol is a way to carry protobuf messages over HTTP.
type Protocol int

// The protocols. Those from GRPC on put each message in a frame.
const (
	None          Protocol = iota
	PlainProtobuf          // the body is one message, and nothing else is agreed
	ConnectUnary
	GRPC
	GRPCWeb
	ConnectStream
)

// Framed reports whether a body of p is a series of frames.
func (p Protocol) Framed() bool { return p >= GRPC }

// An mediaType is what a Content-Type says about a body.
type mediaType struct {
	protocol Protocol
	codec    string // proto, json, or one that cannot be read
	base64   bool   // gRPC-Web's text form
}

func mediaTypeOf(header http.Header) mediaType {
	media, _, _ := strings.Cut(header.Get("Content-Type"), ";")
	media, codec, hasCodec := strings.Cut(strings.ToLower(strings.TrimSpace(media)), "+")
	if !hasCodec {
		codec = "proto"
	}
	switch media {
	case "application/grpc":
		return mediaType{protocol: GRPC, codec: codec}
	case "application/grpc-web", "application/grpc-web-text":
		return mediaType{protocol: GRPCWeb, codec: codec, base64: strings.HasSuffix(media, "text")}
	case "application/connect":
		return mediaType{protocol: ConnectStream, codec: codec}
	case "application/proto":
		return mediaType{protocol: ConnectUnary, codec: codec}
	case "application/protobuf", "application/x-protobuf", "application/x-google-protobuf", "application/vnd.google.protobuf":
		if !hasCodec {
			return mediaType{protocol: PlainProtobuf, codec: codec}
		}
	case "application/json":
		return mediaType{codec: "json"}
	}
	return mediaType{}
}

// IsProtobuf reports whether a message's Content-Type is that of a Protocol.
func IsProtobuf(header http.Header) bool { return mediaTypeOf(header).protocol != None }

// A Call is what the head of a request says about the call that it makes.
type Call struct {
	Protocol Protocol
	// The path is Prefix/Service/Method. All three are empty if it has another shape.
	Prefix, Service, Method string
}

var methodPath = regexp.MustCompile(`^(.*)/([A-Za-z_]\w*(?:\.[A-Za-z_]\w*)*)/([A-Za-z_]\w*)$`)

const maxMethodPath = 200

// ParseCall reads the head of a request. target is its path and query.
func ParseCall(method, target string, header http.Header) Call {
	path, query, _ := strings.Cut(target, "?")
	media := mediaTypeOf(header)
	call := Call{Protocol: media.protocol}
	isConnectGet := method == http.MethodGet && connectQuery(query) != nil
	if isConnectGet || media.codec == "json" && media.protocol == None && header["Connect-Protocol-Version"] != nil {
		call.Protocol = ConnectUnary
	}
	if call.Protocol == None {
		return call
	}
	if m := methodPath.FindStringSubmatch(path[:min(len(path), maxMethodPath+1)]); m != nil && len(path) <= maxMethodPath {
		// /users/mara has this shape too, so anything but gRPC itself needs a package's dot or a
		// method's capital.
		if call.Protocol == GRPC || strings.Contains(m[2], ".") || m[2][0] <= 'Z' && m[3][0] <= 'Z' {
			call.Prefix, call.Service, call.Method = m[1], m[2], m[3]
		}
	}
	if isConnectGet && call.Service == "" {
		return Call{}
	}
	return call
}

var (
	qualifiedMethod = regexp.MustCompile(`^(?:[a-z]\w*\.)+[A-Z]\w*/[A-Z]\w*$`)
	packageVersion  = regexp.MustCompile(`\bv\d{1,2}(?:(?:alpha|beta)\d{0,2})?\.`)
	fourDigits      = regexp.MustCompile(`(?:\d\D*){4}`)
)

// isPlainlyMethod reports whether the path can be told from one that holds an id or a name, with
// no schema. REST services use application/proto too, and so need all of package.Service/Method.
func (c Call) isPlainlyMethod() bool {
	name := c.Service + "/" + c.Method
	if c.Service == "" || c.Protocol == PlainProtobuf || fourDigits.MatchString(packageVersion.ReplaceAllString(name, "")) {
		return false
	}
	return c.Protocol.Framed() && c.Prefix == "" || qualifiedMethod.MatchString(name)
}

// Find returns the method's schema, or nil if files, which may be nil, lacks it.
func (c Call) Find(files *protoregistry.Files) protoreflect.MethodDescriptor {
	found, _ := files.FindDescriptorByName(protoreflect.FullName(c.Service))
	if service, ok := found.(protoreflect.ServiceDescriptor); ok {
		return service.Methods().ByName(protoreflect.Name(c.Method))
	}
	return nil
}
