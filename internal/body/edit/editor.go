package edit

import (
	"hash/maphash"
	"strings"
	"unsafe"

	"github.com/darkfork/darkfork/internal/alloc"
	"github.com/darkfork/darkfork/internal/body"
)

const space = " \t\r\n"

// An editor shows one text to a Visitor, and copies it once the first value is replaced.
type editor struct {
	Visitor
	names *names
	text  []byte

	out  []byte // the edited text[:done]; nil until something is replaced
	done int
}

// replace puts raw in the place of text[start:end], which lies after all that was replaced before.
func (e *editor) replace(start, end int, raw []byte) {
	if e.out == nil {
		e.out = make([]byte, 0, len(e.text)+len(e.text)/16+len(raw))
	}
	e.out = append(alloc.Append(e.out, e.text[e.done:start]), raw...)
	e.done = end
}

// result returns the edited text, or nil if nothing was replaced.
func (e *editor) result() []byte {
	if e.out == nil {
		return nil
	}
	return alloc.Append(e.out, e.text[e.done:])
}

// resultIn is result in the charset of data, from which the text was decoded.
func (e *editor) resultIn(contentType string, data []byte) []byte {
	if e.out == nil {
		return nil
	}
	return body.FromUTF8(contentType, data, e.text, e.result())
}

// show shows a leaf unless it is blank, and returns the text that is to replace it.
func (e *editor) show(text []byte, t Type) (replacement string, ok bool) {
	if isBlank(text) {
		return "", false
	}
	r, ok := e.Leaf(Value{view(text), t})
	return r.Text, ok && r.Text != view(text)
}

func isBlank(text []byte) bool {
	for _, b := range text {
		if strings.IndexByte(space, b) < 0 {
			return false
		}
	}
	return true
}

// view returns text as a string that shares its memory.
func view(text []byte) string { return unsafe.String(unsafe.SliceData(text), len(text)) }

// names holds the latest names of steps, so that a Visitor may keep them and yet one that repeats
// is copied only once.
type names [128]string

var nameSeed = maphash.MakeSeed()

func (n *names) get(prefix string, name []byte) string {
	slot := &n[(maphash.Bytes(nameSeed, name)+uint64(len(prefix)))%uint64(len(n))]
	if rest, ok := strings.CutPrefix(*slot, prefix); !ok || rest != string(name) {
		*slot = prefix + string(name)
	}
	return *slot
}
