package payload

import (
	"regexp"
	"strings"
	"unicode"
)

// MapMembers is how many members must have the same field names for an object of objects to be
// taken for a map. A folded path writes a map's keys as [*].
const MapMembers = 5

// IsDataKey reports whether a key is a number, a date, an id or a token, which is never a field's name.
func IsDataKey(key string) bool {
	digits := 0
	for _, r := range key {
		if unicode.IsDigit(r) {
			digits++
		}
	}
	return digits >= 6 || digits > 0 && !strings.ContainsFunc(key, unicode.IsLetter) || HasToken(key)
}

var codeKey = regexp.MustCompile(`^(?:[A-Z][A-Z0-9]{0,5}(?:[./:-][A-Z0-9]{1,6})?|[a-z]{2}[-_][A-Z]{2})$|\d{3}`)

// IsCodeKey reports whether a key is like AAPL, BRK.B, en-US or sku-1042, which could also be a field's name.
func IsCodeKey(key string) bool { return codeKey.MatchString(key) }

// Selector returns how a path names an HTML element with these attributes: table#orders,
// input[name=email] or td.price. It returns "" if the element goes by its tag.
func Selector(tag, id, name, classes string) string {
	switch class, _, _ := strings.Cut(classes, " "); {
	case isStable(id):
		return tag + "#" + id
	case isStable(name):
		return tag + "[name=" + name + "]"
	case isStable(class):
		return tag + "." + class
	}
	return ""
}

// SelectorLabel returns the id, name or class in a Selector, or "" if it has none.
func SelectorLabel(selector string) string {
	if _, name, found := strings.Cut(selector, "[name="); found {
		return strings.TrimSuffix(name, "]")
	}
	if i := strings.IndexAny(selector, "#."); i > 0 {
		return selector[i+1:]
	}
	return ""
}

// isStable reports whether a selector may use an id, a name or a class. One with a digit is likely
// to be generated, or to be a row's id, and would make a cause of each client.
func isStable(name string) bool {
	const maxLen = 48
	return name != "" && len(name) <= maxLen && !strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsLetter(r) && !strings.ContainsRune("_-.[]", r) })
}
