package spark

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/url"
	"strings"

	_ "github.com/apache/spark-connect-go/spark/client/base" // registers the protocol's messages
	"github.com/google/uuid"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
)

const (
	service     = "/spark.connect.SparkConnectService/"
	maxMessage  = 256 << 20
	addressHint = "write sc://HOST:PORT, or sc://HOST:PORT/;use_ssl=true"
)

// An Address says how to connect to a cluster.
type Address struct {
	Host string // with its port
	user string
	tls  bool
	// headers are sent with each call.
	headers metadata.MD
}

// ParseAddress reads a Spark Connect URL. The token may be empty. Its errors never quote the URL.
func ParseAddress(text, token string) (Address, error) {
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "sc" || u.Hostname() == "" || u.User != nil || u.RawQuery != "" || len(u.Path) > 1 && u.Path[1] != ';' {
		return Address{}, errors.New("use duckdb or, for Spark, " + addressHint)
	}
	a := Address{Host: net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "15002")), user: "darkfork", headers: metadata.MD{}}
	for setting := range strings.SplitSeq(strings.TrimPrefix(u.Path, "/"), ";") {
		switch name, value, _ := strings.Cut(setting, "="); strings.ToLower(name) {
		case "":
		case "token", "authorization":
			return Address{}, errors.New("the URL holds a token: take it out, and set DARKFORK_SPARK_TOKEN")
		case "use_ssl":
			a.tls = strings.EqualFold(value, "true")
		case "user_id":
			a.user = value
		default:
			a.headers.Set(name, value)
		}
	}
	if token != "" {
		a.headers.Set("authorization", "Bearer "+token)
		a.tls = a.tls || u.Hostname() != "localhost" && !net.ParseIP(u.Hostname()).IsLoopback()
	}
	return a, nil
}

// A client is one Spark Connect session. Only the protobuf messages come from Apache's Go client, because its
// session holds each result in memory, cannot cancel a query and cannot be closed.
type client struct {
	Address
	conn    *grpc.ClientConn
	session string
}

// fields are a message in protobuf's JSON form.
type fields = map[string]any

func dial(a Address) (*client, error) {
	security := insecure.NewCredentials()
	if a.tls {
		security = credentials.NewTLS(&tls.Config{MinVersion: tls.VersionTLS12})
	}
	conn, err := grpc.NewClient("passthrough:///"+a.Host, grpc.WithTransportCredentials(security),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxMessage)))
	return &client{a, conn, uuid.NewString()}, err
}

func newMessage(name string) proto.Message {
	kind, err := protoregistry.GlobalTypes.FindMessageByName(protoreflect.FullName("spark.connect." + name))
	if err != nil {
		panic(err) // the names are constants
	}
	return kind.New().Interface()
}

// call invokes a gRPC method, and passes every response to each, which may be nil.
func (c *client) call(ctx context.Context, method string, request fields, each func(reply) error) error {
	all := fields{"sessionId": c.session, "userContext": fields{"userId": c.user}, "clientType": "darkfork-tables"}
	maps.Copy(all, request)
	text, err := json.Marshal(all)
	message := newMessage(method + "Request")
	if err := errors.Join(err, protojson.Unmarshal(text, message)); err != nil {
		return fmt.Errorf("cannot make a request: %w", err)
	}
	ctx, cancel := context.WithCancel(metadata.NewOutgoingContext(ctx, c.headers))
	defer cancel()
	stream, err := c.conn.NewStream(ctx, &grpc.StreamDesc{ServerStreams: true}, service+method)
	if err == nil {
		err = stream.SendMsg(message)
	}
	for err == nil {
		response := newMessage(method + "Response")
		if err = stream.RecvMsg(response); errors.Is(err, io.EOF) {
			return nil
		} else if err == nil && each != nil {
			if err := each(reply{response.ProtoReflect()}); err != nil {
				return err
			}
		}
	}
	return cmp.Or(ctx.Err(), c.cleanError(ctx, err))
}

// A reply is a response, or a message within one.
type reply struct{ protoreflect.Message }

// get returns the field at a path of field names. An unset field has its zero value.
func (r reply) get(path ...protoreflect.Name) protoreflect.Value {
	v := r.Get(r.Descriptor().Fields().ByName(path[0]))
	if len(path) == 1 {
		return v
	}
	return reply{v.Message()}.get(path[1:]...)
}

// list returns the elements of a repeated field.
func (r reply) list(path ...protoreflect.Name) (elements []protoreflect.Value) {
	list := r.get(path...).List()
	for i := range list.Len() {
		elements = append(elements, list.Get(i))
	}
	return elements
}
