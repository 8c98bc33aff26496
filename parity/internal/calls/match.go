package calls

import (
	"encoding/json"

	"github.com/tidwall/gjson"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/alike"
	"github.com/darkfork/darkfork/internal/payload"
)

// A Call is a call record with its request parsed.
type Call struct {
	*capture.Record
	Method, URL string
	key         string            // URL without the kinds of its tokens
	Sent        capture.RecordLeg // the request's headers and body

	alike map[[2]string][]alike.Values // nil until it is needed
}

// Parse parses the request of a call record or a pair record.
func Parse(r *capture.Record) *Call {
	f := gjson.GetMany(r.Request, "method", "url", "headers", "json", "text", "digest", "unread", "format")
	sent := capture.RecordLeg{Headers: f[2].Raw, JSON: f[3].Raw, Text: f[4].Raw, Digest: f[5].Raw, Unread: f[6].Bool(), Format: f[7].Str}
	return &Call{Record: r, Method: f[0].Str, URL: f[1].Str, key: payload.WithoutKinds(f[1].Str), Sent: sent}
}

// PlayedFor returns the request of production whose answer a read got, or nil unless that has other ids.
func (c *Call) PlayedFor() *Call {
	if c.Call.PlayedFor == "" {
		return nil
	}
	prod := *c.Record
	prod.Request = c.Call.PlayedFor
	return Parse(&prod)
}

// Alike returns the ways in which, by its record, a value of a played call is like one of production's.
func (c *Call) Alike(prod, test string) []alike.Values {
	if c.Call.Alike == "" {
		return nil
	}
	key := func(prod, test string) [2]string {
		return [2]string{payload.WithoutKinds(prod), payload.WithoutKinds(test)}
	}
	if c.alike == nil {
		c.alike = map[[2]string][]alike.Values{}
		var all []alike.Values
		_ = json.Unmarshal([]byte(c.Call.Alike), &all) // what cannot be read excuses nothing
		for _, v := range all {
			c.alike[key(v.Prod, v.Test)] = append(c.alike[key(v.Prod, v.Test)], v)
		}
	}
	return c.alike[key(prod, test)]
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
