// Package edit shows the values of a body to a Visitor, and writes back those that it replaces. All
// other bytes stay as they are.
package edit

import (
	"net/http"

	"google.golang.org/protobuf/reflect/protoregistry"

	"github.com/darkfork/darkfork/internal/body"
	"github.com/darkfork/darkfork/internal/body/rpc"
)

// A Visitor is shown a body's tree, in the order of its text. Binary protobuf comes in the order
// of its field numbers, without its enums and times, and with bytes as base64.
type Visitor interface {
	// Open starts a child of the open node, or of the root. If it returns ok, the key of a JSON
	// member or a protobuf map becomes name. Other names cannot change.
	Open(Step) (name string, ok bool)
	// Leaf shows a value of the open node. If it returns ok, the value is replaced. It is not shown
	// null, true, false, or text that is only white space. The text of an element comes without the
	// white space around it, and that of a script line by line. A replacement that cannot stand in
	// the value's place is not made.
	Leaf(Value) (replacement Value, ok bool)
	// Close ends the open node.
	Close()
}

// A Step leads from a node to its child. Its names are those of the paths in rules, and may be kept.
type Step struct {
	// Name is "" for an element of an array, and starts with @ for an attribute.
	Name string
	// Index is the place in an array. In a format where a member may repeat, as in XML or in
	// protobuf with no schema, it counts the earlier members of that name. Otherwise it is -1.
	Index int
	// Selector is the other name of an HTML element, such as input[name=email], if it has one.
	Selector string
	// Field is the name attribute of an HTML input, select, textarea, button or meta.
	Field string
}

// A Value is a leaf, decoded. Its Text may share the body's memory, so clone it to keep it.
type Value struct {
	Text string
	Type Type
}

// A Type is what a format says about a value.
type Type uint8

// The types. In a replacement, Untyped keeps the old value's type if the text allows that.
const (
	Untyped Type = iota // as in XML, a form or a URL
	String
	Number
)

// A Message is a request or an answer.
type Message struct {
	Header http.Header
	// Body has its Content-Encoding already decoded.
	Body []byte

	// Call is what the request says about its protobuf call, and Schema is as in capture.Pair. IsAnswer
	// chooses the method's output over its input.
	Call     rpc.Call
	Schema   func(name string) *protoregistry.Files
	IsAnswer bool
	// MaxBody bounds the inflated messages of a gRPC body together.
	MaxBody int
}

// Body shows v the body of m, and returns it with v's replacements, or nil if there are none. v is
// shown nothing of a body that is binary or opaque, and never a part of one twice.
func Body(m Message, v Visitor) []byte {
	if len(m.Body) == 0 {
		return nil
	}
	if edited, isProtobuf := editProtobuf(m, v); isProtobuf {
		return edited
	}
	contentType := m.Header.Get("Content-Type")
	var text []byte
	format := body.Decode(contentType, m.Body, func(f *body.Format, decoded []byte) error {
		text = decoded
		if f == body.Form || f == body.Text || f == body.Multipart {
			return nil
		}
		return f.Walk(text, dryRun{}) // v must not see a walk that fails halfway
	})
	if format == nil {
		return nil
	}
	e := &editor{Visitor: v, names: new(names), text: text}
	switch format {
	case body.Multipart:
		e.editParts(contentType)
		return e.result()
	case body.JSON:
		e.editJSON(0)
	default:
		e.editTree(format)
	}
	return e.resultIn(contentType, m.Body)
}

// A dryRun is the body.Visitor of a walk that only finds out whether it fails.
type dryRun struct{}

func (dryRun) Open(*body.Node)       {}
func (dryRun) Text(body.Value)       {}
func (dryRun) Close()                {}
func (dryRun) Aside(body.Span, bool) {}
