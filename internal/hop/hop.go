// Package hop handles hop-by-hop headers, which apply to one connection and must not be
// forwarded. It also detects protocol upgrades and event streams.
package hop

import (
	"net/http"
	"net/textproto"
	"slices"
	"strings"
)

var names = []string{
	"Connection", "Keep-Alive", "Proxy-Authenticate", "Proxy-Authorization", "Proxy-Connection",
	"Te", "Trailer", "Transfer-Encoding", "Upgrade",
}

// Is reports whether the header with this canonical name is always hop-by-hop.
func Is(name string) bool { return slices.Contains(names, name) }

// Remove deletes the hop-by-hop headers from h, including those that its Connection header lists.
func Remove(h http.Header) {
	for _, list := range h["Connection"] {
		for name := range strings.SplitSeq(list, ",") {
			h.Del(textproto.TrimString(name))
		}
	}
	for _, name := range names {
		delete(h, name)
	}
}
