// Package payload holds the rules about bodies that redaction and scoring share: how a path
// into a body is written and matched, what a key implies about its value, and when two
// numbers are equal.
package payload

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// MaxDepth is the deepest nesting that is parsed. A deeper body is treated as having no structure.
const MaxDepth = 1000

// A Path is a JSONPath pattern made of .name, ['odd.name'], [3], [*], .* and ..name. It is
// matched one step at a time while a body is walked, so it works with any body format.
type Path struct {
	steps []Step
}

// A Step is one step of a Path.
type Step struct {
	Deep     bool // may skip any number of levels first
	Wildcard bool
	Index    int // -1 in a step that names a key
	Name     string
}

// Steps returns the steps of p, which must not be changed.
func (p Path) Steps() []Step { return p.steps }

// A Cursor is the state of matching one Path during a walk: bit n is set if n steps have
// matched. The zero Cursor cannot match anything further down.
type Cursor uint64

const (
	// Root is the Cursor of every Path at the top of a body.
	Root Cursor = 1

	belowMatch Cursor = 1 << 63 // an ancestor matched the whole Path
	maxSteps          = 62
)

var (
	stepSyntax = regexp.MustCompile(`^(?:(\.\.?)(\*|[^.\[\]*\s'"]+)|(\.\.?)?\[\s*(\*|\d{1,9}|'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")\s*\])`)
	escaped    = regexp.MustCompile(`\\(?:u[0-9a-fA-F]{4}|.)`)
	plainKey   = regexp.MustCompile(`^[\pL_][\pL\pN_-]*$`)
)

// ParsePath parses a pattern such as $.holdings[*].price.
func ParsePath(text string) (Path, error) {
	rest, ok := strings.CutPrefix(text, "$")
	if !ok {
		return Path{}, fmt.Errorf("path %q must start with $, as in $.meta.requestId", text)
	}
	var p Path
	for rest != "" {
		m := stepSyntax.FindStringSubmatch(rest)
		if m == nil {
			return Path{}, fmt.Errorf("path %q cannot be read from %q on: use .name, ['odd.name'], [3], [*], .* or ..name", text, rest)
		}
		s := Step{Deep: m[1] == ".." || m[3] == "..", Index: -1}
		switch dotted, bracketed := m[2], m[4]; {
		case dotted == "*" || bracketed == "*":
			s.Wildcard = true
		case dotted != "":
			s.Name = dotted
		case bracketed[0] == '\'' || bracketed[0] == '"':
			s.Name = escaped.ReplaceAllStringFunc(bracketed[1:len(bracketed)-1], unescape)
		default:
			s.Index, _ = strconv.Atoi(bracketed) // the syntax allows at most nine digits
		}
		p.steps = append(p.steps, s)
		rest = rest[len(m[0]):]
	}
	if len(p.steps) > maxSteps {
		return Path{}, fmt.Errorf("path %q has more than %d steps: shorten it with ..name", text, maxSteps)
	}
	return p, nil
}

func unescape(sequence string) string {
	if r, _, _, err := strconv.UnquoteChar(sequence, 0); err == nil {
		return string(r)
	}
	return sequence[1:]
}

// Key moves c down to the member called name.
func (p Path) Key(c Cursor, name string) Cursor { return p.advance(c, name, -1) }

// Index moves c down to the i-th element.
func (p Path) Index(c Cursor, i int) Cursor { return p.advance(c, "", i) }

func (p Path) advance(c Cursor, name string, index int) Cursor {
	if c == 0 {
		return 0
	}
	var next Cursor
	if p.Covers(c) {
		next = belowMatch
	}
	for n, s := range p.steps {
		if c&(1<<n) == 0 {
			continue
		}
		if s.Deep {
			next |= 1 << n
		}
		if s.Wildcard || s.Index == index && s.Name == name {
			next |= 1 << (n + 1)
		}
	}
	return next
}

// At reports whether the pattern matches the value at c.
func (p Path) At(c Cursor) bool { return c&(1<<len(p.steps)) != 0 }

// Covers reports whether the pattern matches the value at c or one of its ancestors.
func (p Path) Covers(c Cursor) bool { return c&belowMatch != 0 || p.At(c) }

// LastName returns the last key name in the pattern, or "" if it has none.
func (p Path) LastName() string {
	for _, s := range slices.Backward(p.steps) {
		if s.Name != "" {
			return s.Name
		}
	}
	return ""
}

// AppendKey appends the step for the member called name to path, quoted if ParsePath needs that.
func AppendKey(path []byte, name string) []byte {
	if plainKey.MatchString(name) {
		return append(append(path, '.'), name...)
	}
	path = append(path, "['"...)
	for _, r := range name {
		switch {
		case r == '\'' || r == '\\':
			path = append(path, '\\', byte(r))
		case r < ' ':
			path = fmt.Appendf(path, `\u%04x`, r)
		default:
			path = append(path, string(r)...)
		}
	}
	return append(path, "']"...)
}
