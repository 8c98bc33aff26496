package openapi

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// A node is a value of the document. At most one field is set. JSON is not read as YAML, which
// refuses some of its escapes and builds a tree of all the schemas.
type node struct {
	json   gjson.Result
	yaml   *yaml.Node
	object object
}

type object []member

type member struct {
	key   string
	value node
}

func parseDocument(text []byte) (node, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), text)
	if err != nil {
		return node{}, err
	}
	start := bytes.TrimSpace(text)
	switch {
	case bytes.HasPrefix(start, []byte("<")):
		return node{}, errors.New("it is HTML or XML: save the document itself, and not the page that shows it")
	case bytes.HasPrefix(start, []byte("```")):
		return node{}, errors.New("it starts with a Markdown fence: remove the lines of ```")
	case json.Valid(text):
		return node{json: gjson.ParseBytes(text)}, nil
	}
	root, err := parseYAML(text)
	if err != nil && bytes.HasPrefix(start, []byte("{")) {
		if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(text, new(struct{}))); ok {
			return node{}, fmt.Errorf("line %d: %w: this is not JSON", 1+bytes.Count(text[:syntax.Offset], []byte("\n")), syntax)
		}
	}
	return node{yaml: root}, err
}

// parseYAML returns the only document in text that is not empty.
func parseYAML(text []byte) (root *yaml.Node, err error) {
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF) && root == nil:
			return nil, errors.New("it is empty")
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, fmt.Errorf("%s: this is not YAML; look for tabs, odd spaces, stray marks and missing quotes", strings.TrimPrefix(err.Error(), "yaml: "))
		case document.Content[0].Tag == "!!null":
		case root != nil:
			return nil, fmt.Errorf("line %d: a second document begins here: merge it into the first", document.Content[0].Line)
		default:
			root = document.Content[0]
		}
	}
}

func fromYAML(n *yaml.Node) node {
	if n.Kind == yaml.AliasNode {
		n = n.Alias
	}
	return node{yaml: n}
}

func (n node) exists() bool { return n.json.Exists() || n.yaml != nil || n.object != nil }

// text returns a scalar as it is written, so that the version 3.0 is not the number 3.
func (n node) text() string {
	if n.yaml != nil && n.yaml.Tag != "!!null" {
		return strings.TrimSpace(n.yaml.Value)
	}
	return strings.TrimSpace(n.json.String())
}

// get returns the first member called key, or the zero node.
func (n node) get(key string) node {
	for _, m := range n.members() {
		if m.key == key {
			return m.value
		}
	}
	return node{}
}

func (n node) elements() (all []node) {
	if n.yaml != nil && n.yaml.Kind == yaml.SequenceNode {
		for _, element := range n.yaml.Content {
			all = append(all, fromYAML(element))
		}
	}
	if n.json.IsArray() {
		for _, element := range n.json.Array() {
			all = append(all, node{json: element})
		}
	}
	return all
}

// members returns an object's members in a new slice. Those that YAML's << merges in come last.
func (n node) members() object {
	all := slices.Clone(n.object)
	if n.json.IsObject() {
		for key, value := range n.json.ForEach {
			all = append(all, member{strings.TrimSpace(key.Str), node{json: value}})
		}
	}
	for i, mappings := 0, []*yaml.Node{n.yaml}; i < len(mappings) && i < maxRefs; i++ {
		if mappings[i] == nil || mappings[i].Kind != yaml.MappingNode {
			continue
		}
		for pair := range slices.Chunk(mappings[i].Content, 2) {
			value := fromYAML(pair[1])
			if pair[0].Tag != "!!merge" {
				all = append(all, member{fromYAML(pair[0]).text(), value})
				continue
			}
			for _, merged := range append(value.elements(), value) {
				mappings = append(mappings, merged.yaml)
			}
		}
	}
	return all
}
