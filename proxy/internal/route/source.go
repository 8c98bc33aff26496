package route

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/net/http/httpguts"

	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/internal/urltext"
)

// A source is a place in a request that holds a client's id or a route's name.
type source struct {
	kind, name string
	path       payload.Path // of a body's field or a nested claim
}

func parseSource(text string) (source, error) {
	kind, name, _ := strings.Cut(text, ":")
	s := source{kind: kind, name: strings.TrimSpace(name)}
	var err error
	switch {
	case text == "route" || text == "request":
	case s.name == "":
		err = errNoSource(text)
	case kind == "header" && httpguts.ValidHeaderFieldName(s.name), kind == "query", kind == "cookie":
	case kind == "body" || kind == "jwt":
		s.path, err = payload.ParseField(s.name)
	default:
		err = errNoSource(text)
	}
	return s, err
}

func errNoSource(text string) error {
	return fmt.Errorf("%q is not a source: use header:NAME, query:NAME, cookie:NAME, body:PATH, jwt:CLAIM, route or request", text)
}

func parseClientSource(text string, templates []*Template) (source, error) {
	s, err := parseSource(text)
	hasClient := func(t *Template) bool { return slices.Contains(t.placeholders(), "client") }
	if s.kind == "route" && !slices.ContainsFunc(templates, hasClient) {
		return s, errors.New("no route has a {client}: add one to the config's routes, such as {match: 'GET /clients/{client}'}")
	}
	return s, err
}

func parseNameSource(text string) (*source, error) {
	s, err := parseSource(text)
	if err == nil && s.kind != "header" && s.kind != "query" && s.kind != "body" {
		err = fmt.Errorf("name_by %q would make a route of each client: use header:NAME, query:NAME or body:PATH", text)
	}
	return &s, err
}

// read returns the source's value in the request that d is about, or "".
func (s source) read(d *Decision, id string, body []byte) string {
	header, value := d.Request.Header, ""
	switch s.kind {
	case "header":
		value = header.Get(s.name)
	case "query":
		_, query, _ := strings.Cut(d.Request.URL, "?")
		value, _ = queryValue(query, s.name)
	case "cookie":
		if cookie, err := (&http.Request{Header: header}).Cookie(s.name); err == nil {
			value = urltext.UnescapePath(cookie.Value)
		}
	case "body":
		if len(body) == 0 {
			return "" // so only requests that count against max_held wait below
		}
		defer d.policy.bodies.takeTurn(header)()
		d.policy.bodies.read(d, body, func(text string) { value = s.inBody(text, false) })
	case "jwt":
		value = s.inToken(header.Get("Authorization"))
	case "route":
		p, _ := d.params.get("client")
		value = p.value
	case "request":
		value = id
	}
	return strings.TrimSpace(value)
}

// maxValueInBody is as long as a value from any other source can be, in 64 KiB of headers.
const maxValueInBody = 64 << 10

// inBody returns the source's value in a body. If the body is cut, its last value may be too, and
// does not count.
func (s source) inBody(text string, cut bool) string {
	text = strings.TrimLeft(text, "\ufeff \t\r\n")
	// curl -d sends JSON as a form, so go by the body and not by its type.
	if strings.HasPrefix(text, "{") || strings.HasPrefix(text, "[") {
		value := s.path.First(gjson.Parse(text))
		if cut && strings.HasSuffix(text, value.Raw) {
			return ""
		}
		text = payload.Scalar(value)
	} else {
		if cut {
			text = text[:strings.LastIndexByte(text, '&')+1]
		}
		text, _ = queryValue(text, strings.TrimPrefix(s.name, "$."))
	}
	if len(text) > maxValueInBody {
		return ""
	}
	return strings.Clone(text) // or it would keep the whole body alive
}

// inToken reads a claim without checking the signature: it only groups pairs,
// and production still decides who gets in.
func (s source) inToken(authorization string) string {
	parts := strings.Split(authorization[strings.LastIndexByte(authorization, ' ')+1:], ".")
	if len(parts) != 3 {
		return ""
	}
	decoded, err := base64.RawURLEncoding.DecodeString(strings.TrimRight(parts[1], "="))
	if err != nil {
		return ""
	}
	// A claim's own name may hold dots, as https://example.com/tenant does.
	claims := gjson.ParseBytes(decoded)
	if claim := claims.Get(gjson.Escape(s.name)); claim.Exists() {
		return payload.Scalar(claim)
	}
	return payload.Scalar(s.path.First(claims))
}
