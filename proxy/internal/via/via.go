// Package via is what a replay and the fork say to each other, in headers. The
// fork heeds them only in its own process, or beside the admin token.
package via

import (
	"net/url"

	"github.com/darkfork/darkfork/internal/propagation"
)

// The headers. None that a request brings goes on to a leg.
const (
	Token  = propagation.Prefix + "Token"
	Pair   = propagation.PairHeader // also in the answer to a replayed request, if it was forked
	Client = propagation.Prefix + "Client"
	Run    = propagation.Prefix + "Run"

	// Replay marks a replayed request, and holds a Note.
	Replay = propagation.Prefix + "Replay"

	// Manifest marks an OPTIONS request whose body is a capture.Manifest for the
	// sidecar to store, or is empty to try the token. The method is one that harms
	// nothing if a wrong token lets it through to production. The sidecar's own
	// answer has the header too, and is 204, or 400 or 503 with the reason.
	Manifest = propagation.Prefix + "Manifest"
)

// A Note is what a replay knows of a request that the fork cannot see in it.
type Note struct {
	Template string   // as in capture.Pair
	Secrets  []string // as in capture.Pair
	ProdOnly bool     // it goes to production alone, and has no record
}

// String is the Note as a header's value, which is never empty.
func (n Note) String() string {
	v := url.Values{"template": {n.Template}, "secret": n.Secrets}
	if n.ProdOnly {
		v.Set("prod_only", "1")
	}
	return v.Encode()
}

// ParseNote reads what String wrote, and passes over anything else.
func ParseNote(text string) Note {
	v, _ := url.ParseQuery(text)
	return Note{Template: v.Get("template"), Secrets: v["secret"], ProdOnly: v.Has("prod_only")}
}
