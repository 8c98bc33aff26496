package rpc

import (
	"math"
	"strconv"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/darkfork/darkfork/internal/jsonscan"
)

func wireTypeOf(kind protoreflect.Kind) protowire.Type {
	switch kind {
	case protoreflect.StringKind, protoreflect.BytesKind, protoreflect.MessageKind:
		return protowire.BytesType
	case protoreflect.GroupKind:
		return protowire.StartGroupType
	case protoreflect.Fixed32Kind, protoreflect.Sfixed32Kind, protoreflect.FloatKind:
		return protowire.Fixed32Type
	case protoreflect.Fixed64Kind, protoreflect.Sfixed64Kind, protoreflect.DoubleKind:
		return protowire.Fixed64Type
	}
	return protowire.VarintType
}

func isPackable(field protoreflect.FieldDescriptor) bool {
	wireType := wireTypeOf(field.Kind())
	return field.IsList() && wireType != protowire.BytesType && wireType != protowire.StartGroupType
}

// wireBits returns the bits of a number on the wire, or zero if value is empty.
func wireBits(wireType protowire.Type, value []byte) (bits uint64) {
	switch wireType {
	case protowire.Fixed32Type:
		low, _ := protowire.ConsumeFixed32(value)
		bits = uint64(low)
	case protowire.Fixed64Type:
		bits, _ = protowire.ConsumeFixed64(value)
	case protowire.VarintType:
		bits, _ = protowire.ConsumeVarint(value)
	}
	return bits
}

// writeScalar writes a value that is not a message. An empty one is the default. The mapping has
// 64-bit integers as strings; here they are numbers, so that an amount gets the threshold.
func (w *protoWriter) writeScalar(field protoreflect.FieldDescriptor, value []byte) {
	kind := field.Kind()
	switch bits := wireBits(wireTypeOf(kind), value); kind {
	case protoreflect.StringKind:
		w.writeText(value)
	case protoreflect.BytesKind:
		w.writeHidden(value)
	case protoreflect.BoolKind:
		w.out = strconv.AppendBool(w.out, bits != 0)
	case protoreflect.EnumKind:
		w.writeEnum(field.Enum(), protoreflect.EnumNumber(bits))
	case protoreflect.FloatKind:
		w.writeFloat(float64(math.Float32frombits(uint32(bits))), 32)
	case protoreflect.DoubleKind:
		w.writeFloat(math.Float64frombits(bits), 64)
	case protoreflect.Int32Kind, protoreflect.Sfixed32Kind:
		w.out = strconv.AppendInt(w.out, int64(int32(bits)), 10)
	case protoreflect.Int64Kind, protoreflect.Sfixed64Kind:
		w.out = strconv.AppendInt(w.out, int64(bits), 10)
	case protoreflect.Sint32Kind:
		w.out = strconv.AppendInt(w.out, protowire.DecodeZigZag(bits&math.MaxUint32), 10)
	case protoreflect.Sint64Kind:
		w.out = strconv.AppendInt(w.out, protowire.DecodeZigZag(bits), 10)
	case protoreflect.Uint32Kind:
		w.out = strconv.AppendUint(w.out, bits&math.MaxUint32, 10)
	default:
		w.out = strconv.AppendUint(w.out, bits, 10)
	}
}

func (w *protoWriter) writeText(value []byte) {
	if !utf8.Valid(value) {
		w.writeHidden(value)
		return
	}
	size := jsonscan.EscapedLen(value) + len(`""`)
	if len(w.out)+size > w.maxOut {
		w.fail(errProtoLimit)
		return
	}
	w.grow(size)
	w.out = append(jsonscan.AppendEscaped(append(w.out, '"'), value), '"')
}

// writeEnum writes a value that has no name as "#7". As a number it would get the threshold.
func (w *protoWriter) writeEnum(enum protoreflect.EnumDescriptor, number protoreflect.EnumNumber) {
	switch value := enum.Values().ByNumber(number); {
	case value == nil:
		w.write(`"#` + strconv.Itoa(int(number)) + `"`)
	case enum.FullName() == "google.protobuf.NullValue":
		w.write("null")
	default:
		w.out = append(append(append(w.out, '"'), value.Name()...), '"')
	}
}

func (w *protoWriter) writeFloat(f float64, bitSize int) {
	switch size := math.Abs(f); {
	case math.IsNaN(f):
		w.write(`"NaN"`)
	case math.IsInf(f, 1):
		w.write(`"Infinity"`)
	case math.IsInf(f, -1):
		w.write(`"-Infinity"`)
	case size >= 1e21 || size < 1e-6 && size != 0:
		w.out = strconv.AppendFloat(w.out, f, 'e', -1, bitSize)
	default:
		w.out = strconv.AppendFloat(w.out, f, 'f', -1, bitSize)
	}
}

// appendScalar appends the wire's bytes for the JSON text of a value, without a tag. It returns nil
// if a field of that kind cannot hold the value.
func appendScalar(dst []byte, kind protoreflect.Kind, text string) []byte {
	switch kind {
	case protoreflect.StringKind:
		if !utf8.ValidString(text) {
			return nil
		}
		return protowire.AppendString(dst, text)
	case protoreflect.BytesKind:
		value, err := decodeAnyBase64(text)
		if err != nil {
			return nil
		}
		return protowire.AppendBytes(dst, value)
	}
	switch bits, ok := parseBits(kind, text); {
	case !ok:
		return nil
	case wireTypeOf(kind) == protowire.Fixed32Type:
		return protowire.AppendFixed32(dst, uint32(bits))
	case wireTypeOf(kind) == protowire.Fixed64Type:
		return protowire.AppendFixed64(dst, bits)
	default:
		return protowire.AppendVarint(dst, bits)
	}
}

// parseBits returns the bits on the wire of a JSON number.
func parseBits(kind protoreflect.Kind, text string) (bits uint64, ok bool) {
	if end, ok := jsonscan.Number(text, 0); !ok || end < len(text) {
		return 0, false
	}
	switch kind {
	case protoreflect.FloatKind:
		f, err := strconv.ParseFloat(text, 32)
		return uint64(math.Float32bits(float32(f))), err == nil
	case protoreflect.DoubleKind:
		f, err := strconv.ParseFloat(text, 64)
		return math.Float64bits(f), err == nil
	case protoreflect.Uint32Kind, protoreflect.Fixed32Kind:
		n, err := strconv.ParseUint(text, 10, 32)
		return n, err == nil
	case protoreflect.Uint64Kind, protoreflect.Fixed64Kind:
		n, err := strconv.ParseUint(text, 10, 64)
		return n, err == nil
	}
	n, err := strconv.ParseInt(text, 10, 64)
	fits32 := err == nil && n == int64(int32(n))
	switch kind {
	case protoreflect.Int32Kind, protoreflect.Sfixed32Kind:
		return uint64(n), fits32
	case protoreflect.Int64Kind, protoreflect.Sfixed64Kind:
		return uint64(n), err == nil
	case protoreflect.Sint32Kind:
		return protowire.EncodeZigZag(n), fits32
	case protoreflect.Sint64Kind:
		return protowire.EncodeZigZag(n), err == nil
	}
	return 0, false
}
