package config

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
	root, err := parse(text)
	if root != nil && err == nil {
		err = decode(root, into)
	}
	return inFile(name, err)
}

// decodeScope is like Decode, for the top-level keys that scope uses. It checks the others too, and
// returns the first mistake in each as ignored.
func decodeScope(f File, scope Scope, into *Config) (ignored []error, err error) {
	root, err := parse(f.Text)
	if root == nil || err != nil {
		return nil, inFile(f.Name, err)
	}
	var unused [][]*yaml.Node
	if root.Kind == yaml.MappingNode {
		var used []*yaml.Node
		known := yamlKeys(reflect.TypeFor[Config]())
		for pair := range slices.Chunk(root.Content, 2) {
			if key := pair[0].Value; !scope.uses(key) && (known[key] != nil || scope.only != nil) { // an unknown key may be a misspelling of one in use
				unused = append(unused, pair)
			} else {
				used = append(used, pair...)
			}
		}
		root.Content = used
	}
	if err := decode(root, into); err != nil {
		return nil, inFile(f.Name, err)
	}
	for _, pair := range unused {
		var other Config
		if err := decode(&yaml.Node{Kind: yaml.MappingNode, Line: root.Line, Content: pair}, &other); err != nil {
			ignored = append(ignored, inFile(f.Name, err))
		} else if pair[0].Value == "parity" {
			into.Parity.Rules = other.Parity.Rules // for RedactOptions
		}
	}
	return ignored, nil
}

// inFile returns err as one line that starts with the file's name, or nil if err is nil.
func inFile(name string, err error) error {
	if err == nil {
		return nil
	}
	if list, ok := errors.AsType[*yaml.TypeError](err); ok {
		err = errors.New(list.Errors[0])
	}
	return fmt.Errorf("%s: %s", name, strings.TrimPrefix(err.Error(), "yaml: "))
}

// parse returns the only non-empty document in text, or nil if there is none.
func parse(text []byte) (root *yaml.Node, err error) {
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

func decode(root *yaml.Node, into any) error {
	if err := checkNode(root, reflect.TypeOf(into), "the file"); err != nil {
		return err
	}
	return root.Decode(into)
}

func errorAt(n *yaml.Node, format string, args ...any) error {
	return fmt.Errorf("line %d: %s", n.Line, fmt.Sprintf(format, args...))
}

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
	case n.Kind == yaml.ScalarNode && t == reflect.TypeFor[Leg]():
		*n = yaml.Node{Kind: yaml.MappingNode, Line: n.Line, Content: []*yaml.Node{{Kind: yaml.ScalarNode, Value: "url"}, &short}}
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
			return errorAt(n, "%s: %q is not %s", key, n.Value, typeHints[strings.ToLower(t.Name())])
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
		case name.Tag == "!!merge" && value.Alias != nil && value.Alias.Line >= n.Line:
			return errorAt(name, "this merges itself: remove the <<")
		case name.Tag == "!!merge":
		case t.Kind() == reflect.Map:
			valueType = t.Elem()
		default:
			valueType, known = yamlKeys(t)[name.Value]
		}
		if !known {
			return errorAt(name, "unknown key %q: %s", name.Value, Suggest(name.Value, slices.Sorted(maps.Keys(yamlKeys(t)))))
		}
		if err := checkNode(value, valueType, name.Value); err != nil {
			return err
		}
	}
	return nil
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

func yamlKeys(t reflect.Type) map[string]reflect.Type {
	keys := map[string]reflect.Type{}
	for _, field := range reflect.VisibleFields(t) {
		if key := yamlKey(field); key != "" {
			keys[key] = field.Type
		}
	}
	return keys
}

// yamlKey returns the key of field, or "" if the file cannot set it by a key of its own.
func yamlKey(field reflect.StructField) string {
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
