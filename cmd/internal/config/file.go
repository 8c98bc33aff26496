package config

import (
	"reflect"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/darkfork/darkfork/internal/strictyaml"
)

// decodeScope is like strictyaml.Decode, for the top-level keys that scope uses. It checks the others too, and
// returns the first mistake in each as ignored.
func decodeScope(f File, scope Scope, into *Config) (ignored []error, err error) {
	root, err := strictyaml.Parse(f.Text)
	if root == nil || err != nil {
		return nil, strictyaml.InFile(f.Name, err)
	}
	var unused [][]*yaml.Node
	if root.Kind == yaml.MappingNode {
		var used []*yaml.Node
		known := strictyaml.Keys(reflect.TypeFor[Config]())
		for pair := range slices.Chunk(root.Content, 2) {
			if key := pair[0].Value; !scope.uses(key) && (known[key] != nil || scope.only != nil) { // an unknown key may be a misspelling of one in use
				unused = append(unused, pair)
			} else {
				used = append(used, pair...)
			}
		}
		root.Content = used
	}
	if err := strictyaml.DecodeNode(root, into); err != nil {
		return nil, strictyaml.InFile(f.Name, err)
	}
	for _, pair := range unused {
		var other Config
		if err := strictyaml.DecodeNode(&yaml.Node{Kind: yaml.MappingNode, Line: root.Line, Content: pair}, &other); err != nil {
			ignored = append(ignored, strictyaml.InFile(f.Name, err))
		} else if pair[0].Value == "parity" {
			into.Parity.Rules = other.Parity.Rules // for RedactOptions
		}
	}
	return ignored, nil
}
