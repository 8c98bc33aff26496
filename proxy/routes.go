package proxy

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// A Route says how to treat the requests that match a template.
type Route struct {
	// Match is a method and a template, as in "GET /clients/{client}" or
	// "GET /get.do?cid={client}". Without a method it matches them all. {name}
	// stands for a segment or a part of one, and a last {name...} for the rest of
	// the path. A request may have more query fields than the template.
	Match string `yaml:"match"`
	// TestURL is the path and query for the test leg, if they differ. It may use
	// Match's placeholders, and {client}. Other query fields are passed on.
	TestURL string `yaml:"test_url"`
	// Read says whether the requests are free of side effects. Nil means that GET,
	// HEAD and OPTIONS are.
	Read *bool `yaml:"read"`
	// NameBy makes a route of each value of a source, such as body:operationName
	// or header:SOAPAction.
	NameBy string `yaml:"name_by"`
	// Fork set to false sends the requests to production alone.
	Fork *bool `yaml:"fork"`
}

// Validate reports what New would say is wrong with the route.
func (r Route) Validate() error {
	_, err := compileRoute(r)
	return err
}

type route struct {
	method   string // empty for any
	template string
	segments []pattern
	query    []queryPattern
	testURL  string
	read     *bool
	fork     bool
	nameBy   *source
}

// A pattern is literal text, or a placeholder with literal text around it.
type pattern struct {
	before, name, after string
	rest                bool
}

type queryPattern struct {
	key string
	pattern
}

type capturedValue struct {
	name, value string
	raw         bool // value is the rest of a path, still escaped
}

var (
	placeholder = regexp.MustCompile(`\{([A-Za-z_][\w-]*)(\.\.\.)?\}`)
	matchSyntax = regexp.MustCompile(`^(?:([A-Za-z-]+|\*) +)?(/[^\s#]*)$`)
)

func compileRoutes(routes []Route) ([]route, error) {
	compiled := make([]route, len(routes))
	for i, r := range routes {
		var err error
		if compiled[i], err = compileRoute(r); err != nil {
			return nil, err
		}
	}
	return compiled, nil
}

func compileRoute(r Route) (route, error) {
	m := matchSyntax.FindStringSubmatch(strings.TrimSpace(r.Match))
	if m == nil {
		return route{}, fmt.Errorf("route %q: match needs a method and a path, as in 'GET /clients/{client}'", r.Match)
	}
	c := route{method: strings.ToUpper(strings.Trim(m[1], "*")), template: m[2], testURL: r.TestURL, read: r.Read, fork: r.Fork == nil || *r.Fork}
	err := c.compileTemplate()
	if err == nil && r.TestURL != "" {
		err = c.checkTestURL()
	}
	if err == nil && r.NameBy != "" {
		c.nameBy = new(source)
		if *c.nameBy, err = parseSource(r.NameBy); err == nil && !slices.Contains([]string{"header", "query", "body"}, c.nameBy.kind) {
			err = fmt.Errorf("name_by %q would make a route of each client: use header:NAME, query:NAME or body:PATH", r.NameBy)
		}
	}
	if err != nil {
		return route{}, fmt.Errorf("route %q: %w", r.Match, err)
	}
	return c, nil
}

func (r *route) compileTemplate() error {
	path, query, _ := strings.Cut(r.template, "?")
	segments := strings.Split(path, "/")
	for i, segment := range segments {
		p, err := parsePattern(segment, unescapePath)
		if err != nil {
			return err
		}
		if p.rest && (i < len(segments)-1 || p.before+p.after != "") {
			return errors.New("{name...} must be the whole last segment")
		}
		if segment == "*" || segment == "**" || strings.HasPrefix(segment, ":") {
			return fmt.Errorf("%s is not a placeholder: write {name} for a segment, or {name...} for the rest", segment)
		}
		r.segments = append(r.segments, p)
	}
	for field := range strings.FieldsFuncSeq(query, func(c rune) bool { return c == '&' }) {
		key, value, _ := strings.Cut(field, "=")
		p, err := parsePattern(value, unescapeQuery)
		if err != nil || p.rest || strings.ContainsAny(key, "{}") {
			return fmt.Errorf("write the query field %q as key=value or key={name}", field)
		}
		r.query = append(r.query, queryPattern{unescapeQuery(key), p})
	}
	names := r.placeholders()
	if slices.Sort(names); len(slices.Compact(names)) < len(names) {
		return errors.New("two placeholders have one name: rename one")
	}
	return nil
}

func parsePattern(text string, unescape func(string) string) (pattern, error) {
	p := pattern{before: text}
	if m := placeholder.FindStringSubmatchIndex(text); m != nil {
		p = pattern{before: text[:m[0]], name: text[m[2]:m[3]], after: text[m[1]:], rest: m[4] >= 0}
	}
	if strings.ContainsAny(p.before+p.after, "{}") {
		return p, fmt.Errorf("%q cannot be read: a segment takes one placeholder, written {name}", text)
	}
	p.before, p.after = unescape(p.before), unescape(p.after)
	return p, nil
}

func (r *route) placeholders() (names []string) {
	for _, m := range placeholder.FindAllStringSubmatch(r.template, -1) {
		names = append(names, m[1])
	}
	return names
}

// name is the route as a record has it.
func (r *route) name(method string) string { return method + " " + r.template }

// match returns the first route that fits, and what its placeholders stand for.
func match(routes []route, method, target string) (*route, []capturedValue) {
	path, query, _ := strings.Cut(target, "?")
	for i := range routes {
		if r := &routes[i]; r.method == "" || r.method == method {
			if captures, ok := r.match(path, query); ok {
				return r, captures
			}
		}
	}
	return nil, nil
}

func (r *route) match(path, query string) (captures []capturedValue, ok bool) {
	more := true
	for _, p := range r.segments {
		if !more {
			return nil, false
		}
		if p.rest {
			captures, more = append(captures, capturedValue{p.name, path, true}), false
			break
		}
		var segment string
		segment, path, more = strings.Cut(path, "/")
		if captures, ok = p.match(unescapePath(segment), captures); !ok {
			return nil, false
		}
	}
	if more {
		return nil, false
	}
	for _, q := range r.query {
		value, found := queryValue(query, q.key)
		if captures, ok = q.match(value, captures); !ok || !found {
			return nil, false
		}
	}
	return captures, true
}

func (p pattern) match(text string, captures []capturedValue) ([]capturedValue, bool) {
	if p.name == "" {
		return captures, text == p.before
	}
	text, opens := strings.CutPrefix(text, p.before)
	text, closes := strings.CutSuffix(text, p.after)
	if !opens || !closes || text == "" {
		return nil, false
	}
	return append(captures, capturedValue{name: p.name, value: text}), true
}

func (x *exchange) captured(name string) (capturedValue, bool) {
	i := slices.IndexFunc(x.captures, func(c capturedValue) bool { return c.name == name })
	if i < 0 {
		return capturedValue{}, false
	}
	return x.captures[i], true
}
