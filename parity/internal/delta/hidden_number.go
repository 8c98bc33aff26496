package delta

import (
	"github.com/tidwall/gjson"

	"github.com/darkfork/darkfork/internal/body/kind"
	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/redact"
)

// The tokens of 11 and "11" have different digits. The record says that they differ only in their
// encoding, which for a kind that holds numbers means just that.

// hiddenNumber returns one text for the tokens of a number and of its string, if the record has both.
func (w *Walker) hiddenNumber(n *Node) (string, bool) {
	t, ok := payload.ParseToken(n.Text)
	if !ok || w.Differ == "" || !kind.Named(t.Kind).HoldsNumbers() {
		return "", false
	}
	if w.twins == nil || w.twinsOf != w.Differ {
		w.twins, w.twinsOf = map[string]string{}, w.Differ
		for _, d := range gjson.Parse(w.Differ).ForEach {
			if redact.How(d.Get("how").Str) == redact.Encoding {
				prod, test := d.Get("prod").Str, d.Get("test").Str
				w.twins[prod], w.twins[test] = min(prod, test)+max(prod, test), min(prod, test)+max(prod, test)
			}
		}
	}
	both, found := w.twins[t.Digits]
	return both, found
}

// numberOfToken is hiddenNumber where a numeric rule applies.
func (w *Walker) numberOfToken(s *scope, n *Node) (string, bool) {
	if s.numeric == nil {
		return "", false
	}
	return w.hiddenNumber(n)
}

// areHiddenTwins reports whether two tokens are a number and its string.
func (w *Walker) areHiddenTwins(prod, test *Node) bool {
	p, found := w.hiddenNumber(prod)
	t, _ := w.hiddenNumber(test)
	return found && p == t
}

// areOneNumber reports whether one node is a number and the other its string.
func (w *Walker) areOneNumber(prod, test *Node) bool {
	p, pIsNumber := Decimal(prod.Text)
	t, tIsNumber := Decimal(test.Text)
	if pIsNumber && tIsNumber && prod.Type != test.Type {
		pattern, _ := patternOfNumbers(p, t)
		return pattern == Respelled
	}
	return w.areHiddenTwins(prod, test)
}
