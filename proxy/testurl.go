package proxy

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
)

func (r *route) checkTestURL() error {
	if !strings.HasPrefix(r.testURL, "/") || strings.ContainsAny(placeholder.ReplaceAllString(r.testURL, ""), "{}# \t\r\n") {
		return fmt.Errorf("test_url %q must be a path and any query, as in '/v2/clients/{client}'", r.testURL)
	}
	for _, m := range placeholder.FindAllStringSubmatch(r.testURL, -1) {
		if m[1] != "client" && !slices.Contains(r.placeholders(), m[1]) {
			return fmt.Errorf("test_url uses {%s}, which match does not have: add it there", m[1])
		}
	}
	return nil
}

// testTarget is the path and query for the test leg. There is none if test_url
// needs a client that the request does not name.
func (x *exchange) testTarget() (target string, ok bool) {
	if x.route == nil || x.route.testURL == "" {
		return x.pair.Request.URL, true
	}
	ok = true
	fill := func(template string, escape func(capturedValue) string) string {
		return placeholder.ReplaceAllStringFunc(template, func(m string) string {
			c, matched := x.captured(strings.Trim(m, "{.}"))
			if !matched {
				c.value = x.pair.Client
				ok = ok && c.value != ""
			}
			return escape(c)
		})
	}
	path, query, _ := strings.Cut(x.route.testURL, "?")
	var fields []string
	if query != "" {
		fields = append(fields, fill(query, inQuery))
	}
	_, sent, _ := strings.Cut(x.pair.Request.URL, "?")
	for field := range strings.FieldsFuncSeq(sent, func(c rune) bool { return c == '&' }) {
		key, _, _ := strings.Cut(field, "=")
		if !slices.ContainsFunc(x.route.query, func(q queryPattern) bool { return q.key == unescapeQuery(key) }) {
			fields = append(fields, field)
		}
	}
	if target = fill(path, inPath); len(fields) > 0 {
		target += "?" + strings.Join(fields, "&")
	}
	return target, ok
}

// inPath and inQuery escape a value for where it stands, so that it stays a value.
func inPath(c capturedValue) string {
	switch {
	case c.raw:
		return c.value
	case c.value == "." || c.value == "..":
		return strings.Repeat("%2E", len(c.value))
	}
	return url.PathEscape(c.value)
}

func inQuery(c capturedValue) string {
	if c.raw {
		return url.QueryEscape(unescapePath(c.value))
	}
	return url.QueryEscape(c.value)
}
