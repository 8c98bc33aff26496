package rpc

import (
	"bytes"
	"cmp"
	"math"
	"slices"

	"github.com/tidwall/gjson"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/darkfork/darkfork/internal/alloc"
)

// writeProto writes one message in protobuf's JSON mapping, or by number if its type is nil. The
// same message always gives the same bytes. docs/grpc.md lists where this leaves the mapping.
func (w *protoWriter) writeProto(message protoreflect.MessageDescriptor, data []byte) {
	if len(data) > math.MaxInt32 {
		w.fail(errProtoLimit)
		return
	}
	w.data = data
	w.writeMessage(message, []wireField{{end: int32(len(data))}})
}

func (w *protoWriter) writeMessage(message protoreflect.MessageDescriptor, parts []wireField) {
	fields := w.enter(parts)
	defer w.leave(fields)
	if w.err != nil {
		return
	}
	known, unknown := splitKnown(message, fields)
	if len(unknown) == 0 && message != nil && w.writeWellKnown(message, known) {
		return
	}
	w.write("{")
	w.writeMembers(message, known)
	w.writeNumbered(unknown)
	w.write("}")
}

// splitKnown sorts the fields of a message in place, and splits them by whether its schema has them.
func splitKnown(message protoreflect.MessageDescriptor, fields []wireField) (known, unknown []wireField) {
	var latest []wireField // for each oneof, the field with which its last member began
	oneofs := map[protowire.Number]int{}
	for i := range fields {
		f := &fields[i]
		var field protoreflect.FieldDescriptor
		if message != nil {
			field = message.Fields().ByNumber(f.number)
		}
		f.unknown = field == nil || f.wireType != wireTypeOf(field.Kind()) && (f.wireType != protowire.BytesType || !isPackable(field))
		if f.unknown || field.ContainingOneof() == nil || field.ContainingOneof().IsSynthetic() {
			continue
		}
		index := field.ContainingOneof().Index()
		oneofs[f.number] = index
		latest = append(latest, make([]wireField, max(0, index+1-len(latest)))...)
		if latest[index].number != f.number {
			latest[index] = *f
		}
	}
	if len(oneofs) > 1 { // setting one member of a oneof clears the others
		fields = slices.DeleteFunc(fields, func(f wireField) bool {
			index, inOneof := oneofs[f.number]
			return inOneof && !f.unknown && f.start < latest[index].start
		})
	}
	slices.SortFunc(fields, compareWireFields)
	n := len(fields)
	for n > 0 && fields[n-1].unknown {
		n--
	}
	return fields[:n], fields[n:]
}

// writeMembers writes the known fields, and among them the defaults of those that have no
// presence: for these, absent and zero are one value.
func (w *protoWriter) writeMembers(message protoreflect.MessageDescriptor, known []wireField) {
	defaults := w.withoutPresence(message)
	for len(known)+len(defaults) > 0 && w.ok() {
		var field protoreflect.FieldDescriptor
		var run []wireField
		if len(defaults) > 0 && (len(known) == 0 || defaults[0].Number() <= known[0].number) {
			field, defaults = defaults[0], defaults[1:]
		} else {
			field = message.Fields().ByNumber(known[0].number)
		}
		if len(known) > 0 && known[0].number == field.Number() {
			run, known = cutRun(known)
		}
		w.writeName(field.JSONName())
		w.writeField(field, run)
	}
}

// withoutPresence returns the fields that always have a value, by number.
func (w *protoWriter) withoutPresence(message protoreflect.MessageDescriptor) []protoreflect.FieldDescriptor {
	found, cached := w.defaults[message]
	if cached || message == nil {
		return found
	}
	for i := range message.Fields().Len() {
		if field := message.Fields().Get(i); !field.HasPresence() {
			found = append(found, field)
		}
	}
	slices.SortFunc(found, func(a, b protoreflect.FieldDescriptor) int { return cmp.Compare(a.Number(), b.Number()) })
	if w.defaults == nil {
		w.defaults = map[protoreflect.MessageDescriptor][]protoreflect.FieldDescriptor{}
	}
	w.defaults[message] = found
	return found
}

func (w *protoWriter) writeName(name string) {
	w.separate()
	w.out = append(gjson.AppendJSONString(w.out, name), ':')
}

// writeField writes a field's value from its occurrences, or its default if there are none.
func (w *protoWriter) writeField(field protoreflect.FieldDescriptor, run []wireField) {
	switch {
	case field.IsMap():
		w.writeMap(field, run)
	case field.IsList():
		w.write("[")
		for i := 0; i < len(run) && w.ok(); i++ {
			w.writeElements(field, run[i:i+1])
		}
		w.write("]")
	default:
		w.writeSingular(field, run)
	}
}

func (w *protoWriter) writeSingular(field protoreflect.FieldDescriptor, run []wireField) {
	if field.Message() != nil {
		w.writeMessage(field.Message(), run)
	} else {
		w.writeScalar(field, w.lastValue(run))
	}
}

// lastValue returns the value of a scalar, which is that of its last occurrence, or nil.
func (w *protoWriter) lastValue(run []wireField) []byte {
	if len(run) == 0 {
		return nil
	}
	return w.bytesOf(run[len(run)-1])
}

// writeElements writes what one occurrence adds to a list: one element, or many that are packed.
func (w *protoWriter) writeElements(field protoreflect.FieldDescriptor, one []wireField) {
	if !isPackable(field) {
		w.separate()
		w.writeSingular(field, one)
		return
	}
	wireType := wireTypeOf(field.Kind())
	for packed := w.bytesOf(one[0]); len(packed) > 0 && w.ok(); {
		size := protowire.ConsumeFieldValue(field.Number(), wireType, packed)
		if size < 0 {
			w.fail(errNotProto)
			return
		}
		w.separate()
		w.writeScalar(field, packed[:size])
		packed = packed[size:]
	}
}

// writeMap sorts a map by the JSON of its keys. Of two entries with one key, the last counts.
func (w *protoWriter) writeMap(field protoreflect.FieldDescriptor, run []wireField) {
	type entry struct{ start, end, index int32 } // its key is keys[start:end]
	entries := alloc.Resize(w.meter, []entry(nil), len(run))
	defer alloc.Free(w.meter, entries)
	mark := len(w.out)
	for i := 0; i < len(run) && w.ok(); i++ {
		start := len(w.out)
		w.writeEntryField(field.MapKey(), run[i:i+1])
		entries = append(entries, entry{int32(start - mark), int32(len(w.out) - mark), int32(i)})
	}
	keys := append(alloc.Resize(w.meter, []byte(nil), len(w.out)-mark), w.out[mark:]...)
	defer alloc.Free(w.meter, keys)
	w.out = w.out[:mark]
	keyOf := func(e entry) []byte { return keys[e.start:e.end] }
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Or(bytes.Compare(keyOf(a), keyOf(b)), int(a.index-b.index)) })

	w.write("{")
	for i := 0; i < len(entries) && w.ok(); i++ {
		key, index := keyOf(entries[i]), entries[i].index
		if i+1 < len(entries) && bytes.Equal(key, keyOf(entries[i+1])) {
			continue
		}
		w.separate()
		w.grow(len(key) + len(`"":`))
		if key[0] == '"' {
			w.out = append(append(w.out, key...), ':')
		} else {
			w.out = append(append(append(w.out, '"'), key...), `":`...)
		}
		w.writeEntryField(field.MapValue(), run[index:index+1])
	}
	w.write("}")
}

// writeEntryField writes the key or the value of a map's entry.
func (w *protoWriter) writeEntryField(field protoreflect.FieldDescriptor, entry []wireField) {
	fields := w.enter(entry)
	defer w.leave(fields)
	known, unknown := splitKnown(field.ContainingMessage(), fields)
	if len(unknown) > 0 { // the JSON has no place for them
		w.fail(errNotProto)
	}
	w.writeSingular(field, runOf(known, field.Number()))
}

// runOf returns the occurrences of one number among sorted fields.
func runOf(fields []wireField, number protowire.Number) []wireField {
	first := slices.IndexFunc(fields, func(f wireField) bool { return f.number == number })
	if first < 0 {
		return nil
	}
	run, _ := cutRun(fields[first:])
	return run
}
