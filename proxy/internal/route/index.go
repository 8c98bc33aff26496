package route

import (
	"strings"

	"github.com/darkfork/darkfork/internal/urltext"
)

// An index holds templates by the segments of their paths. An OpenAPI document may declare thousands,
// and production's leg must not wait while each is tried.
type index struct {
	literals map[string]*index
	any      *index // for a segment that has a placeholder
	// ending holds the templates whose paths end here, and open those whose next segment is {name...}.
	ending, open []*Template
}

// add must be called in the order of the templates' ranks.
func (x *index) add(t *Template) {
	for _, p := range t.segments {
		switch {
		case p.rest:
			x.open = append(x.open, t)
			return
		case p.name != "":
			if x.any == nil {
				x.any = new(index)
			}
			x = x.any
		default:
			if x.literals == nil {
				x.literals = map[string]*index{}
			}
			if x.literals[p.before] == nil {
				x.literals[p.before] = new(index)
			}
			x = x.literals[p.before]
		}
	}
	x.ending = append(x.ending, t)
}

// A search finds the first template that a request matches.
type search struct {
	method, target string

	template *Template // nil if none matches
	params   params
}

func (x *index) find(method, target string) (*Template, params) {
	s := search{method: method, target: target}
	path, _, _ := strings.Cut(target, "?")
	s.descend(x, path)
	return s.template, s.params
}

// descend searches x for the rest of a path, which is one segment or more.
func (s *search) descend(x *index, path string) {
	s.try(x.open)
	segment, rest, more := strings.Cut(path, "/")
	for _, next := range [...]*index{x.literals[urltext.UnescapePath(segment)], x.any} {
		switch {
		case next == nil:
		case more:
			s.descend(next, rest)
		default:
			s.try(next.ending)
		}
	}
}

func (s *search) try(templates []*Template) {
	for _, t := range templates {
		if s.template != nil && s.template.rank < t.rank {
			return
		}
		if found, ok := t.match(s.method, s.target); ok {
			s.template, s.params = t, found
		}
	}
}
