package proxy

import (
	"net/url"
	"strings"
)

// rawTarget is the path and query as the client spelled them. It reads the URL
// and not RequestURI, so that a handler in front may strip a prefix.
func rawTarget(u *url.URL) string {
	target := u.EscapedPath()
	// EscapedPath re-encodes all of a path, %2F included, for one raw | in it.
	if u.RawPath != "" && u.RawPath != target && !strings.Contains(u.RawPath, " ") {
		if path, err := url.PathUnescape(u.RawPath); err == nil && path == u.Path {
			target = u.RawPath
		}
	}
	if u.ForceQuery || u.RawQuery != "" {
		target += "?" + u.RawQuery
	}
	return target
}

// url makes the transport send target byte for byte, after any base path.
func (l *leg) url(target string) *url.URL {
	path, query, asks := strings.Cut(target, "?")
	if path != "*" {
		path = l.basePath + path
	}
	u := &url.URL{Scheme: l.scheme, Host: l.host, RawQuery: query, ForceQuery: asks}
	if !strings.HasPrefix(path, "//") {
		u.Opaque = path
		return u
	}
	// An opaque path that starts with // would go out as a host. RawPath is sent
	// as it is only if nothing in it needs escaping, so escape just that.
	var raw strings.Builder
	for i := range len(path) {
		if c := path[i : i+1]; strings.ContainsAny(c, "%/!$&'()*+,;=:@[]") {
			raw.WriteString(c)
		} else {
			raw.WriteString(url.PathEscape(c))
		}
	}
	u.RawPath, u.Path = raw.String(), unescapePath(path)
	return u
}

// unescapePath and unescapeQuery leave text with a bad escape as it is.
func unescapePath(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		return plain
	}
	return text
}

func unescapeQuery(text string) string {
	if plain, err := url.QueryUnescape(text); err == nil {
		return plain
	}
	return text
}

// queryValue returns the first value of a field. Unlike url.ParseQuery, it does
// not give up on a field for a semicolon or a bad escape.
func queryValue(query, name string) (value string, found bool) {
	for field := range strings.SplitSeq(query, "&") {
		if key, value, _ := strings.Cut(field, "="); unescapeQuery(key) == name {
			return unescapeQuery(value), true
		}
	}
	return "", false
}
