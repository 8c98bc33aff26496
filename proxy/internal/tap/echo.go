package tap

import (
	"net/http"
	"slices"
	"strings"

	"github.com/darkfork/darkfork/internal/body/edit"
	"github.com/darkfork/darkfork/internal/body/field"
	"github.com/darkfork/darkfork/internal/body/leaf"
	"github.com/darkfork/darkfork/internal/payload"
)

// An echo is the edit.Visitor that puts a caller's own ids where an answer repeats production's.
//
// A long id is replaced wherever it stands as a word. A short one is replaced only where it names
// the same kind of thing: order 121 is neither charge 121 nor a quantity of 121.
type echo struct {
	trail
	byProd map[string][]swap // the call's own come first
}

func newEcho(swaps []swap) *echo {
	e := &echo{byProd: map[string][]swap{}}
	for _, s := range swaps {
		e.byProd[s.prod.Text] = append(e.byProd[s.prod.Text], s)
	}
	return e
}

func isLong(id string) bool {
	return len(id) >= 12 || len(id) >= 6 && strings.Trim(id, "0123456789") != "" && looksLikeID(id)
}

// envelopes wrap what a message is about.
var envelopes = payload.WordSet(`data result params variables input payload attributes body response request`)

const theSubject = "." // the thing of an id that stands directly in an envelope

// thingOf says what an id names: "order" for orderId, X-Order-Id, order.id and /orders/121, and ""
// for an id at the top.
func thingOf(key, parent string) string {
	name := field.Fold(strings.TrimPrefix(strings.ToLower(key), "x-"))
	if name = strings.TrimSuffix(strings.TrimSuffix(name, "ids"), "id"); name == "" {
		name = field.Fold(parent)
		if envelopes[name] {
			return theSubject
		}
	}
	return strings.TrimRight(name, "ies") // so that categories and category differ little
}

// isBare reports whether an id of that thing names whatever its own message is about.
func isBare(thing string) bool { return thing == "" || thing == theSubject }

func sameThing(a, b string) bool { return strings.TrimSuffix(a, "y") == strings.TrimSuffix(b, "y") }

// names reports whether the id in s is of that thing.
func (s swap) names(thing string) bool {
	isSubject := s.prod.last && isBare(thing) // GET /orders/121 gives {"id":121}
	return isLong(s.prod.Text) || isSubject || sameThing(thingOf(s.prod.key, s.prod.parent), thing)
}

func (e *echo) Leaf(v edit.Value) (edit.Value, bool) {
	key, parent := e.names()
	for _, s := range e.byProd[v.Text] {
		if s.names(thingOf(key, parent)) && (s.prod.key == key || classOf(nameOf(key, parent), v) != leaf.Quantity) {
			own := edit.Value{Text: s.test.Text}
			if s.prod.Type == v.Type { // the dependency keeps the type that it was sent
				own.Type = s.test.Type
			}
			return own, true
		}
	}
	if v.Type == edit.Number {
		return v, false
	}
	text := e.inText(v.Text)
	return edit.Value{Text: text}, text != v.Text
}

// inText replaces the ids within a text, such as /orders/121, ?orderId=121 or "Order 121".
func (e *echo) inText(text string) string {
	var out []byte
	copied, previous := 0, ""
	for _, span := range wordSyntax.FindAllStringIndex(text, -1) {
		word := text[span[0]:span[1]]
		fits := func(s swap) bool {
			return isLong(word) || previous != "" && sameThing(thingOf(s.prod.key, s.prod.parent), thingOf(previous, ""))
		}
		if i := slices.IndexFunc(e.byProd[word], fits); i >= 0 && word != text {
			out = append(append(out, text[copied:span[0]]...), e.byProd[word][i].test.Text...)
			copied = span[1]
		}
		previous = word
	}
	if out == nil {
		return text
	}
	return string(out) + text[copied:]
}

// inHeader returns a copy of h with the caller's ids.
func (e *echo) inHeader(h http.Header) http.Header {
	h = h.Clone()
	for name, values := range h {
		for i, text := range values {
			if j := slices.IndexFunc(e.byProd[text], func(s swap) bool { return s.names(thingOf(name, "")) }); j >= 0 {
				values[i] = e.byProd[text][j].test.Text
			} else {
				values[i] = e.inText(text)
			}
		}
	}
	return h
}
