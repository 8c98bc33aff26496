package review

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/darkfork/darkfork/internal/body/leaf"
	"github.com/darkfork/darkfork/internal/payload"
)

func (l *List) addJSON(p place, text []byte) { l.addJSONValue(p, "", gjson.ParseBytes(text)) }

// addJSONValue adds v, whose nearest key is key.
func (l *List) addJSONValue(p place, key string, v gjson.Result) {
	switch {
	case v.IsArray():
		for i, element := range v.Array() {
			l.addJSONValue(l.element(p, i), key, element)
		}
	case v.IsObject():
		keys, values := membersOf(v)
		isMap := len(keys) > 0 && (keyedByCodes(key, keys, values) || sameLayout(values))
		for i, k := range keys {
			l.addJSONValue(l.member(p, k, isMap), k, values[i])
		}
	case v.Type == gjson.String:
		l.addValue(p, v.Str, leaf.String)
	case v.Type == gjson.Number:
		l.addValue(p, v.Raw, leaf.Number)
	default:
		l.addReadable(p, reasonOf(leaf.Literal, v.Raw), v.Raw)
	}
}

func membersOf(object gjson.Result) (keys []string, values []gjson.Result) {
	for key, value := range object.ForEach {
		keys, values = append(keys, key.Str), append(values, value)
	}
	return keys, values
}

// keyedByCodes reports whether an object's keys are codes, as in {"USD":1,"EUR":2}, and not the
// fields of a service that writes them all in capitals.
func keyedByCodes(parent string, keys []string, values []gjson.Result) bool {
	if parent == strings.ToUpper(parent) && (parent != "" || values[0].Type != gjson.JSON) {
		return false
	}
	return !slices.ContainsFunc(keys, func(key string) bool { return !payload.IsCodeKey(key) })
}

// sameLayout reports whether values look like those of a map: see payload.MapMembers.
func sameLayout(values []gjson.Result) bool {
	if len(values) < payload.MapMembers || slices.ContainsFunc(values, func(v gjson.Result) bool { return !v.IsObject() }) {
		return false
	}
	first, _ := membersOf(values[0])
	return !slices.ContainsFunc(values[1:payload.MapMembers], func(v gjson.Result) bool {
		keys, _ := membersOf(v)
		return !slices.Equal(first, keys)
	})
}
