package route

import (
	"net/http"
	"net/url"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/darkfork/darkfork/internal/hop"
	"github.com/darkfork/darkfork/internal/propagation"
	"github.com/darkfork/darkfork/internal/urltext"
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

// endToEnd copies the headers of r that every leg gets, with its Host.
func endToEnd(r *http.Request) http.Header {
	h := make(http.Header, len(r.Header)+1)
	for name, values := range r.Header {
		if !propagation.IsDarkforkHeader(name) {
			h[name] = values
		}
	}
	hop.Remove(h)
	if httpguts.HeaderValuesContainsToken(r.Header["Te"], "trailers") {
		h["Te"] = []string{"trailers"} // trailers do pass, and gRPC requires this header
	}
	if r.Host != "" {
		h["Host"] = []string{r.Host}
	}
	return h
}

// queryValue returns the first value of a field. Unlike url.ParseQuery, it does
// not give up on a field for a semicolon or a bad escape.
func queryValue(query, name string) (value string, found bool) {
	for field := range strings.SplitSeq(query, "&") {
		if key, value, _ := strings.Cut(field, "="); urltext.UnescapeQuery(key) == name {
			return urltext.UnescapeQuery(value), true
		}
	}
	return "", false
}
