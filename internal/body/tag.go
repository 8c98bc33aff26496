package body

import (
	"bytes"
	"regexp"
	"strings"

	"github.com/darkfork/darkfork/internal/payload"
)

const (
	space = " \t\r\n"

	// maxElementDepth is half of a tree's, since an element may be in an array.
	maxElementDepth = payload.MaxDepth/2 - 1
	// maxAttributes bounds the attributes of one element.
	maxAttributes = 1 << 12
)

var cdataStart = []byte("<![CDATA[")

// readTag sets n to the start tag at text[start:end], with its names as they are written. The
// libraries' tokenizers return a tag's attributes, but not where they stand.
func readTag(n *Node, text []byte, start, end int) error {
	tag := text[:end-1] // without the closing >
	i := skipUntil(tag, start+1, space+"/")
	*n = Node{Name: tag[start+1 : i], Key: Span{Start: start + 1, End: i}, Attrs: n.Attrs[:0]}
	for {
		i = skipOver(tag, i, space+"/")
		if i >= len(tag) {
			return nil
		}
		if len(n.Attrs) == maxAttributes {
			return ErrOpaque
		}
		key := Span{Start: i, End: skipUntil(tag, i+1, space+"/=")}
		from, to := key.End, key.End
		i = skipOver(tag, key.End, space)
		if i < len(tag) && tag[i] == '=' {
			from = skipOver(tag, i+1, space)
			if from < len(tag) && (tag[from] == '"' || tag[from] == '\'') {
				from++
				to = skipUntil(tag, from, string(tag[from-1:from]))
			} else {
				to = skipUntil(tag, from, space)
			}
			i = to + 1
		}
		n.Attrs = append(n.Attrs, Attr{Name: tag[key.Start:key.End], Key: key, Value: valueAt(text, from, to, Entities)})
	}
}

// innerSpan returns what stands in the end tag, comment or declaration at text[start:end].
func innerSpan(text []byte, start, end int) Span {
	from := skipOver(text[:end], start, "<!?-/")
	return Span{Start: from, End: from + len(bytes.TrimRight(text[from:end], "->?"))}
}

// declaration matches what says only which markup follows, and the keyword of any other declaration.
var declaration = regexp.MustCompile(`^(?:<\?xml(?:\s+(?:version|encoding|standalone)=["'][\w.-]+["'])+|<!(?i:doctype html)\b|<[!?](?:[A-Za-z][\w-]*|[^->]))`)

// asideSpan returns the free text of the comment or declaration at text[start:end].
func asideSpan(text []byte, start, end int) Span {
	s := innerSpan(text, start, end)
	s.Start = min(max(s.Start, start+len(declaration.Find(text[start:end]))), s.End)
	return s
}

// textValue returns the text or CDATA section at text[start:end].
func textValue(text []byte, start, end int) Value {
	if inner, ok := bytes.CutPrefix(text[start:end], cdataStart); ok {
		start = end - len(inner)
		return valueAt(text, start, start+len(bytes.TrimSuffix(inner, []byte("]]>"))), Verbatim)
	}
	return valueAt(text, start, end, Entities)
}

// LocalName removes a namespace prefix.
func LocalName(name []byte) []byte { return name[bytes.LastIndexByte(name, ':')+1:] }

func skipUntil(text []byte, i int, stops string) int {
	for i < len(text) && strings.IndexByte(stops, text[i]) < 0 {
		i++
	}
	return i
}

func skipOver(text []byte, i int, set string) int {
	for i < len(text) && strings.IndexByte(set, text[i]) >= 0 {
		i++
	}
	return i
}
