// Package openapi lists the operations of an OpenAPI document, in version 2.0 or 3.x. It reads only
// paths, methods and servers, so a mistake in a schema does not stop it.
package openapi

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// MaxOperations bounds the operations of a document, counted once for each of their paths.
const MaxOperations = 100_000

// maxRefs bounds a chain of path items that refer to each other.
const maxRefs = 16

// An Operation is a method on a path.
type Operation struct {
	Method string
	// Paths has a route's template, such as /v1/pets/{petId}, for each prefix that its servers have.
	Paths []string
}

// String returns the method and the paths, with spaces between them.
func (o Operation) String() string { return o.Method + " " + strings.Join(o.Paths, " ") }

var (
	methods      = []string{"GET", "PUT", "POST", "DELETE", "OPTIONS", "HEAD", "PATCH", "TRACE", "QUERY"}
	methodSyntax = regexp.MustCompile(`^[A-Za-z-]+$`)
)

// Parse returns the operations of a document in YAML or JSON, in its order. Those that differ only in
// the names of their parameters, or after a ? or #, count as one.
func Parse(text []byte) ([]Operation, error) {
	root, err := parseDocument(text)
	if err != nil {
		return nil, err
	}
	d := document{root: root, seen: map[string]bool{}}
	var prefixes []string
	switch version := cmp.Or(root.get("openapi").text(), root.get("swagger").text()); {
	case version == "":
		return nil, errors.New("it has no openapi or swagger key at its top: give an OpenAPI document of version 2.0 or 3.x")
	case version == "2" || strings.HasPrefix(version, "2."):
		prefixes = []string{cleanPrefix(root.get("basePath").text())}
	case version == "3" || strings.HasPrefix(version, "3."):
		prefixes = prefixesOf(root, []string{""})
	default:
		return nil, fmt.Errorf("it is of version %q: give an OpenAPI document of version 2.0 or 3.x", version)
	}
	paths, err := d.resolve(root.get("paths"))
	if err != nil {
		return nil, fmt.Errorf("paths: %w", err)
	}
	for _, p := range paths.members() {
		if strings.HasPrefix(p.key, "x-") {
			continue
		}
		if err := d.addPath(p.key, p.value, prefixes); err != nil {
			return nil, fmt.Errorf("path %q: %w", p.key, err)
		}
	}
	if len(d.operations) == 0 {
		return nil, errors.New("it has no operation under paths: check that the file is whole, and how it is indented")
	}
	return d.operations, nil
}

type document struct {
	root       node
	operations []Operation
	seen       map[string]bool // each method and template so far, without the names of placeholders
}

func (d *document) addPath(path string, item node, prefixes []string) error {
	if !strings.HasPrefix(path, "/") {
		return errors.New("a path must start with /: check how the file is indented")
	}
	item, err := d.resolve(item)
	if err != nil {
		return err
	}
	prefixes = prefixesOf(item, prefixes)
	operations := slices.DeleteFunc(item.members(), func(m member) bool { return !slices.Contains(methods, strings.ToUpper(m.key)) })
	for _, m := range append(operations, item.get("additionalOperations").members()...) {
		if !methodSyntax.MatchString(m.key) {
			return fmt.Errorf("%q is not a method", m.key)
		}
		o := Operation{Method: strings.ToUpper(m.key)}
		for _, prefix := range prefixesOf(m.value, prefixes) {
			template, err := templateOf(prefix + path)
			if err != nil {
				return err
			}
			if key := o.Method + " " + parameter.ReplaceAllString(template, "{}"); !d.seen[key] {
				d.seen[key] = true
				o.Paths = append(o.Paths, template)
			}
		}
		if len(d.seen) > MaxOperations {
			return fmt.Errorf("there are over %d operations: leave out those of other services", MaxOperations)
		}
		if o.Paths != nil {
			d.operations = append(d.operations, o)
		}
	}
	return nil
}

var pointerEscapes = strings.NewReplacer("~1", "/", "~0", "~")

// resolve returns an object with the members of the one that its $ref names. Its own come first.
func (d *document) resolve(n node) (node, error) {
	var all object
	for range maxRefs {
		all = append(all, slices.DeleteFunc(n.members(), func(m member) bool { return m.key == "$ref" })...)
		ref := n.get("$ref").text()
		if ref == "" {
			return node{object: all}, nil
		}
		pointer, isLocal := strings.CutPrefix(ref, "#/")
		if !isLocal {
			return node{}, fmt.Errorf("$ref %q is in another file: bundle the document into one, as `redocly bundle` does", ref)
		}
		n = d.root
		for key := range strings.SplitSeq(pointer, "/") {
			unescaped, _ := url.PathUnescape(key) // "" if it has a % of its own
			n = n.get(pointerEscapes.Replace(cmp.Or(unescaped, key)))
		}
		if !n.exists() {
			return node{}, fmt.Errorf("$ref %q names nothing in the document", ref)
		}
	}
	return node{}, fmt.Errorf("its $ref goes round in a circle, or through more than %d others", maxRefs)
}
