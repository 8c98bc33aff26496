package translate

import (
	"fmt"
	"net/http"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/darkfork/darkfork/internal/body/edit"
	"github.com/darkfork/darkfork/internal/payload"
)

// A Rule is one entry of a route's mints.
type Rule struct {
	header string // canonical; empty if the rule has a path
	path   payload.Path
}

// ParseRule reads a path into a body, such as $.quoteRef, or header:NAME.
func ParseRule(text string) (Rule, error) {
	if name, ok := strings.CutPrefix(text, "header:"); ok {
		if name = strings.TrimSpace(name); !httpguts.ValidHeaderFieldName(name) {
			return Rule{}, fmt.Errorf("%q is not a header's name: use letters, digits and dashes", name)
		}
		return Rule{header: http.CanonicalHeaderKey(name)}, nil
	}
	path, err := payload.ParsePath(text)
	return Rule{path: path}, err
}

// advance moves a cursor of r down one step. A member that may repeat is matched with and without
// an index, and an HTML element by its tag and by its selector.
func (r Rule) advance(c payload.Cursor, step edit.Step) payload.Cursor {
	if step.Name == "" {
		return r.path.Index(c, step.Index)
	}
	next := r.path.Key(c, step.Name)
	if step.Selector != "" {
		next |= r.path.Key(c, step.Selector)
	}
	if step.Index >= 0 {
		next |= r.path.Index(next, step.Index)
	}
	return next
}
