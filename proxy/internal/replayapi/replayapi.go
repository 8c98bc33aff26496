// Package replayapi defines the headers with which a replay controls the fork. The fork
// trusts them only from a caller in its own process, or together with the admin token.
package replayapi

import (
	"net/url"

	"github.com/darkfork/darkfork/internal/propagation"
)

// The headers. The fork removes them from an incoming request before it goes to a leg.
const (
	TokenHeader  = propagation.Prefix + "Token"
	PairHeader   = propagation.PairHeader // also set on the answer to a replayed request that was forked
	ClientHeader = propagation.Prefix + "Client"
	RunHeader    = propagation.Prefix + "Run"

	// ReplayHeader marks a replayed request, and holds a RequestInfo.
	ReplayHeader = propagation.Prefix + "Replay"

	// ManifestHeader marks an OPTIONS request whose body is a capture.Manifest for the
	// sidecar to store. An empty body only checks the token. OPTIONS is used because it
	// is harmless if a wrong token lets it through to production. The sidecar's own
	// answer also has this header. Its status is 204, or 400 or 503 with the reason.
	ManifestHeader = propagation.Prefix + "Manifest"
)

// RequestInfo is what a replay knows about a request, and the fork cannot derive from
// it.
type RequestInfo struct {
	Template string   // as in capture.Pair
	Secrets  []string // as in capture.Pair
	ProdOnly bool     // send it only to production, and do not record it
}

// String encodes the RequestInfo as a header value. The result is never empty.
func (info RequestInfo) String() string {
	v := url.Values{"template": {info.Template}, "secret": info.Secrets}
	if info.ProdOnly {
		v.Set("prod_only", "1")
	}
	return v.Encode()
}

// ParseRequestInfo decodes the output of String, and ignores anything else in text.
func ParseRequestInfo(text string) RequestInfo {
	v, _ := url.ParseQuery(text)
	return RequestInfo{Template: v.Get("template"), Secrets: v["secret"], ProdOnly: v.Has("prod_only")}
}
