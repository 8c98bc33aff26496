package rpc

import (
	"cmp"
	"errors"
	"mime"
	"net/http"
	"strconv"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	"github.com/darkfork/darkfork/internal/alloc"
	"github.com/darkfork/darkfork/internal/grpcstatus"
	"github.com/darkfork/darkfork/internal/inflate"
)

// A Message is a request or an answer, with its Content-Encoding already decoded. A Decoder
// assigns new values to its fields, and never changes the maps or the bytes that they held.
type Message struct {
	URL             string // a request's path and query
	Status          int    // an answer's
	Header, Trailer http.Header
	Body            []byte
	// Opaque says that Body cannot be read, and is to be stored as a digest.
	Opaque bool
}

// Options say how to decode the messages of one exchange.
type Options struct {
	// Schema returns the files that define a service or a message, or nil.
	Schema func(name string) *protoregistry.Files
	// Hide appends the token of a value. It must need no escaping in a JSON string. With nil,
	// nothing is hidden, and bytes are base64.
	Hide func(dst, value []byte) []byte
	// MaxBody bounds the inflated messages of one body together.
	MaxBody int
	// Meter, unless nil, is told of the memory that decoding takes.
	Meter alloc.Meter
}

// A Decoder turns the protobuf bodies of one request and its answers into JSON, all by one
// schema. It leaves any other body as it is.
type Decoder struct {
	call    Call
	schema  func(name string) *protoregistry.Files
	hide    func(dst, value []byte) []byte
	maxBody int
	meter   alloc.Meter

	files         *protoregistry.Files
	method        protoreflect.MethodDescriptor  // nil if it is not known
	input, output protoreflect.MessageDescriptor // likewise
	answered      bool
}

// NewDecoder returns the decoder for one call.
func NewDecoder(call Call, o Options) *Decoder {
	d := &Decoder{call: call, schema: o.Schema, hide: o.Hide, maxBody: o.MaxBody, meter: cmp.Or(o.Meter, alloc.Unmetered)}
	if call.Service != "" {
		d.files = o.Schema(call.Service)
		d.method = call.Find(d.files)
	}
	if d.method != nil {
		d.input, d.output = d.method.Input(), d.method.Output()
	}
	return d
}

// NamesMethod reports whether the path is surely that of a method, and so holds nothing personal.
func (d *Decoder) NamesMethod() bool {
	return d.method != nil || d.call.isPlainlyMethod()
}

// Request decodes the request. Its only error is inflate.ErrTooLarge.
func (d *Decoder) Request(m *Message) error {
	path, query, _ := strings.Cut(m.URL, "?")
	switch media, fields := mediaTypeOf(m.Header), connectQuery(query); {
	case m.Opaque || d.call.Protocol == None:
	case fields != nil && len(m.Body) == 0:
		return opaqueOnError(m, d.decodeConnectGet(m, path, fields))
	case media.protocol.Framed():
		return opaqueOnError(m, d.decodeFrames(m, media, d.input, d.requestIsStream()))
	default:
		return d.decodeUnary(m, media, cmp.Or(d.input, d.namedType(m.Header)))
	}
	return nil
}

// Answer decodes an answer, and puts its outcome in its trailers as grpc-status. Production's must
// be the first. Its only error is inflate.ErrTooLarge.
func (d *Decoder) Answer(m *Message) (err error) {
	if !d.answered && d.output == nil {
		d.output = d.namedType(m.Header)
	}
	d.answered = true
	hadBody, isOK := len(m.Body) > 0, m.Status == http.StatusOK
	media := mediaTypeOf(m.Header)
	switch {
	case m.Opaque:
	case media.protocol.Framed():
		err = opaqueOnError(m, d.decodeFrames(m, media, d.output, d.answerIsStream(media)))
	case isOK && (media.protocol != None || d.call.Protocol == ConnectUnary):
		err = d.decodeUnary(m, media, d.output)
	case media.protocol != None: // an error, or a 201, whose type is not that of the method's answer
		err = d.decodeUnary(m, media, d.namedType(m.Header))
	case d.call.Protocol == ConnectUnary:
		d.liftConnectError(m)
	}

	header := m.Header
	if hadBody {
		header = nil // only an answer with no body may have its status there
	}
	switch _, found := Status(header, m.Trailer); {
	case found || !isOK:
	case d.call.Protocol == ConnectUnary && media.codec != "":
		m.Trailer = withTrailers(m.Trailer, (*connectError)(nil).trailers())
	case d.call.Protocol.Framed():
		m.Trailer = withTrailers(m.Trailer, http.Header{grpcStatusKey: {strconv.Itoa(grpcstatus.Unknown)}, grpcMessageKey: {"the answer ended with no grpc-status"}})
	}
	m.Header, m.Trailer = unescapeGRPCMessage(m.Header), unescapeGRPCMessage(m.Trailer)
	m.Header, m.Trailer = d.decodeDetails(m.Header), d.decodeDetails(m.Trailer)
	return err
}

func (d *Decoder) requestIsStream() bool { return d.method != nil && d.method.IsStreamingClient() }

func (d *Decoder) answerIsStream(media mediaType) bool {
	return d.method == nil && media.protocol == ConnectStream || d.method != nil && d.method.IsStreamingServer()
}

// opaqueOnError marks m as opaque after any error but inflate.ErrTooLarge, which it returns.
func opaqueOnError(m *Message, err error) error {
	if errors.Is(err, inflate.ErrTooLarge) {
		return err
	}
	m.Opaque = err != nil
	return nil
}

// namedType returns the type that plain protobuf names in its Content-Type, or nil.
func (d *Decoder) namedType(header http.Header) protoreflect.MessageDescriptor {
	if mediaTypeOf(header).protocol != PlainProtobuf {
		return nil
	}
	_, parameters, _ := mime.ParseMediaType(header.Get("Content-Type"))
	name := cmp.Or(parameters["messagetype"], parameters["proto"], header.Get("X-Protobuf-Message"))
	if name == "" {
		return nil
	}
	files := d.schema(name)
	d.files = cmp.Or(d.files, files)
	return findProtoMessage(files, name)
}

// decodeUnary decodes a body that is one message with no frame.
func (d *Decoder) decodeUnary(m *Message, media mediaType, message protoreflect.MessageDescriptor) error {
	switch {
	case media.codec == "json" && message != nil:
		_ = d.decodeWhole(m, media.codec, message, m.Body) // on an error it stays text
	case media.codec == "proto" && (len(m.Body) > 0 || message != nil):
		return opaqueOnError(m, d.decodeWhole(m, media.codec, message, m.Body))
	}
	return nil
}

func (d *Decoder) newWriter(size int) *protoWriter {
	w := &protoWriter{files: d.files, hide: d.hide, maxOut: maxProtoGrowth * d.maxBody, meter: d.meter}
	w.grow(2 * size)
	return w
}

// decodeWhole replaces m's body with the JSON of data, unless that fails.
func (d *Decoder) decodeWhole(m *Message, codec string, message protoreflect.MessageDescriptor, data []byte) error {
	w := d.newWriter(len(data))
	w.writeIn(codec, message, data)
	return w.finish(m)
}

func (w *protoWriter) writeIn(codec string, message protoreflect.MessageDescriptor, data []byte) {
	switch codec {
	case "proto":
		w.writeProto(message, data)
	case "json":
		w.writeProtoJSON(message, data)
	default:
		w.fail(errNotProto)
	}
}

func (w *protoWriter) finish(m *Message) error {
	alloc.Free(w.meter, w.stack)
	alloc.Free(w.meter, w.leaf)
	if w.ok() {
		m.Body = w.out
	} else {
		alloc.Free(w.meter, w.out)
	}
	return w.err
}
