package delta

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/darkfork/darkfork/internal/payload"
)

const (
	maxPath       = 256 // bytes of a path that are written out
	maxCachedKeys = 4096

	// An object with this many members that are objects of one layout is a map.
	mapMembers = 5
)

// appendPath writes where the walk stands.
func (w *Walker) appendPath(path []byte, fold bool) []byte {
	if w.label != "" && len(w.path) > 0 {
		return append(append(path, w.label...), payload.Truncate(w.path[0].name, maxPath)...)
	}
	path = append(path, '$')
	for depth, s := range w.path {
		l := w.levels[depth]
		switch {
		case len(path) > maxPath:
			return append(path, "…"...)
		case s.listed && (fold || max(len(l.prod), len(l.test)) == 1):
		case s.index < 0 && (!fold || !w.isMapKey(l, s.name)):
			path = append(path, w.facts(payload.Truncate(s.name, maxPath)).step...)
		case fold:
			path = append(path, "[*]"...)
		default:
			path = append(strconv.AppendInt(append(path, '['), int64(s.index), 10), ']')
		}
	}
	return path
}

// isMapKey reports whether a member's name is data, so that a cause must not
// depend on it.
func (w *Walker) isMapKey(l *level, name string) bool {
	if l.scope.mapHere || w.facts(payload.Truncate(name, maxPath)).data {
		return true
	}
	if !l.judged {
		members := l.prod
		if len(members) == 0 {
			members = l.test
		}
		l.judged, l.isMap = true, !members[0].Untyped && (w.keyedByCodes(l.scope.key, members) || w.oneLayout(members))
	}
	return l.isMap
}

// keyedByCodes holds for {"USD":1,"EUR":2}, unless capitals are how the service
// spells all of its fields.
func (w *Walker) keyedByCodes(parent string, members []Node) bool {
	if parent == strings.ToUpper(parent) && (parent != "" || !members[0].container()) {
		return false
	}
	return !slices.ContainsFunc(members, func(m Node) bool {
		return m.Type != members[0].Type && m.Type != Null || !w.facts(payload.Truncate(m.Name, maxPath)).code
	})
}

func (w *Walker) oneLayout(members []Node) bool {
	if len(members) < mapMembers || slices.ContainsFunc(members, func(m Node) bool { return m.Type != Object }) {
		return false
	}
	first := w.format.Children(nil, &members[0])
	var other []Node
	for i := 1; i < mapMembers; i++ {
		other = w.format.Children(other[:0], &members[i])
		if !slices.EqualFunc(first, other, func(a, b Node) bool { return a.Name == b.Name }) {
			return false
		}
	}
	return true
}

// keyFacts are what is slow to work out about a key.
type keyFacts struct {
	step           string
	namesSomething bool
	data           bool // a number, a date, an id or a token: no field is called that
	code           bool // AAPL, BRK.B, en-US, sku-1042: a field might be
}

var codeKey = regexp.MustCompile(`^(?:[A-Z][A-Z0-9]{0,5}(?:[./:-][A-Z0-9]{1,6})?|[a-z]{2}[-_][A-Z]{2})$|\d{3}`)

func (w *Walker) facts(key string) keyFacts {
	f, ok := w.keys[key]
	if ok {
		return f
	}
	if len(w.keys) == maxCachedKeys {
		clear(w.keys)
	}
	digits := 0
	for _, r := range key {
		if unicode.IsDigit(r) {
			digits++
		}
	}
	f = keyFacts{
		step: string(payload.AppendKey(nil, key)), namesSomething: payload.IsIdentifierKey(key), code: codeKey.MatchString(key),
		data: digits >= 6 || digits > 0 && !strings.ContainsFunc(key, unicode.IsLetter) || payload.HasToken(key),
	}
	w.keys[strings.Clone(key)] = f
	return f
}
