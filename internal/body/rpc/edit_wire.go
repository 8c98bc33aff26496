package rpc

import (
	"encoding/base64"
	"math"
	"strconv"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// maxBytesLeaf bounds the bytes that are shown as base64. That is room for a cursor or a token, and
// spares the encoding of files.
const maxBytesLeaf = 4096

// A messageEditor shows an Editor the messages of one body. It walks them as its protoWriter would
// write them, within the same limits.
type messageEditor struct {
	*protoWriter
	editor Editor // nil in the walk that only checks a message
	codec  string
	root   protoreflect.MessageDescriptor // nil if it is not known

	patches []patch
	texts   []byte // holds the latest texts that are not on the wire, and is never overwritten
}

func (m *messageEditor) canRead(data []byte) bool {
	if m.codec != "proto" {
		return m.codec == "json" && m.editor.IsJSON(data)
	}
	if len(data) > math.MaxInt32 {
		return false
	}
	editor := m.editor
	m.editor = nil
	m.edit(data)
	m.editor = editor
	return m.ok()
}

// edit returns a message with its replacements, or nil if there are none.
func (m *messageEditor) edit(data []byte) []byte {
	if m.codec == "json" {
		return m.editor.EditJSON(data, Place{files: m.files}.ofMessage(m.root))
	}
	m.data, m.patches = data, m.patches[:0]
	m.editMessage(m.root, []wireField{{end: int32(len(data))}})
	return applyPatches(data, m.patches)
}

func (m *messageEditor) open(name string, index int) (key string, ok bool) {
	if m.editor == nil {
		return "", false
	}
	return m.editor.Open(name, index)
}

func (m *messageEditor) close() {
	if m.editor != nil {
		m.editor.Close()
	}
}

func (m *messageEditor) editMessage(message protoreflect.MessageDescriptor, parts []wireField) {
	defer m.resize(parts, len(m.patches))
	fields := m.enter(parts)
	defer m.leave(fields)
	known, unknown := splitKnown(message, fields)
	form := notWellKnown
	if message != nil && len(unknown) == 0 {
		form = wellKnownFormOf(message)
	}
	switch form {
	case asString:
	case asAny:
		m.editAny(m.lastValue(runOf(known, 1)), runOf(known, 2))
	default:
		for len(known) > 0 && m.ok() {
			var run []wireField
			run, known = cutRun(known)
			field := message.Fields().ByNumber(run[0].number)
			if form != notWellKnown { // the message stands for its field
				m.editField(field, run)
				continue
			}
			m.open(field.JSONName(), -1)
			m.editField(field, run)
			m.close()
		}
		m.editNumbered(unknown)
	}
}

func (m *messageEditor) editAny(typeURL []byte, value []wireField) {
	value = value[max(0, len(value)-1):]
	switch message := findProtoMessage(m.files, string(typeURL)); {
	case message == nil:
	case wellKnownFormOf(message) != notWellKnown:
		m.open("value", -1)
		m.editMessage(message, value)
		m.close()
	default:
		m.editMessage(message, value)
	}
}

func (m *messageEditor) editField(field protoreflect.FieldDescriptor, run []wireField) {
	if !field.IsMap() && !field.IsList() {
		m.editSingular(field, run)
		return
	}
	for i, index := 0, 0; i < len(run) && m.ok(); i++ {
		switch one := run[i : i+1]; {
		case field.IsMap():
			m.editEntry(field, one)
		case isPackable(field):
			index = m.editPacked(field, one, index)
		default:
			m.open("", i)
			m.editSingular(field, one)
			m.close()
		}
	}
}

// editPacked shows the elements of one occurrence from index on, and returns the next index.
func (m *messageEditor) editPacked(field protoreflect.FieldDescriptor, one []wireField, index int) int {
	defer m.resize(one, len(m.patches))
	element := wireField{wireType: wireTypeOf(field.Kind()), end: one[0].start}
	for ; element.end < one[0].end; index++ {
		size := protowire.ConsumeFieldValue(one[0].number, element.wireType, m.data[element.end:one[0].end])
		if size < 0 {
			m.fail(errNotProto)
			break
		}
		element.start, element.end = element.end, element.end+int32(size)
		m.open("", index)
		m.editScalar(field, element)
		m.close()
	}
	return index
}

func (m *messageEditor) editEntry(field protoreflect.FieldDescriptor, entry []wireField) {
	defer m.resize(entry, len(m.patches))
	fields := m.enter(entry)
	defer m.leave(fields)
	known, unknown := splitKnown(field.Message(), fields)
	if len(unknown) > 0 {
		m.fail(errNotProto)
	}
	key := runOf(known, 1)
	var name string
	if m.editor != nil {
		name = string(m.textOf(field.MapKey(), m.lastValue(key)))
	}
	if renamed, ok := m.open(name, -1); ok && renamed != name && len(key) > 0 {
		m.replace(key[len(key)-1], field.MapKey().Kind(), renamed)
	}
	m.editSingular(field.MapValue(), runOf(known, 2))
	m.close()
}

func (m *messageEditor) editSingular(field protoreflect.FieldDescriptor, run []wireField) {
	if field.Message() != nil {
		m.editMessage(field.Message(), run)
	} else if len(run) > 0 {
		m.editScalar(field, run[len(run)-1])
	}
}

func (m *messageEditor) editScalar(field protoreflect.FieldDescriptor, f wireField) {
	switch kind := field.Kind(); {
	case m.editor == nil || kind == protoreflect.BoolKind || kind == protoreflect.EnumKind:
	case kind == protoreflect.BytesKind:
		m.editBytes(f)
	case kind == protoreflect.StringKind:
		if utf8.Valid(m.bytesOf(f)) {
			m.show(f, kind, m.bytesOf(f))
		}
	default:
		if text := m.textOf(field, m.bytesOf(f)); text[0] != '"' { // NaN and the infinities are no numbers
			m.show(f, kind, text)
		}
	}
}

// editNumbered shows sorted fields that no schema names. Their integers are taken as unsigned.
func (m *messageEditor) editNumbered(fields []wireField) {
	for len(fields) > 0 {
		var run []wireField
		run, fields = cutRun(fields)
		name := strconv.Itoa(int(run[0].number))
		for i := 0; i < len(run) && m.ok(); i++ {
			m.open(name, i)
			m.editGuess(run[i : i+1])
			m.close()
		}
	}
}

func (m *messageEditor) editGuess(one []wireField) {
	f, kind := one[0], protoreflect.Uint64Kind
	switch {
	case m.looksLikeMessage(one):
		m.editMessage(nil, one)
		return
	case m.editor == nil || f.wireType == protowire.StartGroupType:
		return
	case f.wireType == protowire.BytesType && utf8.Valid(m.bytesOf(f)):
		m.show(f, protoreflect.StringKind, m.bytesOf(f))
		return
	case f.wireType == protowire.BytesType:
		m.editBytes(f)
		return
	case f.wireType == protowire.Fixed32Type:
		kind = protoreflect.Fixed32Kind
	case f.wireType == protowire.Fixed64Type:
		kind = protoreflect.Fixed64Kind
	}
	m.show(f, kind, m.keep(strconv.AppendUint(m.out[:0], wireBits(f.wireType, m.bytesOf(f)), 10)))
}

func (m *messageEditor) editBytes(f wireField) {
	if value := m.bytesOf(f); len(value) <= maxBytesLeaf {
		m.show(f, protoreflect.BytesKind, m.keep(base64.StdEncoding.AppendEncode(m.out[:0], value)))
	}
}

func (m *messageEditor) show(f wireField, kind protoreflect.Kind, text []byte) {
	if replacement, ok := m.editor.Leaf(text, f.wireType != protowire.BytesType); ok {
		m.replace(f, kind, replacement)
	}
}

// textOf returns a string as it is, and any other scalar as JSON.
func (m *messageEditor) textOf(field protoreflect.FieldDescriptor, value []byte) []byte {
	if field.Kind() == protoreflect.StringKind {
		return value
	}
	m.writeScalar(field, value)
	text := m.keep(m.out)
	m.out = m.out[:0]
	return text
}

// keep returns a copy of text. Many copies share one allocation.
func (m *messageEditor) keep(text []byte) []byte {
	if cap(m.texts)-len(m.texts) < len(text) {
		m.texts = make([]byte, 0, max(len(text), min(2*cap(m.texts)+64, 16<<10)))
	}
	m.texts = append(m.texts, text...)
	return m.texts[len(m.texts)-len(text):]
}

// replace gives a field the value that text spells, if its kind can hold that.
func (m *messageEditor) replace(f wireField, kind protoreflect.Kind, text string) {
	p := patch{start: f.start, end: f.end, raw: appendScalar(nil, kind, text)}
	if f.wireType == protowire.BytesType {
		p.start = lengthStart(m.data, f)
	}
	if p.raw != nil {
		m.patches = append(m.patches, p)
	}
}

// resize patches the lengths of parts, if there are more patches than there were before them.
func (m *messageEditor) resize(parts []wireField, before int) {
	if len(m.patches) == before {
		return
	}
	for _, f := range parts {
		if f.wireType == protowire.BytesType {
			m.patches = append(m.patches, patch{start: lengthStart(m.data, f), end: f.start, valueEnd: f.end})
		}
	}
}
