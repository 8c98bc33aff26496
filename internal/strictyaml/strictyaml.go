// Package strictyaml decodes YAML into a Go value, and refuses what does not fit it. Each error has a
// line number, and names keys, not Go types.
package strictyaml

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v3"
)

// Decode decodes the YAML text into the struct that into points to. An error, such as an unknown
// key, gives the file's name and the line.
func Decode(name string, text []byte, into any) error {
	root, err := Parse(text)
	if root != nil && err == nil {
		err = DecodeNode(root, into)
	}
	return InFile(name, err)
}

// InFile returns err as one line that starts with the file's name, or nil if err is nil.
func InFile(name string, err error) error {
	if err == nil {
		return nil
	}
	if list, ok := errors.AsType[*yaml.TypeError](err); ok {
		err = errors.New(list.Errors[0])
	}
	return fmt.Errorf("%s: %s", name, strings.TrimPrefix(err.Error(), "yaml: "))
}

// Parse returns the only non-empty document in text, or nil if there is none.
func Parse(text []byte) (root *yaml.Node, err error) {
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, fmt.Errorf("%w: this is not YAML; look for tabs, odd spaces, stray marks and missing quotes", err)
		case document.Content[0].Tag == "!!null":
		case root != nil:
			return nil, errorAt(document.Content[0], "a second document begins here: merge it into the first")
		default:
			root = document.Content[0]
		}
	}
}

// DecodeNode is Decode for what Parse returned.
func DecodeNode(root *yaml.Node, into any) error {
	if err := checkNode(root, reflect.TypeOf(into), "the file"); err != nil {
		return err
	}
	return root.Decode(into)
}

func errorAt(n *yaml.Node, format string, args ...any) error {
	return fmt.Errorf("line %d: %s", n.Line, fmt.Sprintf(format, args...))
}

// A shorthand is a struct that may be written as the value of one of its keys, as a leg is by its URL.
type shorthand interface{ ShorthandKey() string }

// checkNode checks a node against the type that it will be decoded into, so that each error has a
// line number and names config keys, not Go types. It also expands two shorthands in place: a
// single value for a list, and a URL for a leg.
func checkNode(n *yaml.Node, t reflect.Type, key string) error {
	if n.Kind == yaml.AliasNode {
		*n = *n.Alias
	}
	// For these types zero means "use the default", so an explicit zero is rejected.
	positive := t == reflect.TypeFor[time.Duration]() || key == "minted_ttl" || t.Kind() == reflect.Int && key != "min_clients"
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if n.Tag == "!!null" {
		return nil
	}
	switch short := *n; {
	case n.Kind == yaml.ScalarNode && t == reflect.TypeFor[[]string]():
		*n = yaml.Node{Kind: yaml.SequenceNode, Line: n.Line, Content: []*yaml.Node{&short}}
	case n.Kind == yaml.ScalarNode && t.Implements(reflect.TypeFor[shorthand]()):
		key := reflect.Zero(t).Interface().(shorthand).ShorthandKey()
		*n = yaml.Node{Kind: yaml.MappingNode, Line: n.Line, Content: []*yaml.Node{{Kind: yaml.ScalarNode, Value: key}, &short}}
	}

	switch t.Kind() {
	case reflect.Struct, reflect.Map:
		if err := checkMapping(n, t, key); err != nil {
			return err
		}
		return callValidate(n, t)
	case reflect.Slice:
		if n.Kind != yaml.SequenceNode {
			return errorAt(n, "%s takes a list: start each entry with a dash", key)
		}
		for _, entry := range n.Content {
			if entry.Tag == "!!null" {
				return errorAt(entry, "an entry of %s is empty: fill it in or remove its dash", key)
			}
			if err := checkNode(entry, t.Elem(), "an entry of "+key); err != nil {
				return err
			}
		}
	default:
		if n.Kind != yaml.ScalarNode {
			return errorAt(n, "%s takes one value: put it in quotes if it starts with { or [", key)
		}
		value := reflect.New(t)
		if n.Decode(value.Interface()) != nil || t.Kind() == reflect.Int && n.Tag == "!!float" {
			return errorAt(n, "%s: %q is not %s", key, n.Value, TypeHint(strings.ToLower(t.Name())))
		}
		if positive && value.Elem().Int() <= 0 {
			return errorAt(n, "%s must be above zero: raise it, or leave it out for the default", key)
		}
	}
	return nil
}

func checkMapping(n *yaml.Node, t reflect.Type, key string) error {
	if n.Kind != yaml.MappingNode {
		return errorAt(n, "%s takes keys with values, written key: value", key)
	}
	for pair := range slices.Chunk(n.Content, 2) {
		name, value := pair[0], pair[1]
		valueType, known := t, true
		switch {
		case name.Tag == "!!merge" && value.Alias != nil && contains(value.Alias, name):
			return errorAt(name, "this merges itself: remove the <<")
		case name.Tag == "!!merge":
		case t.Kind() == reflect.Map:
			valueType = t.Elem()
		default:
			valueType, known = Keys(t)[name.Value]
		}
		if !known {
			return errorAt(name, "unknown key %q: %s", name.Value, Suggest(name.Value, slices.Sorted(maps.Keys(Keys(t)))))
		}
		if err := checkNode(value, valueType, name.Value); err != nil {
			return err
		}
	}
	return nil
}

func contains(outer, n *yaml.Node) bool {
	return outer == n || slices.ContainsFunc(outer.Content, func(inner *yaml.Node) bool { return contains(inner, n) })
}

// callValidate runs the Validate method of types that have one, such as routes and rules, while the
// node's line number is still known.
func callValidate(n *yaml.Node, t reflect.Type) error {
	v, ok := reflect.New(t).Interface().(interface{ Validate() error })
	if !ok {
		return nil
	}
	if err := n.Decode(v); err != nil {
		return err
	}
	if err := v.Validate(); err != nil {
		return errorAt(n, "%s", err)
	}
	return nil
}

// Keys returns the types of the fields of a struct, by their keys.
func Keys(t reflect.Type) map[string]reflect.Type {
	keys := map[string]reflect.Type{}
	for _, field := range reflect.VisibleFields(t) {
		if key := Key(field); key != "" {
			keys[key] = field.Type
		}
	}
	return keys
}

// Key returns the key of field, or "" if the file cannot set it by a key of its own.
func Key(field reflect.StructField) string {
	if key, _, _ := strings.Cut(field.Tag.Get("yaml"), ","); key != "-" {
		return key
	}
	return ""
}

// Suggest returns a hint that names the choice nearest to a misspelled word or, if none is near,
// lists all choices.
func Suggest(wrong string, choices []string) string {
	distance := func(choice string) int { return levenshtein.ComputeDistance(strings.ToLower(wrong), choice) }
	nearest := slices.MinFunc(choices, func(a, b string) int { return distance(a) - distance(b) })
	if distance(nearest) <= min(2, len(strings.TrimLeft(nearest, "-"))/2) {
		return "did you mean " + nearest + "?"
	}
	return "use one of " + strings.Join(choices, ", ")
}

// TypeHint says, for an error message, what a flag or a key of the named type takes.
func TypeHint(name string) string { return typeHints[name] }

var typeHints = map[string]string{
	"age":            "an age: write one such as 30d or 12h",
	"bool":           "a switch: write true or false",
	"duration":       "a duration: write one such as 10s or 500ms",
	"float64":        "a number: write one such as 50 or 0.5, with no unit",
	"shard":          "a shard: write which of how many, as in 2/8",
	"int":            "a whole number: write one such as 100",
	"size":           "a size: write one such as 4MiB",
	"stringSlice":    "a list: write a,b, and put a name that has a comma or a quote in double quotes",
	"stringToString": "a list of COLUMN=VALUE: write one such as total=0.01,rate=1%",
	"time":           "a time: write 2026-12-25, 2026-12-25T10:00:00Z, or how long ago, as in 36h or 7d",
}
