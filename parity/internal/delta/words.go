package delta

import (
	"regexp"
	"slices"
)

// variesAlike reports whether test differs from prod only in the words in which control does. A
// line or a page's text often holds a clock beside what matters, and one must not excuse the other.
func variesAlike(prod, control, test string) bool {
	p, c, t := words(prod), words(control), words(test)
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

// A separator is a word by itself, so that it must stay the same too.
var word = regexp.MustCompile(`[,;&=|"'<>(){}]|[^\s,;&=|"'<>(){}]+`)

func words(text string) []string { return word.FindAllString(text, -1) }
