package openapi

import (
	"path"
	"slices"
	"strings"
)

// maxPrefixes bounds the prefixes of one list of servers. Later ones are passed over.
const maxPrefixes = 16

// prefixesOf returns the distinct paths of the servers that n lists, or inherited if it lists none.
func prefixesOf(n node, inherited []string) (prefixes []string) {
	for _, server := range n.get("servers").elements() {
		for _, url := range urlsOf(server) {
			if prefix := cleanPrefix(pathOf(url)); len(prefixes) < maxPrefixes && !slices.Contains(prefixes, prefix) {
				prefixes = append(prefixes, prefix)
			}
		}
	}
	if prefixes == nil {
		return inherited
	}
	return prefixes
}

// urlsOf returns a server's URL for each value of its variables that gives another path, the defaults first.
func urlsOf(server node) []string {
	written := server.get("url").text()
	if written == "" {
		written = server.text() // a common mistake: servers: [https://example.com/v1]
	}
	urls := []string{written}
	for _, variable := range server.get("variables").members() {
		name := "{" + variable.key + "}"
		var filled []string
		for _, value := range append([]node{variable.value.get("default")}, variable.value.get("enum").elements()...) {
			for _, url := range urls {
				url = strings.ReplaceAll(url, name, value.text())
				samePath := func(other string) bool {
					return other == url || strings.Contains(url, "//") && pathOf(other) == pathOf(url)
				}
				if value.exists() && len(filled) < maxPrefixes && !slices.ContainsFunc(filled, samePath) {
					filled = append(filled, url)
				}
			}
		}
		if filled != nil {
			urls = filled
		}
	}
	return urls
}

// pathOf returns the path of a server's URL, which may be relative or lack its scheme.
func pathOf(url string) string {
	_, rest, hasScheme := strings.Cut(url, "://")
	if !hasScheme {
		rest, hasScheme = strings.CutPrefix(url, "//")
	}
	first, after, _ := strings.Cut(rest, "/")
	if hasScheme || first == "localhost" || strings.ContainsAny(first, ".:{") && !isVersion(first) {
		return after
	}
	return url
}

func isVersion(segment string) bool {
	return strings.HasPrefix(segment, "v") && strings.Trim(segment[1:], "0123456789.") == ""
}

// cleanPrefix returns "" or a path that starts with a slash, and does not end in one.
func cleanPrefix(prefix string) string {
	if i := strings.IndexAny(prefix, "?#"); i >= 0 {
		prefix = prefix[:i]
	}
	return strings.TrimSuffix(path.Clean("/"+prefix), "/")
}
