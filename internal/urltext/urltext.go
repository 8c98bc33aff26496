// Package urltext unescapes the parts of a URL. Unlike net/url, it leaves a text with a bad escape as it is.
package urltext

import "net/url"

// UnescapePath unescapes a path, or one of its segments.
func UnescapePath(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		return plain
	}
	return text
}

// UnescapeQuery unescapes a name or a value of a query.
func UnescapeQuery(text string) string {
	if plain, err := url.QueryUnescape(text); err == nil {
		return plain
	}
	return text
}
