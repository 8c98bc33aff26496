package rpc

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"
	"pgregory.net/rapid"

	"github.com/darkfork/darkfork/internal/alloc"
	"github.com/darkfork/darkfork/internal/grpctest"
	"github.com/darkfork/darkfork/internal/seeded"
)

// hideAsHex stands in for a token, and shows what it was made from.
func hideAsHex(dst, value []byte) []byte { return hex.AppendEncode(append(dst, 'x'), value) }

// protoToJSON decodes a message of grpctest's schema, or by number if name is empty.
func protoToJSON(name string, data []byte, hide func(dst, value []byte) []byte) (string, error) {
	w := protoWriter{meter: alloc.Unmetered, files: grpctest.Files(), hide: hide, maxOut: 16 << 20}
	w.writeProto(findProtoMessage(w.files, grpctest.Package+"."+name), data)
	w.ok()
	return string(w.out), w.err
}

func lengthField(number protowire.Number, value string) string {
	return string(protowire.AppendString(protowire.AppendTag(nil, number, protowire.BytesType), value))
}

func nestedFields(number protowire.Number, depth int) (data string) {
	for range depth {
		data = lengthField(number, data)
	}
	return data
}

func TestProtobufLeavesTheMappingOnlyToCompareBetter(t *testing.T) {
	const empty = `"ownerName":"","balance":0,"cursor":""`
	for _, c := range []struct{ why, message, data, want string }{
		{"defaults are written", "Account", "", `{` + empty + `}`},
		{"a default on the wire is the same", "Account", "\x10\x00", `{` + empty + `}`},
		{"64 bits are a number, and bytes a token", "Account", "\x1a\x01A\x10\xff\xff\xff\xff\xff\xff\xff\xff\x7f", `"balance":9223372036854775807,"cursor":"x41"`},
		{"an unknown field goes by number, at any depth", "Account", lengthField(4, "\x48\x05"), `"parent":{` + empty + `,"9":"x0005"}}`},
		{"so does one whose type has changed", "Account", "\x12\x01A", `{` + empty + `,"2":"x0241"}`},
		{"text that is not UTF-8 is a token", "Account", "\x0a\x01\xff", `"ownerName":"xff"`},
		{"an enum with no name is no quantity", "Everything", "\x80\x01\x07", `"state":"#7"`},
		{"an Any of an unknown type is a token", "Everything", lengthField(31, lengthField(1, "x/y.Z")+lengthField(2, "A")), `"any":{"@type":"x/y.Z","value":"x41"}`},
		{"a time that is out of range keeps its fields", "Everything", lengthField(27, "\x10\xff\xff\xff\xff\x07"), `"at":{"seconds":0,"nanos":2147483647}`},
		{"and so does one with an unknown field", "Everything", lengthField(27, "\x18\x01"), `"at":{"seconds":0,"nanos":0,"3":"x0001"}`},
		{"by number, a message in a message has paths", "", lengthField(1, "\x10\x05\x10\x06"), `{"1":{"2":["x0005","x0006"]}}`},
		{"a word that happens to parse is not taken apart", "", lengthField(1, "hi"), `{"1":"x026869"}`},
		{"fields out of order say so", "", lengthField(1, "\x10\x05\x08\x06"), `{"1":{"1":"x0006","2":"x0005","fieldOrder":"x0201"}}`},
		{"past the depth limit, a guess is a token", "", nestedFields(1, 101), `{"1":"x020a00"}`},
	} {
		if got, err := protoToJSON(c.message, []byte(c.data), hideAsHex); err != nil || !strings.Contains(got, c.want) {
			t.Errorf("%s: got %s, %v; want %s in it", c.why, got, err, c.want)
		}
	}
}

func TestProtobufLimits(t *testing.T) {
	for why, c := range map[string]struct {
		message, data string
		want          error
	}{
		"a cut field":          {"Account", "\x0a\x05abc", errNotProto},
		"a cut packed list":    {"Everything", lengthField(18, "\x80"), errNotProto},
		"a stray end of group": {"", "\x0c", errNotProto},
		"the greatest depth":   {"Account", nestedFields(4, maxProtoDepth-1), nil},
		"one level more":       {"Account", nestedFields(4, maxProtoDepth), errProtoLimit},
		"too many fields":      {"Account", strings.Repeat("\x10\x01", maxProtoFields+1), errProtoLimit},
		"too much JSON":        {"Everything", strings.Repeat(lengthField(21, ""), 100_000), errProtoLimit},
	} {
		if _, err := protoToJSON(c.message, []byte(c.data), hideAsHex); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", why, err, c.want)
		}
	}
}

func drawProtoValue(t *rapid.T, field protoreflect.FieldDescriptor, depth int) protoreflect.Value {
	bits := rapid.Uint64().Draw(t, "bits")
	switch field.Kind() {
	case protoreflect.MessageKind:
		return protoreflect.ValueOf(drawProtoMessage(t, field.Message(), depth+1))
	case protoreflect.StringKind:
		return protoreflect.ValueOf(rapid.SampledFrom([]string{"", "a", "b\"é\n"}).Draw(t, "text"))
	case protoreflect.BytesKind:
		return protoreflect.ValueOf(rapid.SliceOfN(rapid.Byte(), 0, 4).Draw(t, "bytes"))
	case protoreflect.BoolKind:
		return protoreflect.ValueOf(bits%2 == 1)
	case protoreflect.EnumKind:
		return protoreflect.ValueOfEnum(protoreflect.EnumNumber(bits % 2))
	case protoreflect.FloatKind:
		return protoreflect.ValueOf(rapid.Float32().Draw(t, "float"))
	case protoreflect.DoubleKind:
		return protoreflect.ValueOf(rapid.OneOf(rapid.Float64(), rapid.SampledFrom([]float64{math.NaN(), math.Inf(1), math.Inf(-1)})).Draw(t, "double"))
	case protoreflect.Int32Kind, protoreflect.Sint32Kind, protoreflect.Sfixed32Kind:
		return protoreflect.ValueOf(rapid.Int32().Draw(t, "int"))
	case protoreflect.Uint32Kind, protoreflect.Fixed32Kind:
		return protoreflect.ValueOf(uint32(bits))
	case protoreflect.Uint64Kind, protoreflect.Fixed64Kind:
		return protoreflect.ValueOf(bits)
	}
	return protoreflect.ValueOf(rapid.Int64().Draw(t, "long"))
}

var wellKnownSamples = map[protoreflect.Name][]string{
	"Timestamp": {`"2026-12-25T10:00:00.120Z"`, `"1970-01-01T00:00:00Z"`}, "Duration": {`"-1.5s"`, `"0s"`}, "FieldMask": {`"a.fooBar,b"`},
	"Struct": {`{"a":[1,null,{"b":true}],"c":"d"}`, `{"a":{}}`},
	"Any":    {`{}`, `{"@type":"x/` + grpctest.Package + `.Account","balance":7}`, `{"@type":"x/google.protobuf.Duration","value":"1s"}`},
}

func drawProtoMessage(t *rapid.T, descriptor protoreflect.MessageDescriptor, depth int) *dynamicpb.Message {
	m := dynamicpb.NewMessage(descriptor)
	if samples := wellKnownSamples[descriptor.Name()]; samples != nil {
		if err := (protojson.UnmarshalOptions{Resolver: dynamicpb.NewTypes(grpctest.Files())}).Unmarshal([]byte(rapid.SampledFrom(samples).Draw(t, "sample")), m); err != nil {
			t.Fatal(err)
		}
		return m
	}
	for range rapid.IntRange(0, 40>>(3*depth)).Draw(t, "fields") {
		// rapid favours small numbers, which would leave out the last fields.
		field := descriptor.Fields().Get(int(rapid.Uint32().Draw(t, "field") * 2654435761 >> 8 % uint32(descriptor.Fields().Len())))
		switch {
		case field.IsMap():
			m.Mutable(field).Map().Set(drawProtoValue(t, field.MapKey(), depth).MapKey(), drawProtoValue(t, field.MapValue(), depth))
		case field.IsList():
			m.Mutable(field).List().Append(drawProtoValue(t, field, depth))
		default:
			m.Set(field, drawProtoValue(t, field, depth))
		}
	}
	return m
}

var quoted64 = regexp.MustCompile(`("(?:[ius]64|s?f64|balance|wrapped)":\s*)"(-?\d+)"|("packed":\s*)(\[[^\]]*\])`)

// parseMapping parses JSON, with 64-bit integers as strings whichever way they are written.
func parseMapping(t *rapid.T, text string) (value any) {
	text = quoted64.ReplaceAllStringFunc(text, func(member string) string {
		name, number, _ := strings.Cut(member, ":")
		return name + ":" + strings.ReplaceAll(number, `"`, "")
	})
	decoder := json.NewDecoder(strings.NewReader(strings.NewReplacer("e-0", "e-", "e+", "e").Replace(text)))
	decoder.UseNumber()
	if err := decoder.Decode(&value); err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	return value
}

// Two messages in a row are one, merged. That covers the last value, oneofs and repeated map keys.
func TestProtobufAgreesWithProtojson(t *testing.T) {
	everything := findProtoMessage(grpctest.Files(), grpctest.Package+".Everything")
	seeded.Check(t, func(rt *rapid.T) {
		var data []byte
		for range rapid.IntRange(1, 3).Draw(rt, "parts") {
			data, _ = proto.MarshalOptions{Deterministic: true}.MarshalAppend(data, drawProtoMessage(rt, everything, 0))
		}
		merged := dynamicpb.NewMessage(everything)
		if err := proto.Unmarshal(data, merged); err != nil {
			rt.Fatal(err)
		}
		want, err := protojson.MarshalOptions{EmitDefaultValues: true, Resolver: dynamicpb.NewTypes(grpctest.Files())}.Marshal(merged)
		if err != nil {
			rt.Skip("the merge has made a well-known type invalid")
		}
		got, _ := protoToJSON("Everything", data, base64.StdEncoding.AppendEncode)
		if diff := cmp.Diff(parseMapping(rt, string(want)), parseMapping(rt, got)); diff != "" {
			rt.Fatalf("(-protojson +ours):\n%s", diff)
		}

		binary, _ := protoToJSON("Everything", data, hideAsHex)
		terse, _ := protojson.MarshalOptions{UseProtoNames: true, Resolver: dynamicpb.NewTypes(grpctest.Files())}.Marshal(merged)
		w := protoWriter{meter: alloc.Unmetered, files: grpctest.Files(), hide: hideAsHex, maxOut: 1 << 20}
		w.writeProtoJSON(everything, terse)
		if diff := cmp.Diff(parseMapping(rt, binary), parseMapping(rt, string(w.out))); diff != "" {
			rt.Fatalf("(-from the wire +from JSON):\n%s", diff)
		}
	})
}

// Every value of up to five bytes from a few that make tags, lengths and padding.
func TestTwoValuesNeverComeOutEqualByNumber(t *testing.T) {
	seen := map[string]string{}
	for values := []string{""}; len(values[0]) <= 5; values = values[1:] {
		got, err := protoToJSON("", []byte(lengthField(1, values[0])), hideAsHex)
		if other, taken := seen[got]; taken || err != nil {
			t.Fatalf("%q and %q are both %s, %v", values[0], other, got, err)
		}
		seen[got] = values[0]
		for _, b := range []byte{0x00, 0x01, 0x02, 0x08, 0x0a, 0x10, 0x80, 0x88} {
			values = append(values, values[0]+string([]byte{b}))
		}
	}
}

func FuzzProtobuf(f *testing.F) {
	f.Add(grpctest.Wire("Everything", `{"byName":{"a":{}},"word":"b","free":{"a":[1]},"packed":[1],"at":"2026-12-25T10:00:00Z","any":{"@type":"x/google.protobuf.Duration","value":"1s"}}`))
	f.Add([]byte(`{"data":"AA==","children":[{"i64":"1"}],"any":{"@type":"x/google.protobuf.Int64Value","value":"1"}}`))
	everything := findProtoMessage(grpctest.Files(), grpctest.Package+".Everything")
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, message := range []protoreflect.MessageDescriptor{everything, nil} {
			for _, codec := range []string{"proto", "json"} {
				w := protoWriter{meter: alloc.Unmetered, files: grpctest.Files(), hide: hideAsHex, maxOut: 1 << 20}
				w.writeIn(codec, message, data)
				if w.ok() && !json.Valid(w.out) {
					t.Fatalf("%s gave %s", codec, w.out)
				}
			}
		}
	})
}

func BenchmarkProtobuf(b *testing.B) {
	account := lengthField(23, lengthField(1, "k")+lengthField(2, "\x10\x01"))
	text := lengthField(20, "a line of ordinary text, of some length") + "\x90\x01\xd2\x09"
	for _, c := range []struct{ name, message, unit string }{
		{"schema", "Everything", text},
		{"numbers", "", text},
		{"hostile/map", "Everything", account},
		{"hostile/empty-messages", "Everything", lengthField(21, "")},
		{"hostile/tiny-fields", "", "\x10\x81\x01\x08\x81\x81\x01\x18\x81\x81\x81\x01"},
	} {
		for _, size := range []int{400_000, 4 << 20} {
			data := bytes.Repeat([]byte(c.unit), size/len(c.unit))
			b.Run(fmt.Sprint(c.name, "/", size), func(b *testing.B) {
				b.SetBytes(int64(len(data)))
				b.ReportAllocs()
				d := NewDecoder(Call{}, Options{Hide: hideAsHex, MaxBody: 4 << 20})
				for b.Loop() {
					_ = d.decodeWhole(new(Message), "proto", findProtoMessage(grpctest.Files(), grpctest.Package+"."+c.message), data) // a hostile one ends at a limit
				}
			})
		}
	}
}
