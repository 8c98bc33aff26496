package route

import (
	"slices"
	"strings"

	"github.com/darkfork/darkfork/internal/urltext"
)

// A param is the value that a request has in the place of a placeholder.
type param struct {
	name, value string
	raw         bool // value is the rest of a path, still escaped
}

type params []param

func (ps params) get(name string) (param, bool) {
	i := slices.IndexFunc(ps, func(p param) bool { return p.name == name })
	if i < 0 {
		return param{}, false
	}
	return ps[i], true
}

// Matches reports whether a request fits t. target is its path and query.
func (t *Template) Matches(method, target string) bool {
	_, ok := t.match(method, target)
	return ok
}

func (t *Template) match(method, target string) (found params, ok bool) {
	if t.method != "" && t.method != method {
		return nil, false
	}
	path, query, _ := strings.Cut(target, "?")
	more := true
	for _, p := range t.segments {
		if !more {
			return nil, false
		}
		if p.rest {
			found, more = append(found, param{p.name, path, true}), false
			break
		}
		var segment string
		segment, path, more = strings.Cut(path, "/")
		found, ok = p.match(urltext.UnescapePath(segment), found)
		if !ok {
			return nil, false
		}
	}
	if more {
		return nil, false
	}
	for _, q := range t.query {
		value, present := queryValue(query, q.key)
		found, ok = q.match(value, found)
		if !ok || !present {
			return nil, false
		}
	}
	return found, true
}

// match appends the values of p's placeholders to found. One that another follows takes as little as it can.
func (p pattern) match(text string, found params) (params, bool) {
	if p.name == "" {
		return found, text == p.before
	}
	text, hasPrefix := strings.CutPrefix(text, p.before)
	if p.next != nil {
		end := 1 + strings.Index(text[min(1, len(text)):], p.after)
		if !hasPrefix || end == 0 {
			return nil, false
		}
		return p.next.match(text[end+len(p.after):], append(found, param{name: p.name, value: text[:end]}))
	}
	text, hasSuffix := strings.CutSuffix(text, p.after)
	if !hasPrefix || !hasSuffix || text == "" {
		return nil, false
	}
	return append(found, param{name: p.name, value: text}), true
}
