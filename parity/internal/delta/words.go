package delta

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/darkfork/darkfork/internal/body"
	"github.com/darkfork/darkfork/internal/body/kind"
	"github.com/darkfork/darkfork/internal/payload"
)

// variesAlike reports whether test differs from prod only in the words in which control does. A
// line or a page's text often holds a clock beside what matters, and one must not excuse the other.
func (w *Walker) variesAlike(prod, control, test string) bool {
	p, pKnown := w.wordsOf(prod)
	c, cKnown := w.wordsOf(control)
	t, tKnown := w.wordsOf(test)
	if !pKnown || !cKnown || !tKnown {
		return false
	}
	if len(t) == len(p) && len(c) == len(p) {
		for i := range p {
			if p[i] == c[i] && p[i] != t[i] {
				return false
			}
		}
		return true
	}
	if len(t) < min(len(p), len(c)) || len(t) > max(len(p), len(c)) {
		return false
	}
	inProd, steady := make(map[string]bool, len(p)), make(map[string]bool, len(p))
	for _, word := range p {
		inProd[word] = true
	}
	for _, word := range c {
		steady[word] = inProd[word]
	}
	varies := func(word string) bool { return !steady[word] }
	return slices.Equal(slices.DeleteFunc(p, varies), slices.DeleteFunc(t, varies))
}

// wordsOf returns the words of a text, or the numbers that the record has for those of a hidden one.
// ok is false if the text has several, and they are not known.
func (w *Walker) wordsOf(text string) (words []string, ok bool) {
	t, _ := payload.ParseToken(strings.TrimSpace(text))
	k := kind.Named(t.Kind)
	if !k.IsShape() {
		return body.Words(text, -1), true
	}
	if w.words == nil {
		w.words = map[string]string{}
		for digits, numbers := range gjson.Parse(w.Words).ForEach {
			w.words[digits.Str] = numbers.Str
		}
	}
	numbers, found := w.words[t.Digits]
	if !found {
		return []string{t.Digits}, k != kind.Text && k != kind.URL
	}
	return strings.Split("#"+strings.ReplaceAll(numbers, " ", " #"), " "), true // no readable number equals one
}
