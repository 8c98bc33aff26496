package expression

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/darkfork/darkfork/internal/payload"
)

// A HiddenError says that a condition needs a value that redaction has hidden.
type HiddenError struct {
	Text string // a token, or text that contains one
}

func (*HiddenError) Error() string { return "the condition needs a hidden value" }

func isHidden(v any) bool {
	text, _ := v.(string)
	return payload.HasToken(text)
}

// needValue fails if v is hidden. It does not look into containers.
func needValue(v any) error {
	if isHidden(v) {
		return &HiddenError{v.(string)}
	}
	return nil
}

// needAll fails if v, or any key or value in it, is hidden.
func needAll(v any) error {
	for _, child := range childrenOf(v) {
		if err := needAll(child); err != nil {
			return err
		}
	}
	return needValue(v)
}

// childrenOf returns the keys and values in v. Those of a body come in a fixed order, so that a
// report always names the same one.
func childrenOf(v any) (children []any) {
	switch v := v.(type) {
	case []any:
		return v
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			children = append(children, key, v[key])
		}
		return children
	}
	switch v := reflect.Indirect(reflect.ValueOf(v)); v.Kind() {
	case reflect.Slice, reflect.Array, reflect.Map:
		for key, value := range v.Seq2() {
			children = append(children, key.Interface(), value.Interface())
		}
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() {
				children = append(children, value.Interface())
			}
		}
	}
	return children
}

// needSearch fails unless the readable parts of v decide whether it contains, startsWith or
// endsWith sought. The operator then gives the true answer on v as it is.
func needSearch(v any, operator string, sought any) error {
	part, isText := sought.(string)
	if !isText || !isHidden(v) {
		return nil
	}
	var decided bool
	switch readable := payload.SplitAtTokens(v.(string)); operator {
	case "contains":
		decided = slices.ContainsFunc(readable, func(text string) bool { return strings.Contains(text, part) })
	case "startsWith":
		decided = len(part) <= len(readable[0]) || !strings.HasPrefix(part, readable[0])
	case "endsWith":
		last := readable[len(readable)-1]
		decided = len(part) <= len(last) || !strings.HasSuffix(part, last)
	}
	if decided {
		return nil
	}
	return needValue(v)
}

// withKey returns what to look key up in, in place of container. It fails if the result depends on
// a hidden key or index, or is a byte of hidden text.
func withKey(container, key any) (any, error) {
	name, isName := key.(string)
	switch members := container.(type) {
	case map[string]any:
		if _, found := members[name]; found || !isName {
			return container, nil
		}
		value, found, err := lookUp(members, name)
		if found {
			return map[string]any{name: value}, nil
		}
		return container, err
	case string:
		if !isName {
			return container, needValue(container)
		}
	}
	return container, needValue(key)
}
