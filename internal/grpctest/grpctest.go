// Package grpctest has a small protobuf schema, and serves it with grpc-go. Only tests import it.
package grpctest

import (
	"context"
	_ "embed"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/bufbuild/protocompile"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	_ "google.golang.org/grpc/encoding/gzip" // for clients that ask for it
	"google.golang.org/grpc/reflection"
	"google.golang.org/grpc/reflection/grpc_reflection_v1"
	"google.golang.org/grpc/reflection/grpc_reflection_v1alpha"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/dynamicpb"
)

// Package is the schema's package. Its digits would pass for an id in a path.
const Package = "bank.v1beta1234"

// Path is what the path of each method starts with.
const Path = "/" + Package + ".Accounts/"

//go:embed bank.proto
var source string

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// Files returns the schema.
var Files = sync.OnceValue(func() *protoregistry.Files {
	sources := &protocompile.SourceResolver{Accessor: protocompile.SourceAccessorFromMap(map[string]string{"bank.proto": source})}
	file := must((&protocompile.Compiler{Resolver: protocompile.WithStandardImports(sources)}).Compile(context.Background(), "bank.proto"))[0]
	files := new(protoregistry.Files)
	for i := range file.Imports().Len() {
		must(0, files.RegisterFile(file.Imports().Get(i).FileDescriptor))
	}
	must(0, files.RegisterFile(file))
	return files
})

// ProtoFile writes the schema's source to a file, and returns its path.
func ProtoFile(t testing.TB) string {
	path := filepath.Join(t.TempDir(), "bank.proto")
	must(0, os.WriteFile(path, []byte(source), 0o600))
	return path
}

// Message returns a message of the schema, such as an Account, from its JSON.
func Message(name, text string) *dynamicpb.Message {
	m := dynamicpb.NewMessage(must(Files().FindDescriptorByName(protoreflect.FullName(Package + "." + name))).(protoreflect.MessageDescriptor))
	must(0, protojson.UnmarshalOptions{Resolver: dynamicpb.NewTypes(Files())}.Unmarshal([]byte(text), m))
	return m
}

// Wire returns the bytes of a Message.
func Wire(name, text string) []byte {
	return must(proto.MarshalOptions{Deterministic: true}.Marshal(Message(name, text)))
}

// A Server serves Accounts. It answers each Query with Account, and List with it twice. Watch never
// ends, Import answers when its client has ended, and Chat ends at a Query for page 9.
type Server struct {
	// Account is JSON. Err, if set, is the answer instead.
	Account string
	Err     error
	// Reflection is "v1", "v1alpha" or empty.
	Reflection string

	URL     string
	Calls   atomic.Int64                      // of Accounts
	Last    atomic.Pointer[dynamicpb.Message] // the last Query
	Running atomic.Int64
}

// Start serves until the test ends.
func (s *Server) Start(t testing.TB) *Server {
	server := grpc.NewServer()
	service := &grpc.ServiceDesc{ServiceName: Package + ".Accounts", HandlerType: (*any)(nil)}
	for _, name := range []string{"Get", "List", "Watch", "Close", "Import", "Chat"} {
		handler := func(_ any, stream grpc.ServerStream) error { return s.serve(name, stream) }
		service.Streams = append(service.Streams, grpc.StreamDesc{StreamName: name, Handler: handler, ClientStreams: true, ServerStreams: true})
	}
	server.RegisterService(service, s)
	switch o := (reflection.ServerOptions{Services: server, DescriptorResolver: Files()}); s.Reflection {
	case "v1":
		grpc_reflection_v1.RegisterServerReflectionServer(server, reflection.NewServerV1(o))
	case "v1alpha":
		grpc_reflection_v1alpha.RegisterServerReflectionServer(server, reflection.NewServer(o))
	}
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	go func() { _ = server.Serve(listener) }() // it ends with Stop
	t.Cleanup(server.Stop)
	s.URL = "http://" + listener.Addr().String()
	return s
}

func (s *Server) serve(method string, stream grpc.ServerStream) error {
	s.Calls.Add(1)
	s.Running.Add(1)
	defer s.Running.Add(-1)
	account := Message("Account", s.Account)
	for {
		query := Message("Query", "{}")
		if err := stream.RecvMsg(query); errors.Is(err, io.EOF) && method == "Import" {
			return stream.SendMsg(account)
		} else if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		s.Last.Store(query)
		switch {
		case s.Err != nil:
			return s.Err
		case method == "Import":
		case method == "Chat" && query.Get(query.Descriptor().Fields().ByName("page")).Int() == 9:
			return status.Error(codes.OutOfRange, "no such page")
		case method == "Chat":
			_ = stream.SendMsg(account) // the next RecvMsg fails too
		case method == "List":
			return errors.Join(stream.SendMsg(account), stream.SendMsg(account))
		case method == "Watch":
			err := stream.SendMsg(account)
			<-stream.Context().Done()
			return err
		default:
			return stream.SendMsg(account)
		}
	}
}

// Dial returns a client of the server at address.
func Dial(t testing.TB, address string) *grpc.ClientConn {
	conn := must(grpc.NewClient("passthrough:///"+address, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy()))
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}
