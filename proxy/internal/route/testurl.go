package route

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/urltext"
)

func (t *Template) checkTestURL() error {
	if !strings.HasPrefix(t.testURL, "/") || strings.ContainsAny(placeholder.ReplaceAllString(t.testURL, ""), "{}# \t\r\n") {
		return fmt.Errorf("test_url %q must be a path and any query, as in '/v2/clients/{client}'", t.testURL)
	}
	for _, m := range placeholder.FindAllStringSubmatch(t.testURL, -1) {
		if m[1] != "client" && !slices.Contains(t.placeholders(), m[1]) {
			return fmt.Errorf("test_url uses {%s}, which match does not have: add it there", m[1])
		}
	}
	return nil
}

// TestTarget returns the path and query for the test leg. There is none if test_url needs the
// client, and client is empty.
func (d *Decision) TestTarget(client string) (target string, ok bool) {
	if d.template == nil || d.template.testURL == "" {
		return d.Request.URL, true
	}
	ok = true
	fill := func(template string, escape func(param) string) string {
		return placeholder.ReplaceAllStringFunc(template, func(m string) string {
			p, matched := d.params.get(strings.Trim(m, "{.}"))
			if !matched {
				p.value = client
				ok = ok && p.value != ""
			}
			return escape(p)
		})
	}
	path, query, _ := strings.Cut(d.template.testURL, "?")
	var fields []string
	if query != "" {
		fields = append(fields, fill(query, escapeForQuery))
	}
	_, sent, _ := strings.Cut(d.Request.URL, "?")
	for field := range strings.FieldsFuncSeq(sent, func(r rune) bool { return r == '&' }) {
		key, _, _ := strings.Cut(field, "=")
		if !slices.ContainsFunc(d.template.query, func(q queryPattern) bool { return q.key == urltext.UnescapeQuery(key) }) {
			fields = append(fields, field)
		}
	}
	target = fill(path, escapeForPath)
	if len(fields) > 0 {
		target += "?" + strings.Join(fields, "&")
	}
	return target, ok
}

// TestTemplate returns the route's test_url, or "".
func (d *Decision) TestTemplate() string {
	if d.template == nil {
		return ""
	}
	return d.template.testURL
}

// TestTarget is that of the Decision on a request with this method and target. It returns "" if there is none.
func (p *Policy) TestTarget(method, target, client string) string {
	d := Decision{Request: capture.Request{URL: target}}
	d.template, d.params = p.templates.find(method, target)
	if moved, ok := d.TestTarget(client); ok {
		return moved
	}
	return ""
}

// TranslatedTarget is like TestTarget, for the request once its path and query are those of translated.
func (d *Decision) TranslatedTarget(client, translated string) string {
	own := *d
	own.Request.URL = translated
	if d.template != nil && d.template.testURL != "" {
		if found, ok := d.template.match(d.Request.Method, translated); ok {
			own.params = found
		}
	}
	target, _ := own.TestTarget(client) // the caller knows that there is one
	return target
}

// escapeForPath and escapeForQuery keep a value from changing the structure of the URL.
func escapeForPath(p param) string {
	switch {
	case p.raw:
		return p.value
	case p.value == "." || p.value == "..":
		return strings.Repeat("%2E", len(p.value))
	}
	return url.PathEscape(p.value)
}

func escapeForQuery(p param) string {
	if p.raw {
		return url.QueryEscape(urltext.UnescapePath(p.value))
	}
	return url.QueryEscape(p.value)
}
