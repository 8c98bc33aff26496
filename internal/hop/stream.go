package hop

import (
	"net/http"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// Upgrade returns the protocol that a request asks to switch to, or "". It ignores h2c:
// Java's client offers that on every plain HTTP request, so none of its requests would be
// forked.
func Upgrade(h http.Header) string {
	if !httpguts.HeaderValuesContainsToken(h["Connection"], "Upgrade") || httpguts.HeaderValuesContainsToken(h["Upgrade"], "h2c") {
		return ""
	}
	return h.Get("Upgrade")
}

// AsksForStream reports whether a request asks for a tunnel, a protocol upgrade or
// server-sent events. These are open-ended, so they cannot be recorded.
func AsksForStream(method string, h http.Header) bool {
	return method == http.MethodConnect || Upgrade(h) != "" || slices.ContainsFunc(h["Accept"], mentionsEventStream)
}

// IsEventStream reports whether a response is a stream of server-sent events, whether or
// not the request asked for one.
func IsEventStream(h http.Header) bool { return mentionsEventStream(h.Get("Content-Type")) }

func mentionsEventStream(value string) bool {
	return strings.Contains(strings.ToLower(value), "text/event-stream")
}
