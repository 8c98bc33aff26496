package rpc

import (
	"strings"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/fieldmaskpb"
	"google.golang.org/protobuf/types/known/timestamppb"
)

// A wellKnownForm is the special JSON that the mapping gives a type of google.protobuf.
type wellKnownForm int

const (
	notWellKnown  wellKnownForm = iota
	asFirstField                // the wrappers, Struct and ListValue
	asOneofMember               // Value
	asString                    // Timestamp, Duration and FieldMask
	asAny
)

func wellKnownFormOf(message protoreflect.MessageDescriptor) wellKnownForm {
	name, found := strings.CutPrefix(string(message.FullName()), "google.protobuf.")
	if !found || message.Fields().Len() == 0 { // a type that the schema names but lacks has no fields
		return notWellKnown
	}
	switch name {
	case "DoubleValue", "FloatValue", "Int64Value", "UInt64Value", "Int32Value", "UInt32Value", "BoolValue", "StringValue", "BytesValue", "Struct", "ListValue":
		return asFirstField
	case "Value":
		return asOneofMember
	case "Timestamp", "Duration", "FieldMask":
		return asString
	case "Any":
		return asAny
	}
	return notWellKnown
}

// writeWellKnown writes a message in its special form. It returns false if there is none, or if
// the form cannot hold the value, as with a time in the year 20000.
func (w *protoWriter) writeWellKnown(message protoreflect.MessageDescriptor, fields []wireField) bool {
	switch wellKnownFormOf(message) {
	case asFirstField:
		field := message.Fields().Get(0)
		w.writeField(field, runOf(fields, field.Number()))
	case asOneofMember:
		if len(fields) == 0 {
			return false
		}
		w.writeField(message.Fields().ByNumber(fields[0].number), runOf(fields, fields[0].number))
	case asString:
		text, err := protojson.Marshal(w.stringMessage(message.Name(), fields))
		w.out = append(w.out, text...)
		return err == nil
	case asAny:
		w.writeAny(w.lastValue(runOf(fields, 1)), runOf(fields, 2))
	default:
		return false
	}
	return true
}

func (w *protoWriter) stringMessage(name protoreflect.Name, fields []wireField) proto.Message {
	if name == "FieldMask" {
		mask := new(fieldmaskpb.FieldMask)
		for _, path := range fields {
			mask.Paths = append(mask.Paths, string(w.bytesOf(path)))
		}
		return mask
	}
	seconds := int64(wireBits(protowire.VarintType, w.lastValue(runOf(fields, 1))))
	nanos := int32(wireBits(protowire.VarintType, w.lastValue(runOf(fields, 2))))
	if name == "Duration" {
		return &durationpb.Duration{Seconds: seconds, Nanos: nanos}
	}
	return &timestamppb.Timestamp{Seconds: seconds, Nanos: nanos}
}

func (w *protoWriter) writeAny(typeURL []byte, value []wireField) {
	value = value[max(0, len(value)-1):] // it is bytes, so its occurrences are not merged
	if len(typeURL)+len(w.lastValue(value)) == 0 {
		w.write("{}")
		return
	}
	w.write(`{"@type":`)
	w.writeText(typeURL)
	switch message := findProtoMessage(w.files, string(typeURL)); {
	case message == nil:
		w.writeName("value")
		w.writeHidden(w.lastValue(value))
	case wellKnownFormOf(message) != notWellKnown:
		w.writeName("value")
		w.writeMessage(message, value)
	default:
		fields := w.enter(value)
		known, unknown := splitKnown(message, fields)
		w.writeMembers(message, known)
		w.writeNumbered(unknown)
		w.leave(fields)
	}
	w.write("}")
}

// findProtoMessage returns the type that a full name or a type URL names, or nil.
func findProtoMessage(files *protoregistry.Files, name string) protoreflect.MessageDescriptor {
	found, _ := files.FindDescriptorByName(protoreflect.FullName(name[strings.LastIndexByte(name, '/')+1:]))
	message, _ := found.(protoreflect.MessageDescriptor)
	return message
}
