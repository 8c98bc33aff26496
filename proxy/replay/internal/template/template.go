// Package template fills placeholders in a request. Each value is escaped for its
// context (path, query, header, JSON, XML), so that it cannot change the request's
// structure.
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
	JSON string // the raw JSON, if the value came from JSON
}

// A Lookup returns the value of a placeholder, or why it has none.
type Lookup func(name string) (Value, error)

// An escaper encodes a value for one context, or returns an error if it is not allowed
// there.
type escaper func(Value) (string, error)

// A text is a string with placeholders, each between two literals.
type text struct {
	literals, names []string
	escapers        []escaper
}

// parseText splits source at its placeholders, and gives them all the same escaper.
func parseText(source string, e escaper) (text, error) {
	literals, names := placeholder.Split(source)
	if slices.ContainsFunc(literals, func(l string) bool { return strings.Contains(l, "{{") }) {
		return text{}, errors.New("a {{ opens no placeholder: write {{name}}")
	}
	return text{literals, names, slices.Repeat([]escaper{e}, len(names))}, nil
}

// fill replaces the placeholders. Its errors name a placeholder, but never its value.
func (t text) fill(lookup Lookup) (string, error) {
	if len(t.names) == 0 {
		return t.literals[0], nil
	}
	var b strings.Builder
	for i, name := range t.names {
		value, err := lookup(name)
		var escaped string
		if err == nil {
			escaped, err = t.escapers[i](value)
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

// ParseHeaders merges and parses sets of headers. If two sets have the same header, the
// later one wins.
func ParseHeaders(sets ...map[string]string) (Headers, error) {
	merged := map[string]string{}
	for _, set := range sets {
		for _, key := range slices.Sorted(maps.Keys(set)) {
			merged[http.CanonicalHeaderKey(key)] = set[key]
		}
	}
	h := Headers{keys: slices.Sorted(maps.Keys(merged))}
	for _, key := range h.keys {
		value, err := parseText(merged[key], escapeHeader)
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
			value.escapers = slices.Repeat([]escaper{escapeCookie}, len(value.names))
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

// Fill sets the headers in to. A header whose value is empty is removed instead.
func (h Headers) Fill(to http.Header, lookup Lookup) error {
	for i, key := range h.keys {
		value, err := h.values[i].fill(lookup)
		if err != nil {
			return err
		}
		to[key] = []string{value}
		if value == "" {
			delete(to, key)
		}
	}
	return nil
}

func escapeHeader(v Value) (string, error) {
	if !httpguts.ValidHeaderFieldValue(v.Text) {
		return "", errors.New("holds a line break or the like, and cannot stand in a header")
	}
	return v.Text, nil
}

// escapeCookie rejects a semicolon, since servers do not agree on a way to escape one.
func escapeCookie(v Value) (string, error) {
	if strings.Contains(v.Text, ";") {
		return "", errors.New("holds a semicolon, and cannot stand in a cookie")
	}
	return escapeHeader(v)
}
