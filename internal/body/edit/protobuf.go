package edit

import (
	"unicode/utf8"

	"google.golang.org/protobuf/reflect/protoregistry"

	"github.com/darkfork/darkfork/internal/body"
	"github.com/darkfork/darkfork/internal/body/rpc"
)

func editProtobuf(m Message, v Visitor) (edited []byte, isProtobuf bool) {
	if m.Call.Protocol == rpc.None && !rpc.IsProtobuf(m.Header) {
		return nil, false
	}
	if m.Schema == nil {
		m.Schema = func(string) *protoregistry.Files { return protoregistry.GlobalFiles }
	}
	d := rpc.NewDecoder(m.Call, rpc.Options{Schema: m.Schema, MaxBody: m.MaxBody})
	return d.Edit(m.Header, m.Body, m.IsAnswer, protoEditor{&editor{Visitor: v, names: new(names)}})
}

// A protoEditor is the rpc.Editor that passes a walk on to a Visitor.
type protoEditor struct{ *editor }

func (p protoEditor) Open(name string, index int) (string, bool) {
	return p.editor.Open(Step{Name: name, Index: index})
}

func (p protoEditor) Leaf(text []byte, isNumber bool) (string, bool) {
	if isNumber {
		return p.show(text, Number)
	}
	return p.show(text, String)
}

func (protoEditor) IsJSON(message []byte) bool {
	return utf8.Valid(message) && body.JSON.Walk(message, dryRun{}) == nil
}

func (p protoEditor) EditJSON(message []byte, root rpc.Place) []byte {
	e := editor{Visitor: p.Visitor, names: p.names, text: message}
	if root.IsTyped() {
		e.Visitor = &schemaFilter{Visitor: p.Visitor, open: []rpc.Place{root}}
	}
	e.editJSON(0)
	return e.result()
}

// A schemaFilter shows its Visitor a message in the JSON codec as it would see the binary one, and
// drops the replacements that the schema forbids.
type schemaFilter struct {
	Visitor
	open      []rpc.Place
	inTypeURL bool // the open node is the @type of an Any
}

func (f *schemaFilter) Open(step Step) (string, bool) {
	parent := f.open[len(f.open)-1]
	f.inTypeURL = step.Name == "@type" && parent.IsAny()
	child, name := parent.Child(step.Name)
	f.open = append(f.open, child)
	step.Name = name
	key, ok := f.Visitor.Open(step)
	return key, ok && parent.TakesKey(key)
}

func (f *schemaFilter) Leaf(v Value) (Value, bool) {
	place := f.open[len(f.open)-1]
	isLeaf, isNumber := place.IsLeaf()
	switch {
	case f.inTypeURL:
		parent := &f.open[len(f.open)-2]
		*parent = parent.WithType(v.Text)
		return v, false
	case !place.IsTyped():
		return f.Visitor.Leaf(v)
	case !isLeaf || isNumber && !isJSONNumber(v.Text):
		return v, false
	case isNumber: // one of 64 bits is written as a string
		v.Type = Number
	}
	r, ok := f.Visitor.Leaf(v)
	return Value{Text: r.Text}, ok && place.Takes(r.Text)
}

func (f *schemaFilter) Close() {
	f.open, f.inTypeURL = f.open[:len(f.open)-1], false
	f.Visitor.Close()
}
