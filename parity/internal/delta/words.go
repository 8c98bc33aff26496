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
	p, pSpelling := w.wordsOf(prod)
	c, cSpelling := w.wordsOf(control)
	t, tSpelling := w.wordsOf(test)
	switch all := pSpelling | cSpelling | tSpelling; {
	case len(p) == 1 && len(c) == 1 && len(t) == 1 && all&unknownWords == 0:
		return true
	case all != plainWords && all != numberedWords:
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

// A spelling says what stands for the words of a text. Only those of one spelling can be compared.
type spelling uint8

const (
	plainWords spelling = 1 << iota
	numberedWords
	unknownWords
)

// wordsOf returns the words of a text, or the numbers that the record has for those of a hidden one.
func (w *Walker) wordsOf(text string) ([]string, spelling) {
	t, isToken := payload.ParseToken(strings.TrimSpace(text))
	if !isToken {
		return body.Words(text, -1), plainWords
	}
	if w.words == nil {
		w.words = map[string]string{}
		for digits, numbers := range gjson.Parse(w.Words).ForEach {
			w.words[digits.Str] = numbers.Str
		}
	}
	if numbers, found := w.words[t.Digits]; found {
		return strings.Fields(numbers), numberedWords
	}
	if k := kind.Named(t.Kind); k == kind.Text || k == kind.URL {
		return nil, unknownWords
	}
	return []string{t.Digits}, plainWords
}
