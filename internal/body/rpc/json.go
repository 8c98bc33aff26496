package rpc

import (
	"encoding/base64"
	"encoding/json"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// writeProtoJSON writes a message that came in the JSON mapping as writeProto would have: with
// tokens for bytes, numbers for 64-bit integers, and defaults. Its type may be nil.
func (w *protoWriter) writeProtoJSON(message protoreflect.MessageDescriptor, data []byte) {
	if !utf8.Valid(data) || !json.Valid(data) {
		w.fail(errNotProto)
		return
	}
	w.meter.Add(len(data)) // gjson's copy
	defer w.meter.Add(-len(data))
	if message == nil {
		w.rewriteUntyped(gjson.ParseBytes(data))
	} else {
		w.rewriteMessage(message, gjson.ParseBytes(data))
	}
}

// rewriteUntyped writes a value that no schema describes. Any string in it may be bytes, whose
// base64 the redactor cannot read, so each is a token.
func (w *protoWriter) rewriteUntyped(value gjson.Result) {
	switch {
	case value.IsObject():
		w.rewriteEach("{", value, "}", func(name, member gjson.Result) {
			w.writeName(name.Str)
			w.rewriteUntyped(member)
		})
	case value.IsArray():
		w.rewriteEach("[", value, "]", func(_, element gjson.Result) {
			w.separate()
			w.rewriteUntyped(element)
		})
	case value.Type == gjson.String && w.hide != nil:
		w.writeHidden([]byte(value.Str))
	default:
		w.write(value.Raw)
	}
}

func (w *protoWriter) rewriteMessage(message protoreflect.MessageDescriptor, value gjson.Result) {
	switch form := wellKnownFormOf(message); {
	case form == asFirstField && message.Fields().Get(0).Message() == nil:
		w.rewriteValue(message.Fields().Get(0), value)
	case form == asAny && value.IsObject():
		w.rewriteAny(value)
	case form == notWellKnown && value.IsObject():
		w.rewriteObject(message, value)
	case form == notWellKnown || form == asAny:
		w.rewriteUntyped(value)
	default:
		w.write(value.Raw)
	}
}

func (w *protoWriter) rewriteAny(value gjson.Result) {
	typeURL := value.Get(`\@type`)
	message := findProtoMessage(w.files, typeURL.Str)
	if message != nil && wellKnownFormOf(message) == notWellKnown {
		w.rewriteObject(message, value)
		return
	}
	w.rewriteEach("{", value, "}", func(name, member gjson.Result) {
		w.writeName(name.Str)
		switch {
		case name.Str == "@type":
			w.write(member.Raw)
		case message != nil:
			w.rewriteMessage(message, member)
		default:
			w.writeHidden([]byte(member.Raw))
		}
	})
}

func (w *protoWriter) rewriteObject(message protoreflect.MessageDescriptor, object gjson.Result) {
	present := map[protoreflect.FieldNumber]bool{}
	w.rewriteEach("{", object, "", func(name, member gjson.Result) {
		field := message.Fields().ByJSONName(name.Str)
		if field == nil {
			field = message.Fields().ByTextName(name.Str)
		}
		if field == nil {
			w.writeName(name.Str)
			if name.Str == "@type" { // of the Any that holds it
				w.write(member.Raw)
			} else {
				w.rewriteUntyped(member)
			}
			return
		}
		present[field.Number()] = true
		w.writeName(field.JSONName())
		w.rewriteField(field, member)
	})
	for _, field := range w.withoutPresence(message) {
		if !present[field.Number()] {
			w.writeName(field.JSONName())
			w.writeField(field, nil)
		}
	}
	w.write("}")
}

func (w *protoWriter) rewriteField(field protoreflect.FieldDescriptor, value gjson.Result) {
	switch {
	case field.IsMap() && value.IsObject():
		w.rewriteEach("{", value, "}", func(key, member gjson.Result) {
			w.writeName(key.Str)
			w.rewriteValue(field.MapValue(), member)
		})
	case field.IsList() && value.IsArray():
		w.rewriteEach("[", value, "]", func(_, element gjson.Result) {
			w.separate()
			w.rewriteValue(field, element)
		})
	default:
		w.rewriteValue(field, value)
	}
}

var quotedInteger = regexp.MustCompile(`^-?(?:0|[1-9]\d{0,19})$`)

func (w *protoWriter) rewriteValue(field protoreflect.FieldDescriptor, value gjson.Result) {
	switch kind := field.Kind(); {
	case field.Message() != nil:
		w.rewriteMessage(field.Message(), value)
	case value.Type == gjson.JSON:
		w.rewriteUntyped(value)
	case value.Type != gjson.String || kind == protoreflect.StringKind || kind == protoreflect.EnumKind:
		w.write(value.Raw)
	case kind == protoreflect.BytesKind:
		plain, err := decodeAnyBase64(value.Str)
		if err != nil {
			plain = []byte(value.Raw)
		}
		w.writeHidden(plain)
	case quotedInteger.MatchString(value.Str):
		w.write(value.Str)
	default:
		w.write(value.Raw)
	}
}

// rewriteEach calls each for the members or the elements of a value, within the limits.
func (w *protoWriter) rewriteEach(opening string, value gjson.Result, closing string, each func(name, member gjson.Result)) {
	w.depth++
	w.read += len(value.Raw) / rescannedPerField
	w.write(opening)
	for name, member := range value.ForEach {
		w.read++
		if !w.ok() {
			break
		}
		each(name, member)
	}
	w.write(closing)
	w.depth--
}

var toURLAlphabet = strings.NewReplacer("+", "-", "/", "_")

// decodeAnyBase64 takes either alphabet, with or without padding, as the JSON mapping does.
func decodeAnyBase64(text string) ([]byte, error) {
	return base64.RawURLEncoding.DecodeString(toURLAlphabet.Replace(strings.TrimRight(text, "=")))
}
