package delta

import (
	"slices"
	"strconv"
	"strings"

	"github.com/darkfork/darkfork/internal/body/leaf"
	"github.com/darkfork/darkfork/internal/payload"
)

const (
	maxPath           = 256 // a longer path is cut short
	maxCachedKeys     = 4096
	maxFieldNumberLen = 4 // a longer number is more likely a map's key
)

// appendPath appends the path of the current node. With fold, it writes indexes and map keys
// as [*].
func (w *Walker) appendPath(path []byte, fold bool) []byte {
	if w.label != "" && len(w.path) > 0 {
		return append(append(path, w.label...), payload.Truncate(w.path[0].name, maxPath)...)
	}
	path = append(path, '$')
	start := w.pathStart(fold)
	appendName := func(depth int, name string) {
		text := w.describeKey(payload.Truncate(name, maxPath)).step
		if depth == start && start > 0 {
			text = ".." + strings.TrimPrefix(text, ".")
		}
		path = append(path, text...)
	}
	for depth := start; depth < len(w.path); depth++ {
		s, l := w.path[depth], w.levels[depth]
		switch selector := w.selectorAt(depth, fold); {
		case len(path) > maxPath:
			return append(path, "…"...)
		case w.isOnlyText(depth):
			return path
		case selector != "":
			appendName(depth, selector)
			depth++
		case s.implicit && (fold && !w.isColumn(depth) || max(len(l.prod), len(l.test)) == 1):
		case s.index < 0 && (!fold || !w.isMapKey(l, s.name)):
			appendName(depth, s.name)
		case fold && !s.implicit:
			path = append(path, "[*]"...)
		default:
			path = append(strconv.AppendInt(append(path, '['), int64(s.index), 10), ']')
		}
	}
	return path
}

// testPath returns the path of the current node with the test path's indexes, or "" if that is path.
func (w *Walker) testPath(path []byte) string {
	isRematched := func(s step) bool { return s.index >= 0 && s.prodAt != s.testAt && min(s.prodAt, s.testAt) != unmatched }
	if !slices.ContainsFunc(w.path, isRematched) {
		return ""
	}
	own := w.path
	w.path = slices.Clone(own)
	for i, s := range own {
		if isRematched(s) {
			w.path[i].index = int(s.testAt)
		}
	}
	other := string(w.appendPath(nil, false))
	w.path = own
	if other == string(path) { // a selector names the element
		return ""
	}
	return other
}

// isMapKey reports whether a member's name is data, so that a cause must not
// depend on it.
func (w *Walker) isMapKey(l *level, name string) bool {
	if w.numbered && !l.scope.mapHere && len(name) <= maxFieldNumberLen && strings.Trim(name, "0123456789") == "" {
		return false
	}
	if l.scope.mapHere || w.describeKey(payload.Truncate(name, maxPath)).data {
		return true
	}
	if !l.mapChecked {
		members := l.prod
		if len(members) == 0 {
			members = l.test
		}
		l.mapChecked, l.isMap = true, !members[0].Untyped && (w.keyedByCodes(l.scope.key, members) || w.sameLayout(members))
	}
	return l.isMap
}

// keyedByCodes reports whether an object's keys are codes, as in {"USD":1,"EUR":2}. It
// returns false if the service seems to write all of its field names in capitals.
func (w *Walker) keyedByCodes(parent string, members []Node) bool {
	if parent == strings.ToUpper(parent) && (parent != "" || !members[0].container()) {
		return false
	}
	return !slices.ContainsFunc(members, func(m Node) bool {
		return m.Type != members[0].Type && m.Type != Null || !w.describeKey(payload.Truncate(m.Name, maxPath)).code
	})
}

// sameLayout reports whether the members look like the values of a map: see payload.MapMembers.
func (w *Walker) sameLayout(members []Node) bool {
	if len(members) < payload.MapMembers || slices.ContainsFunc(members, func(m Node) bool { return m.Type != Object }) {
		return false
	}
	first := w.format.Children(nil, &members[0])
	var other []Node
	for i := 1; i < payload.MapMembers; i++ {
		other = w.format.Children(other[:0], &members[i])
		if !slices.EqualFunc(first, other, func(a, b Node) bool { return a.Name == b.Name }) {
			return false
		}
	}
	return true
}

// keyInfo holds the facts about a key that are slow to compute, and so are cached.
type keyInfo struct {
	leaf.Key
	step string // the key as it is written in a path
	data bool
	code bool
}

func (w *Walker) describeKey(key string) keyInfo {
	f, ok := w.keys[key]
	if ok {
		return f
	}
	if len(w.keys) == maxCachedKeys {
		clear(w.keys)
	}
	f = keyInfo{step: string(payload.AppendKey(nil, key)), Key: leaf.ParseKey(key), code: payload.IsCodeKey(key), data: payload.IsDataKey(key)}
	w.keys[strings.Clone(key)] = f
	return f
}
