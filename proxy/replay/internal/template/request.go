package template

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/darkfork/darkfork/internal/placeholder"
)

// A Request is a request with placeholders.
type Request struct {
	Method  string
	Headers Headers

	path, query, body text // the query starts with its ?
	contentType       string
}

// A Filled request is ready to be sent.
type Filled struct {
	Method string
	Target string // the path and query
	Header http.Header
	Body   []byte
}

const example = "'GET /clients/{{client}}'"

var (
	requestLine = regexp.MustCompile(`(?s)^(?:([A-Za-z]+)\s+)?((?:\{\{[^{}]*\}\}|\S)+)\s*(.*)$`)
	unsafeInURL = regexp.MustCompile("[^!-~]|[\"<>\\\\^`|]")
	notInName   = regexp.MustCompile(`[^\w-]+`)
)

// Parse reads a line such as "GET /clients/{{client}}". The body is given, or
// follows on the line.
func Parse(line, body string, headers ...map[string]string) (*Request, error) {
	m := requestLine.FindStringSubmatch(strings.TrimSpace(line))
	if m == nil {
		return nil, errors.New("there is no request: write one such as " + example)
	}
	r := &Request{Method: strings.ToUpper(m[1])}
	if r.Method == "" {
		r.Method = http.MethodGet
	}
	err := r.parseTarget(m[2])
	switch {
	case err != nil:
		return nil, err
	case m[3] == "":
	case r.Method == http.MethodGet || r.Method == http.MethodHead || body != "" || strings.HasPrefix(m[3], "HTTP/"):
		return nil, errors.New("something follows the path: remove it, or write a space in the path as %20")
	default:
		body = m[3]
	}
	if r.Headers, err = ParseHeaders(headers...); err != nil {
		return nil, err
	}
	if err := r.parseBody(body); err != nil {
		return nil, fmt.Errorf("the body: %w", err)
	}
	return r, nil
}

func (r *Request) parseTarget(target string) (err error) {
	if !strings.HasPrefix(target, "/") || strings.HasPrefix(target, "//") {
		return errors.New("a request is a method and a path, as in " + example + ": only --prod and --test name hosts")
	}
	literals, names := placeholder.Split(target)
	var path, query strings.Builder
	to := &path
	for i, literal := range literals {
		if strings.ContainsAny(literal, "{}#") {
			return errors.New("the URL has a stray {, } or #: write a placeholder as {{name}}, and the marks themselves as %7B, %7D and %23")
		}
		if _, err := url.PathUnescape(literal); err != nil {
			return errors.New("the URL has a % that starts no escape: write it as %25")
		}
		literal = unsafeInURL.ReplaceAllStringFunc(literal, url.PathEscape)
		if at := strings.IndexByte(literal, '?'); at >= 0 && to == &path {
			path.WriteString(literal[:at])
			to, literal = &query, literal[at:]
		}
		if to.WriteString(literal); i < len(names) {
			to.WriteString("{{" + names[i] + "}}")
		}
	}
	if r.path, err = parseText(path.String(), inPath); err == nil {
		r.query, err = parseText(query.String(), inQuery)
	}
	return err
}

// Names lists the placeholders, with repeats.
func (r *Request) Names() []string {
	return slices.Concat(r.path.names, r.query.names, r.Headers.Names(), r.body.names)
}

// Route is the path and query with each placeholder as a route has it: {name}.
func (r *Request) Route(rename func(string) string) string {
	var b strings.Builder
	for _, t := range []text{r.path, r.query} {
		for i, literal := range t.literals {
			if b.WriteString(literal); i < len(t.names) {
				b.WriteString("{" + notInName.ReplaceAllString(rename(t.names[i]), "_") + "}")
			}
		}
	}
	return b.String()
}

// Fill makes the request. Its errors name a placeholder, and never a value.
func (r *Request) Fill(lookup Lookup) (Filled, error) {
	var parts [3]string
	for i, t := range [...]text{r.path, r.query, r.body} {
		var err error
		if parts[i], err = t.fill(lookup); err != nil {
			return Filled{}, err
		}
	}
	f := Filled{Method: r.Method, Target: parts[0] + parts[1], Header: http.Header{}, Body: []byte(parts[2])}
	if r.contentType != "" {
		f.Header.Set("Content-Type", r.contentType)
	}
	return f, r.Headers.Fill(f.Header, lookup)
}

// inPath refuses what servers would fold away, escaped or not: the request would
// then ask for another resource.
func inPath(v Value) (string, error) {
	if v.Text == "" || v.Text == "." || v.Text == ".." {
		return "", errors.New("is empty or only dots, and cannot stand in a path")
	}
	return url.PathEscape(v.Text), nil
}

// Not every server reads + as a space, but all read %20.
func inQuery(v Value) (string, error) {
	return strings.ReplaceAll(url.QueryEscape(v.Text), "+", "%20"), nil
}
