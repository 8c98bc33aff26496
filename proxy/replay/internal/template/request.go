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

// Parse parses a request line such as "GET /clients/{{client}}". If body is empty, a
// body may follow the path on the line.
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
	r.Headers, err = ParseHeaders(headers...)
	if err != nil {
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
			to = &query
			literal = literal[at:]
		}
		to.WriteString(literal)
		if i < len(names) {
			to.WriteString("{{" + names[i] + "}}")
		}
	}
	r.path, err = parseText(path.String(), escapePath)
	if err == nil {
		r.query, err = parseText(query.String(), escapeQuery)
	}
	return err
}

// Names lists the placeholders, with repeats.
func (r *Request) Names() []string {
	return slices.Concat(r.path.names, r.query.names, r.Headers.Names(), r.body.names)
}

// Route returns the path and query in route syntax, with each placeholder as {name}.
// rename maps a placeholder's name to the name to use.
func (r *Request) Route(rename func(string) string) string {
	var b strings.Builder
	for _, t := range []text{r.path, r.query} {
		for i, literal := range t.literals {
			b.WriteString(literal)
			if i < len(t.names) {
				b.WriteString("{" + notInName.ReplaceAllString(rename(t.names[i]), "_") + "}")
			}
		}
	}
	return b.String()
}

// Fill replaces the placeholders. Its errors name a placeholder, but never a value.
func (r *Request) Fill(lookup Lookup) (Filled, error) {
	var parts [3]string
	for i, t := range [...]text{r.path, r.query, r.body} {
		var err error
		parts[i], err = t.fill(lookup)
		if err != nil {
			return Filled{}, err
		}
	}
	f := Filled{Method: r.Method, Target: parts[0] + parts[1], Header: http.Header{}, Body: []byte(parts[2])}
	if r.contentType != "" {
		f.Header.Set("Content-Type", r.contentType)
	}
	return f, r.Headers.Fill(f.Header, lookup)
}

// escapePath rejects "", "." and "..". Servers normalize them away even if they are
// escaped, and the request would then be for a different resource.
func escapePath(v Value) (string, error) {
	if v.Text == "" || v.Text == "." || v.Text == ".." {
		return "", errors.New("is empty or only dots, and cannot stand in a path")
	}
	return url.PathEscape(v.Text), nil
}

// escapeQuery writes a space as %20, since not every server reads + as one.
func escapeQuery(v Value) (string, error) {
	return strings.ReplaceAll(url.QueryEscape(v.Text), "+", "%20"), nil
}
