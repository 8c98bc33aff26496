package replay

import (
	"slices"

	"github.com/darkfork/darkfork/internal/placeholder"
	"github.com/darkfork/darkfork/proxy/replay/internal/template"
)

// secrets holds the environment variables that the templates use. All are loaded before
// the first request, and after that it is read-only.
type secrets struct {
	masked bool // in a dry run, get returns masks instead of values
	byName map[string]template.Value
	values []string
}

// load reads the environment variable for a placeholder such as env.TOKEN. For any other
// name it returns false.
func (s *secrets) load(name string) (isVariable bool, err error) {
	value, err := placeholder.Env(name)
	if value == "" {
		return false, err
	}
	if s.byName == nil {
		s.byName = map[string]template.Value{}
	}
	s.byName[name] = template.Value{Text: value}
	if !slices.Contains(s.values, value) {
		s.values = append(s.values, value)
	}
	return true, nil
}

func (s *secrets) get(name string) (template.Value, bool) {
	value, found := s.byName[name]
	if found && s.masked {
		return mask(name), true
	}
	return value, found
}

// lookupOrDummy returns a variable's real value, and a dummy for any other name. It is
// for checking a template before there is a client to fill it with.
func (s *secrets) lookupOrDummy(name string) (template.Value, error) {
	if value, found := s.byName[name]; found {
		return value, nil
	}
	return template.Value{Text: "1"}, nil
}
