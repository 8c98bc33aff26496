package rpc

import (
	"cmp"
	"encoding/base64"
	"errors"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	"github.com/darkfork/darkfork/internal/alloc"
)

// The limits on one protobuf body. Past any of them it is stored as a digest.
const (
	maxProtoDepth    = 100     // of nested messages, as in protobuf's own parsers
	maxProtoFields   = 1 << 20 // on the wire; a packed list counts once
	maxProtoMessages = 1 << 18 // in a stream

	// maxProtoGrowth is how many times max_body a body's JSON may be. Names and defaults
	// are not on the wire, so two bytes there can be a kilobyte of JSON.
	maxProtoGrowth = 4

	// A group or a JSON object has no length, so each level of nesting scans it again. This
	// many bytes of that count as one field.
	rescannedPerField = 64
)

var (
	errNotProto   = errors.New("not a protobuf message")
	errProtoLimit = errors.New("the message is over a limit")
)

// A protoWriter writes the messages of one body as JSON. It reads the wire beside the schema, since
// a parsed message can take a hundred times its size in memory.
type protoWriter struct {
	files  *protoregistry.Files           // resolves an Any; may be nil
	hide   func(dst, value []byte) []byte // see Options.Hide
	maxOut int
	meter  alloc.Meter

	out []byte
	err error // the first one; after it nothing more is read

	data        []byte      // the message in hand, into which each wireField points
	stack       []wireField // the fields of the messages that are being written, outermost first
	depth, read int         // read counts against maxProtoFields
	leaf        []byte      // a reused buffer
	defaults    map[protoreflect.MessageDescriptor][]protoreflect.FieldDescriptor
}

// A wireField is one field on the wire. Its value is data[start:end], without tag or length.
type wireField struct {
	number     protowire.Number
	start, end int32
	wireType   protowire.Type
	unknown    bool // the schema has no such field, or has it with another wire type
}

func (w *protoWriter) bytesOf(f wireField) []byte { return w.data[f.start:f.end] }

func (w *protoWriter) fail(err error) { w.err = cmp.Or(w.err, err) }

// ok reports whether to go on. It also makes room for the short values that are written unchecked.
func (w *protoWriter) ok() bool {
	if len(w.out) > w.maxOut || w.read > maxProtoFields || w.depth > maxProtoDepth {
		w.fail(errProtoLimit)
	}
	w.grow(1024)
	return w.err == nil
}

// fieldAt parses the field at data[at:end]. next is where the one after it starts, or negative
// if there is no valid field. minimal says that its tag and its length are not padded.
func (w *protoWriter) fieldAt(at, end int32) (f wireField, next int32, minimal bool) {
	rest := w.data[at:end]
	number, wireType, tagSize := protowire.ConsumeTag(rest)
	if tagSize < 0 || !number.IsValid() {
		return f, -1, false
	}
	var value []byte
	var size, prefix int
	switch rest = rest[tagSize:]; wireType {
	case protowire.BytesType:
		value, size = protowire.ConsumeBytes(rest)
		prefix = size - len(value)
		minimal = size == protowire.SizeBytes(len(value))
	case protowire.StartGroupType:
		value, size = protowire.ConsumeGroup(number, rest)
		w.read += len(rest[:max(size, 0)]) / rescannedPerField
	default:
		size = protowire.ConsumeFieldValue(number, wireType, rest)
		value, minimal = rest[:max(size, 0)], true
	}
	if size < 0 {
		return f, -1, false
	}
	start := at + int32(tagSize+prefix)
	f = wireField{number: number, wireType: wireType, start: start, end: start + int32(len(value))}
	return f, at + int32(tagSize+size), minimal && tagSize == protowire.SizeTag(number)
}

// countFields returns how many fields parts hold, or -1 if one of them is not a message.
func (w *protoWriter) countFields(parts []wireField) (count int, minimal bool) {
	minimal = true
	for _, part := range parts {
		for at := part.start; at < part.end; count++ {
			_, next, isMinimal := w.fieldAt(at, part.end)
			if next < 0 {
				return -1, false
			}
			at, minimal = next, minimal && isMinimal
		}
	}
	return count, minimal
}

// enter returns the fields of a message, in the order of the wire, until leave is given them. A
// message that occurs more than once has several parts, which protobuf merges.
func (w *protoWriter) enter(parts []wireField) []wireField {
	count, _ := w.countFields(parts)
	if count < 0 {
		w.fail(errNotProto)
	}
	w.depth++
	w.read += count
	if !w.ok() {
		return nil
	}
	first := len(w.stack)
	w.stack = alloc.Grow(w.meter, w.stack, count)
	for _, part := range parts {
		for at := part.start; at < part.end; {
			f, next, _ := w.fieldAt(at, part.end)
			w.stack, at = append(w.stack, f), next
		}
	}
	return w.stack[first:]
}

func (w *protoWriter) leave(fields []wireField) {
	w.depth--
	w.stack = w.stack[:len(w.stack)-len(fields)]
}

// compareWireFields orders by number, with unknown fields last, and else as on the wire.
func compareWireFields(a, b wireField) int {
	switch {
	case a.unknown == b.unknown:
		return cmp.Or(int(a.number-b.number), int(a.start-b.start))
	case a.unknown:
		return 1
	}
	return -1
}

// cutRun splits sorted fields after the occurrences of the first one.
func cutRun(fields []wireField) (run, rest []wireField) {
	n := 1
	for n < len(fields) && fields[n].number == fields[0].number && fields[n].unknown == fields[0].unknown {
		n++
	}
	return fields[:n], fields[n:]
}

// separate writes a comma, unless the object or the array is still empty.
func (w *protoWriter) separate() {
	if last := w.out[len(w.out)-1]; last != '{' && last != '[' {
		w.out = append(w.out, ',')
	}
}

func (w *protoWriter) grow(n int) { w.out = alloc.Grow(w.meter, w.out, n) }

func (w *protoWriter) write(text string) {
	w.grow(len(text))
	w.out = append(w.out, text...)
}

// writeHidden writes the token of a value that the redactor could not read.
func (w *protoWriter) writeHidden(value []byte) {
	w.write(`"`)
	if w.hide == nil {
		w.out = base64.StdEncoding.AppendEncode(w.out, value)
	} else if len(value) > 0 {
		w.out = w.hide(w.out, value)
	}
	w.write(`"`)
}
