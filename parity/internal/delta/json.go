package delta

import (
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/darkfork/darkfork/internal/payload"
)

// JSON is the Format of bodies that are valid JSON.
type JSON struct{}

// Root returns the root node of a body, which is Absent if the body is empty.
func (JSON) Root(body string) Node {
	value := gjson.Parse(body)
	return jsonNode("", &value)
}

// Children implements Format.
func (JSON) Children(nodes []Node, parent *Node) []Node {
	return childrenReusing(nodes, parent, absent, nil)
}

// childrenReusing appends the children of a JSON container to nodes. others are the children
// of other, a container that is already parsed. Once the remaining text of the two is
// identical, the remaining children are copied from others and not parsed again.
func childrenReusing(nodes []Node, parent, other *Node, others []Node) []Node {
	after := func(container, child *Node) string {
		return container.Raw[child.Offset-container.Offset+len(child.Raw):]
	}
	differingSuffix := len(parent.Raw) + 1 // a suffix of this length or more is known to differ
	gjson.Result{Type: gjson.JSON, Raw: parent.Raw, Index: parent.Offset}.ForEach(func(key, value gjson.Result) bool {
		nodes = append(nodes, jsonNode(jsonText(&key), &value))
		if len(others) == 0 {
			return true
		}
		own, theirs := after(parent, &nodes[len(nodes)-1]), after(other, &others[0])
		others = others[1:]
		if len(own) != len(theirs) || len(own) >= differingSuffix {
			return true
		}
		differingSuffix = len(own) - payload.CommonPrefix(own, theirs)
		if differingSuffix > 0 {
			return true
		}
		for _, n := range others {
			n.Offset += parent.Offset + len(parent.Raw) - other.Offset - len(other.Raw)
			nodes = append(nodes, n)
		}
		return false
	})
	return nodes
}

func jsonNode(name string, value *gjson.Result) Node {
	n := Node{Offset: value.Index, Name: name, Raw: value.Raw, Text: value.Raw}
	switch {
	case value.Raw == "":
	case value.Type == gjson.String:
		n.Type, n.Text = String, jsonText(value)
	case value.Type == gjson.Number:
		n.Type = Number
	case value.Type == gjson.Null:
		n.Type = Null
	case value.Type != gjson.JSON:
		n.Type = Bool
	case value.Raw[0] == '[':
		n.Type = Array
	default:
		n.Type = Object
	}
	return n
}

var jsonEscape = regexp.MustCompile(`\\u(?i:d[89ab]..)\\u(?i:d[c-f]..)|\\u(?i:d[89a-f]..)|\\.`)

// jsonText decodes a string. gjson turns every lone surrogate into U+FFFD, which would make
// different strings equal. So each is kept as a distinct sequence of invalid UTF-8.
func jsonText(s *gjson.Result) string {
	if len(s.Str)+2 >= len(s.Raw) || !strings.Contains(s.Str, "\ufffd") {
		return s.Str
	}
	return gjson.Parse(jsonEscape.ReplaceAllStringFunc(s.Raw, func(escape string) string {
		if len(escape) != len(`\ud800`) {
			return escape
		}
		return "\xff" + strings.ToLower(escape[2:])
	})).Str
}
