package proxy

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/net/http/httpguts"

	"github.com/darkfork/darkfork/internal/inflate"
	"github.com/darkfork/darkfork/internal/payload"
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

func clientSource(text string, routes []route) (source, error) {
	s, err := parseSource(text)
	if s.kind == "route" && !slices.ContainsFunc(routes, func(r route) bool { return slices.Contains(r.placeholders(), "client") }) {
		return s, errors.New("no route has a {client}: add one to the config's routes, such as {match: 'GET /clients/{client}'}")
	}
	return s, err
}

// identify names the pair's client and operation.
func (x *exchange) identify(haveBody bool) {
	if x.pair.Client == "" && !x.replayed() && (haveBody || x.proxy.client.kind != "body") {
		x.pair.Client = x.proxy.client.read(x)
	}
	if x.route != nil && x.route.nameBy != nil && (haveBody || x.route.nameBy.kind != "body") {
		x.pair.Name = strings.Trim(x.route.nameBy.read(x), `"`) // SOAPAction is quoted
	}
}

// read returns the source's value in x's request, or nothing.
func (s source) read(x *exchange) string {
	header, value := x.pair.Request.Header, ""
	switch s.kind {
	case "header":
		value = header.Get(s.name)
	case "query":
		_, query, _ := strings.Cut(x.pair.Request.URL, "?")
		value, _ = queryValue(query, s.name)
	case "cookie":
		if cookie, err := (&http.Request{Header: header}).Cookie(s.name); err == nil {
			value = unescapePath(cookie.Value)
		}
	case "body":
		value = s.inBody(x)
	case "jwt":
		value = s.inToken(header.Get("Authorization"))
	case "route":
		c, _ := x.captured("client")
		value = c.value
	case "request":
		value = x.pair.ID
	}
	return strings.TrimSpace(value)
}

func (s source) inBody(x *exchange) string {
	if len(x.requestBody.Data) == 0 {
		return "" // so all that waits below counts against max_held
	}
	x.proxy.limits.readers <- struct{}{}
	defer func() { <-x.proxy.limits.readers }()
	body, err := inflate.Body(x.pair.Request.Header, x.requestBody.Data, x.proxy.maxBody)
	if err != nil {
		return ""
	}
	text := strings.TrimLeft(string(body), "\ufeff \t\r\n")
	// curl -d sends JSON as a form, so the body says what it is, not its type.
	if strings.HasPrefix(text, "{") || strings.HasPrefix(text, "[") {
		text = payload.Scalar(s.path.First(gjson.Parse(text)))
	} else {
		text, _ = queryValue(text, strings.TrimPrefix(s.name, "$."))
	}
	if len(text) > maxHeaderBytes {
		return "" // no name is longer than any other source could carry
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
