// Package extract takes values out of an answer, for later requests to use.
package extract

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/darkfork/darkfork/internal/inflate"
	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/proxy/replay/internal/template"
)

// maxDepth limits how deep a body is searched, since each level scans everything below
// it again.
const maxDepth = 64

// A Source says where in an answer to find a value: a header, a cookie or a JSONPath.
type Source struct {
	header, cookie string
	path           payload.Path
	lists          []payload.Path // the prefix of path before each [*]
}

// Parse reads a JSONPath, header:NAME or cookie:NAME.
func Parse(text string) (s Source, err error) {
	kind, name, _ := strings.Cut(text, ":")
	name = strings.TrimSpace(name)
	switch {
	case kind == "header" && name != "":
		return Source{header: name}, nil
	case kind == "cookie" && name != "":
		return Source{cookie: name}, nil
	case !strings.HasPrefix(text, "$"):
		return s, fmt.Errorf("%q is not a place in an answer: write a path such as $.accounts[*].id, header:NAME or cookie:NAME", text)
	}
	parts := strings.Split(text, "[*]")
	for i := 1; i < len(parts); i++ {
		if list, err := payload.ParsePath(strings.Join(parts[:i], "[*]")); err == nil {
			s.lists = append(s.lists, list)
		}
	}
	s.path, err = payload.ParsePath(text)
	return s, err
}

// Extract returns the values at s in an answer. It returns no values and no error only
// if the path leads through an empty list. An error never quotes the answer.
func (s Source) Extract(header http.Header, body []byte, maxBody int) ([]template.Value, error) {
	switch {
	case s.header != "":
		return singleValue(header.Get(s.header))
	case s.cookie != "":
		for _, cookie := range slices.Backward((&http.Response{Header: header}).Cookies()) {
			if cookie.Name == s.cookie {
				return singleValue(cookie.Value)
			}
		}
		return singleValue("")
	}
	body, err := inflate.Body(header, body, maxBody)
	text := strings.TrimPrefix(string(body), "\ufeff")
	if err != nil || !gjson.Valid(text) {
		return nil, errors.New("production's answer is not JSON, or is over max_body")
	}
	document := gjson.Parse(text)
	var values []template.Value
	for _, found := range findAll(s.path, document, payload.Root, maxDepth) {
		if found.Type != gjson.Null {
			values = append(values, valueOf(found))
		}
	}

	// A wrong path must not look like a client with no accounts. So every element at
	// each [*] must lead to a list for the next [*], and every element at the last to a
	// value.
	wanted := 1
	for _, list := range s.lists {
		found := slices.DeleteFunc(findAll(list, document, payload.Root, maxDepth), func(r gjson.Result) bool { return r.Type != gjson.JSON })
		if len(found) < wanted {
			return nil, errNotFound
		}
		wanted = 0
		for _, elements := range found {
			elements.ForEach(func(_, _ gjson.Result) bool { wanted++; return true })
		}
	}
	switch {
	case len(values) >= wanted:
		return values, nil
	case len(values) > 0:
		return nil, errors.New("production's answer has it in only some elements of the list")
	}
	return nil, errNotFound
}

var errNotFound = errors.New("production's answer does not have it")

func singleValue(text string) ([]template.Value, error) {
	if text == "" {
		return nil, errNotFound
	}
	return []template.Value{{Text: text}}, nil
}

func findAll(p payload.Path, value gjson.Result, c payload.Cursor, depth int) (found []gjson.Result) {
	if p.At(c) {
		return []gjson.Result{value}
	}
	if c == 0 || depth == 0 || value.Type != gjson.JSON {
		return nil
	}
	value.ForEach(func(key, child gjson.Result) bool {
		if key.Type == gjson.String {
			found = append(found, findAll(p, child, p.Key(c, key.Str), depth-1)...)
		} else {
			found = append(found, findAll(p, child, p.Index(c, int(key.Num)), depth-1)...)
		}
		return true
	})
	return found
}

// valueOf keeps a number's original text, since a float would round a long id.
func valueOf(r gjson.Result) template.Value {
	if r.Type == gjson.String {
		return template.Value{Text: r.Str, JSON: r.Raw}
	}
	return template.Value{Text: r.Raw, JSON: r.Raw}
}

// Elements returns the elements of a value that is a JSON array, or else the value.
func Elements(v template.Value) (elements []template.Value) {
	list := gjson.Parse(v.JSON)
	if !list.IsArray() {
		return []template.Value{v}
	}
	for _, element := range list.Array() {
		elements = append(elements, valueOf(element))
	}
	return elements
}
