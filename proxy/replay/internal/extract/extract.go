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

// maxDepth is how far down a body is searched. Each level scans what lies below it again.
const maxDepth = 64

// A Source is a place in an answer.
type Source struct {
	header, cookie string
	path           payload.Path
	lists          []payload.Path // what stands before each [*] of path
}

// Parse reads a JSONPath, header:NAME or cookie:NAME.
func Parse(text string) (s Source, err error) {
	kind, name, _ := strings.Cut(text, ":")
	switch name = strings.TrimSpace(name); {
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

// From returns the values in an answer. There are none only if the answer holds
// an empty list where they would be. An error quotes nothing of the answer.
func (s Source) From(header http.Header, body []byte, maxBody int) ([]template.Value, error) {
	switch {
	case s.header != "":
		return one(header.Get(s.header))
	case s.cookie != "":
		for _, cookie := range slices.Backward((&http.Response{Header: header}).Cookies()) {
			if cookie.Name == s.cookie {
				return one(cookie.Value)
			}
		}
		return one("")
	}
	body, err := inflate.Body(header, body, maxBody)
	text := strings.TrimPrefix(string(body), "\ufeff")
	if err != nil || !gjson.Valid(text) {
		return nil, errors.New("production's answer is not JSON, or is over max_body")
	}
	document := gjson.Parse(text)
	var values []template.Value
	for _, found := range all(s.path, document, payload.Root, maxDepth) {
		if found.Type != gjson.Null {
			values = append(values, valueOf(found))
		}
	}

	// A path that misses must not look like a client who has no accounts, so each
	// element of a list has to lead to a list of its own, and at last to a value.
	wanted := 1
	for _, list := range s.lists {
		found := slices.DeleteFunc(all(list, document, payload.Root, maxDepth), func(r gjson.Result) bool { return r.Type != gjson.JSON })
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

func one(text string) ([]template.Value, error) {
	if text == "" {
		return nil, errNotFound
	}
	return []template.Value{{Text: text}}, nil
}

func all(p payload.Path, value gjson.Result, c payload.Cursor, depth int) (found []gjson.Result) {
	if p.At(c) {
		return []gjson.Result{value}
	}
	if c == 0 || depth == 0 || value.Type != gjson.JSON {
		return nil
	}
	value.ForEach(func(key, child gjson.Result) bool {
		if key.Type == gjson.String {
			found = append(found, all(p, child, p.Key(c, key.Str), depth-1)...)
		} else {
			found = append(found, all(p, child, p.Index(c, int(key.Num)), depth-1)...)
		}
		return true
	})
	return found
}

// valueOf spells a number as it came, since a float would round a long id.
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
