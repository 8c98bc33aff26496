package accumulator

import (
	"bytes"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/body"
)

// What a comparison takes, in bytes.
const (
	// bytesPerChild is for each child of an open container: its node, in a slice that grows, and
	// what matches it with its partner.
	bytesPerChild = 160
	// While a text is made into a tree, each node and each byte of the tree takes this much.
	bytesPerNode, bytesPerByte = 64, 4
	// bytesPerMoved is for each element that a test_path rule reaches through [*].
	bytesPerMoved = 2 << 10
)

const shortLine = 16 << 10

// Cost estimates the memory that Add takes for r. The texts are made into trees one at a time.
// Then production's is compared with each of the others.
func (a *Accumulator) Cost(r *capture.Record) int {
	if len(r.Line) < shortLine && r.Prod.Text == "" && r.Test.Text == "" {
		return bytesPerChild * len(r.Line) / 2 // not worth a scan
	}
	prod, test, control := measure(&r.Prod), measure(&r.Test), measure(r.Control)
	building := max(prod.building(), test.building(), control.building())
	comparing := bytesPerChild * (prod.width + max(test.width, control.width))
	for _, rule := range a.options.Rules {
		switch strings.Count(rule.TestPath, "*") {
		case 0:
		case 1:
			comparing += bytesPerMoved * max(prod.width, test.width)
		default:
			comparing += bytesPerMoved * max(prod.children, test.children)
		}
	}
	return prod.size + test.size + control.size + max(building, comparing)
}

// A treeSize is a body.Visitor that measures a tree.
type treeSize struct {
	nodes, size int // of the tree that is made of a text; zero for JSON, which is its own
	// width is the sum, over each depth, of the most children that a container has there. A
	// comparison holds no more than those.
	width    int
	children int // of all containers
	levels   []struct{ children, most int }
	depth    int
}

func measure(l *capture.RecordLeg) *treeSize {
	t := new(treeSize)
	if l == nil {
		return t
	}
	t.addChildren(0)
	measureJSON(t, l.JSON)
	if f := body.Named(l.Format); f != nil && l.Text != "" {
		text := []byte(gjson.Parse(l.Text).Str)
		if f.Shape == body.Lines {
			t.Text(body.Value{Text: text})
		} else {
			_ = f.Walk(text, t) // the comparison stops at the same error
		}
	}
	return t
}

func (t *treeSize) building() int { return t.nodes*bytesPerNode + t.size*bytesPerByte }

func (t *treeSize) addChildren(n int) {
	if t.depth == len(t.levels) {
		t.levels = append(t.levels, struct{ children, most int }{})
	}
	l := &t.levels[t.depth]
	l.children += n
	t.children += n
	t.width += max(l.children-l.most, 0)
	l.most = max(l.most, l.children)
}

func (t *treeSize) enter() {
	t.depth++
	t.addChildren(0)
	t.levels[t.depth].children = 0
}

func (t *treeSize) addNode(name, text []byte) {
	t.addChildren(1)
	t.nodes++
	t.size += len(name) + len(text) + len(`"":"",`)
}

func (t *treeSize) Open(n *body.Node) {
	t.addNode(n.Name, nil)
	t.enter()
	for _, a := range n.Attrs {
		t.addNode(a.Name, a.Text)
	}
}

func (t *treeSize) Text(v body.Value) {
	t.size += len(v.Text)
	if v.Codec == body.RawJSON {
		measureJSON(t, v.Text)
	} else if text := bytes.TrimSpace(v.Text); len(text) > 0 { // each line may be a node
		lines := 1 + bytes.Count(text, []byte("\n"))
		t.addChildren(lines)
		t.nodes += lines - 1
	}
}

func (t *treeSize) Close() { t.depth-- }

func (*treeSize) Aside(body.Span, bool) {}

// measureJSON adds the containers of valid JSON to t's width.
func measureJSON[T string | []byte](t *treeSize, json T) {
	for i := 0; i < len(json); i++ {
		switch json[i] {
		case '"':
			for i++; i < len(json) && json[i] != '"'; i++ {
				if json[i] == '\\' {
					i++
				}
			}
		case '{', '[':
			t.enter()
			t.addChildren(1)
		case ',':
			t.addChildren(1)
		case '}', ']':
			t.Close()
		}
	}
}
