package calls

import (
	"github.com/tidwall/gjson"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/payload"
)

// A Call is a call record with its request parsed.
type Call struct {
	*capture.Record
	Method, URL string
	key         string            // URL without the kinds of its tokens
	Sent        capture.RecordLeg // the request's headers and body
}

// Parse parses the request of a call record or a pair record.
func Parse(r *capture.Record) *Call {
	f := gjson.GetMany(r.Request, "method", "url", "headers", "json", "text", "digest", "unread", "format")
	return &Call{r, f[0].Str, f[1].Str, payload.WithoutKinds(f[1].Str), capture.RecordLeg{Headers: f[2].Raw, JSON: f[3].Raw, Text: f[4].Raw, Digest: f[5].Raw, Unread: f[6].Bool(), Format: f[7].Str}}
}

// matchKeys return what two calls must share to be matched, from the strictest key to the
// loosest. The keys without the service are for legs that each call their own instance of
// it.
var matchKeys = []func(*Call) [3]string{
	func(c *Call) [3]string {
		return [3]string{c.Call.Service + " " + c.Route, c.key, c.Sent.JSON + c.Sent.Text + c.Sent.Digest}
	},
	func(c *Call) [3]string { return [3]string{c.Call.Service + " " + c.Route, c.key} },
	func(c *Call) [3]string { return [3]string{c.Route, c.key} },
	func(c *Call) [3]string { return [3]string{c.Call.Service + " " + c.Route} },
	func(c *Call) [3]string { return [3]string{c.Route} },
}

// Match returns, for each of production's calls, the matching call in others or nil. It also
// returns the others that matched nothing. Calls with equal keys match in order.
func Match(prod, others []*Call) (partners, extra []*Call) {
	partners = make([]*Call, len(prod))
	taken := map[*Call]bool{}
	for _, key := range matchKeys {
		free := map[[3]string][]*Call{}
		for _, c := range others {
			if !taken[c] {
				free[key(c)] = append(free[key(c)], c)
			}
		}
		for i, c := range prod {
			if candidates := free[key(c)]; partners[i] == nil && len(candidates) > 0 {
				partners[i] = candidates[0]
				taken[candidates[0]] = true
				free[key(c)] = candidates[1:]
			}
		}
	}
	for _, c := range others {
		if !taken[c] {
			extra = append(extra, c)
		}
	}
	return partners, extra
}
