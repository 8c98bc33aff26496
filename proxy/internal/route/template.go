package route

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/darkfork/darkfork/internal/urltext"
	"github.com/darkfork/darkfork/proxy/internal/translate"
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
	// GraphQL says whether the requests are GraphQL. Nil means that those to a path that ends
	// in /graphql are. Each operation is then a route, and a mutation is a write whatever Read says.
	GraphQL *bool `yaml:"graphql"`
	// NameBy makes a route of each value of a source, such as body:method or
	// header:SOAPAction.
	NameBy string `yaml:"name_by"`
	// Fork set to false sends the requests to production alone.
	Fork *bool `yaml:"fork"`
	// Mints names the values in the answers that each path makes up for itself, beyond those
	// that are found with no settings: a path such as $.quoteRef, or header:NAME.
	Mints []string `yaml:"mints"`
}

// Validate reports what proxy.New would say is wrong with the route.
func (r Route) Validate() error {
	_, err := Compile(r)
	return err
}

// A Template is a compiled Route.
type Template struct {
	rank     int    // its position among a Policy's routes
	method   string // empty for any
	text     string // as in Match, without the method
	segments []pattern
	query    []queryPattern
	testURL  string
	read     *bool
	graphQL  *bool
	fork     bool
	nameBy   *source // nil unless the route has name_by
	mints    []translate.Rule
}

// A pattern is literal text, or a placeholder with literal text around it.
type pattern struct {
	before, name, after string
	rest                bool
	next                *pattern // what follows after, if there is a further placeholder
}

type queryPattern struct {
	key string
	pattern
}

var (
	placeholder = regexp.MustCompile(`\{([A-Za-z_][\w-]*)(\.\.\.)?\}`)
	matchSyntax = regexp.MustCompile(`^(?:([A-Za-z-]+|\*) +)?(/[^\s#]*)$`)
)

// Compile checks r and returns its Template.
func Compile(r Route) (*Template, error) {
	m := matchSyntax.FindStringSubmatch(strings.TrimSpace(r.Match))
	if m == nil {
		return nil, fmt.Errorf("route %q: match needs a method and a path, as in 'GET /clients/{client}'", r.Match)
	}
	t := &Template{method: strings.ToUpper(strings.Trim(m[1], "*")), text: m[2], testURL: r.TestURL, read: r.Read, graphQL: r.GraphQL, fork: r.Fork == nil || *r.Fork}
	err := t.parse()
	if err == nil && r.TestURL != "" {
		err = t.checkTestURL()
	}
	if err == nil && r.NameBy != "" {
		t.nameBy, err = parseNameSource(r.NameBy)
	}
	if err != nil {
		return nil, fmt.Errorf("route %q: %w", r.Match, err)
	}
	for _, text := range r.Mints {
		rule, err := translate.ParseRule(text)
		if err != nil {
			return nil, fmt.Errorf("route %q: mints: %w", r.Match, err)
		}
		t.mints = append(t.mints, rule)
	}
	return t, nil
}

func (t *Template) parse() error {
	path, query, _ := strings.Cut(t.text, "?")
	segments := strings.Split(path, "/")
	for i, segment := range segments {
		p, err := parsePattern(segment, urltext.UnescapePath)
		if err != nil {
			return err
		}
		if p.rest && (i < len(segments)-1 || p.before+p.after != "") {
			return errors.New("{name...} must be the whole last segment")
		}
		if segment == "*" || segment == "**" || strings.HasPrefix(segment, ":") {
			return fmt.Errorf("%s is not a placeholder: write {name} for a segment, or {name...} for the rest", segment)
		}
		t.segments = append(t.segments, p)
	}
	for field := range strings.FieldsFuncSeq(query, func(c rune) bool { return c == '&' }) {
		key, value, _ := strings.Cut(field, "=")
		p, err := parsePattern(value, urltext.UnescapeQuery)
		if err != nil || p.rest || strings.ContainsAny(key, "{}") {
			return fmt.Errorf("write the query field %q as key=value or key={name}", field)
		}
		t.query = append(t.query, queryPattern{urltext.UnescapeQuery(key), p})
	}
	names := t.placeholders()
	slices.Sort(names)
	if len(slices.Compact(names)) < len(names) {
		return errors.New("two placeholders have one name: rename one")
	}
	return nil
}

func parsePattern(text string, unescape func(string) string) (pattern, error) {
	p := pattern{before: text}
	if m := placeholder.FindStringSubmatchIndex(text); m != nil {
		p = pattern{before: text[:m[0]], name: text[m[2]:m[3]], after: text[m[1]:], rest: m[4] >= 0}
	}
	if m := placeholder.FindStringIndex(p.after); m != nil && m[0] > 0 && !p.rest {
		if next, err := parsePattern(p.after[m[0]:], unescape); err == nil && !next.rest {
			p.after, p.next = p.after[:m[0]], &next
		}
	}
	if strings.ContainsAny(p.before+p.after, "{}") {
		return p, fmt.Errorf("%q cannot be read: write a placeholder as {name}, with some text between two", text)
	}
	p.before, p.after = unescape(p.before), unescape(p.after)
	return p, nil
}

func (t *Template) placeholders() (names []string) {
	for _, m := range placeholder.FindAllStringSubmatch(t.text, -1) {
		names = append(names, m[1])
	}
	return names
}
