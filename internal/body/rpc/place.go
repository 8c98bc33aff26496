package rpc

import (
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
)

// A Place is what the schema says of one value of a message in the JSON codec. The zero Place is
// that of a value of which it says nothing.
type Place struct {
	files *protoregistry.Files

	// At most one of these is set.
	message    protoreflect.MessageDescriptor
	collection protoreflect.FieldDescriptor   // a list or a map
	scalar     protoreflect.FieldDescriptor   // or one of its elements
	boxed      protoreflect.MessageDescriptor // the well-known type in the member "value" of an Any
}

func (p Place) ofMessage(message protoreflect.MessageDescriptor) Place {
	switch {
	case message == nil || wellKnownFormOf(message) == asOneofMember: // a Value is any JSON
		return Place{}
	case wellKnownFormOf(message) == asFirstField:
		return p.ofField(message.Fields().Get(0))
	}
	return Place{files: p.files, message: message}
}

func (p Place) ofField(field protoreflect.FieldDescriptor) Place {
	if field.IsList() || field.IsMap() {
		return Place{files: p.files, collection: field}
	}
	return p.ofValue(field)
}

func (p Place) ofValue(field protoreflect.FieldDescriptor) Place {
	if field.Message() != nil {
		return p.ofMessage(field.Message())
	}
	return Place{scalar: field}
}

// Child returns the place of the member that is written as key, or of an element, and the name that
// a Decoder gives it.
func (p Place) Child(key string) (child Place, name string) {
	switch {
	case p.boxed != nil:
		return p.ofMessage(p.boxed), key
	case p.collection != nil && p.collection.IsMap():
		return p.ofValue(p.collection.MapValue()), key
	case p.collection != nil:
		return p.ofValue(p.collection), key
	case p.message == nil || p.IsAny():
		return Place{}, key
	}
	field := p.message.Fields().ByJSONName(key)
	if field == nil {
		field = p.message.Fields().ByTextName(key)
	}
	if field == nil {
		return Place{}, key
	}
	return p.ofField(field), field.JSONName()
}

// IsAny reports whether p is that of an Any whose type is still to come.
func (p Place) IsAny() bool { return p.message != nil && wellKnownFormOf(p.message) == asAny }

// WithType returns the place of an Any, once its type is known.
func (p Place) WithType(typeURL string) Place {
	message := findProtoMessage(p.files, typeURL)
	if message != nil && wellKnownFormOf(message) != notWellKnown {
		return Place{files: p.files, boxed: message}
	}
	return p.ofMessage(message)
}

// TakesKey reports whether a member of p may be renamed to key.
func (p Place) TakesKey(key string) bool {
	if p.collection != nil && p.collection.IsMap() {
		return appendScalar(nil, p.collection.MapKey().Kind(), key) != nil
	}
	return !p.IsTyped()
}

// IsTyped reports whether the schema says anything of p.
func (p Place) IsTyped() bool { return p != Place{} }

// IsLeaf reports whether p holds a value that an Editor is shown, and whether that is a number.
func (p Place) IsLeaf() (isLeaf, isNumber bool) {
	if p.scalar == nil {
		return false, false
	}
	kind := p.scalar.Kind()
	return kind != protoreflect.BoolKind && kind != protoreflect.EnumKind, wireTypeOf(kind) != protowire.BytesType
}

// Takes reports whether a leaf can hold the value that text spells.
func (p Place) Takes(text string) bool { return appendScalar(nil, p.scalar.Kind(), text) != nil }
