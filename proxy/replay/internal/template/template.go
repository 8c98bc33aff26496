// Package template fills values into a request, each escaped for where it
// stands, so that a value never becomes part of the request's structure.
package template

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/darkfork/darkfork/internal/placeholder"
	"github.com/darkfork/darkfork/internal/propagation"
)

// A Value is what a placeholder stands for.
type Value struct {
	Text string
	JSON string // how it was written, if it came from JSON
}

// A Lookup returns the value of a placeholder, or why it has none.
type Lookup func(name string) (Value, error)

// An escape spells a value for one place, or says why it cannot stand there.
type escape func(Value) (string, error)

// A text is a string with placeholders, each between two literals.
type text struct {
	literals, names []string
	escapes         []escape
}

// parseText gives every placeholder the same escape.
func parseText(source string, e escape) (text, error) {
	literals, names := placeholder.Split(source)
	if slices.ContainsFunc(literals, func(l string) bool { return strings.Contains(l, "{{") }) {
		return text{}, errors.New("a {{ opens no placeholder: write {{name}}")
	}
	return text{literals, names, slices.Repeat([]escape{e}, len(names))}, nil
}

// fill's errors name the placeholder, and never its value.
func (t text) fill(lookup Lookup) (string, error) {
	if len(t.names) == 0 {
		return t.literals[0], nil
	}
	var b strings.Builder
	for i, name := range t.names {
		value, err := lookup(name)
		var escaped string
		if err == nil {
			escaped, err = t.escapes[i](value)
		}
		if err != nil {
			return "", fmt.Errorf("{{%s}} %w", name, err)
		}
		b.WriteString(t.literals[i])
		b.WriteString(escaped)
	}
	b.WriteString(t.literals[len(t.names)])
	return b.String(), nil
}

// Headers are headers whose values have placeholders.
type Headers struct {
	keys   []string
	values []text
}

// ParseHeaders reads sets of headers, of which a later one replaces an earlier.
func ParseHeaders(sets ...map[string]string) (Headers, error) {
	merged := map[string]string{}
	for _, set := range sets {
		for _, key := range slices.Sorted(maps.Keys(set)) {
			merged[http.CanonicalHeaderKey(key)] = set[key]
		}
	}
	h := Headers{keys: slices.Sorted(maps.Keys(merged))}
	for _, key := range h.keys {
		value, err := parseText(merged[key], inHeader)
		literal := strings.Join(value.literals, "")
		switch {
		case err != nil:
			return h, fmt.Errorf("the header %s: %w", key, err)
		case !httpguts.ValidHeaderFieldName(key):
			return h, fmt.Errorf("%q is not a header's name: use letters, digits and dashes", key)
		case !httpguts.ValidHeaderFieldValue(literal):
			return h, fmt.Errorf("the header %s holds a line break or the like: remove it", key)
		case key == "Content-Length" || key == "Transfer-Encoding" || strings.HasPrefix(key, propagation.Prefix):
			return h, fmt.Errorf("the header %s is darkfork's to set: remove it", key)
		case key == "Host" && len(value.names) > 0:
			return h, errors.New("a placeholder may not choose the host: write the Host header out")
		case key == "Cookie" && literal != "":
			value.escapes = slices.Repeat([]escape{inCookie}, len(value.names))
		}
		h.values = append(h.values, value)
	}
	return h, nil
}

// Names lists the placeholders.
func (h Headers) Names() (names []string) {
	for _, value := range h.values {
		names = append(names, value.names...)
	}
	return names
}

// Has reports whether the header with this canonical name is set or removed.
func (h Headers) Has(key string) bool { return slices.Contains(h.keys, key) }

// Fill sets the headers in to. One that is empty is removed.
func (h Headers) Fill(to http.Header, lookup Lookup) error {
	for i, key := range h.keys {
		value, err := h.values[i].fill(lookup)
		if err != nil {
			return err
		}
		if to[key] = []string{value}; value == "" {
			delete(to, key)
		}
	}
	return nil
}

func inHeader(v Value) (string, error) {
	if !httpguts.ValidHeaderFieldValue(v.Text) {
		return "", errors.New("holds a line break or the like, and cannot stand in a header")
	}
	return v.Text, nil
}

// Cookies have no escapes that servers agree on.
func inCookie(v Value) (string, error) {
	if strings.Contains(v.Text, ";") {
		return "", errors.New("holds a semicolon, and cannot stand in a cookie")
	}
	return inHeader(v)
}
