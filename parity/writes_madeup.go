package parity

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/darkfork/darkfork/internal/alike"
	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/parity/internal/calls"
	"github.com/darkfork/darkfork/parity/internal/delta"
)

// maxClockSkew is how much further apart than two calls the clocks in them may be.
const maxClockSkew = time.Minute

// nonceName matches the whole of a name, in lower case and without separators, whose value only tells one
// request from another. A payment_request_id or a payment_method_nonce names something, and does not match.
var nonceName = regexp.MustCompile(`^(x|client|oauth|http)?(` +
	`(request|req|trace|span|correlation)(id|uuid|guid)|traceparent|nonce|` +
	`(idempotency|idempotence|idempotent|(message)?dedup(e|lication)?)(id|key|token)?|requesttoken)$`)

// twoWrites are production's write and the one that is being compared with it.
type twoWrites struct {
	prod, test *calls.Call
	client     string
	minted     *mintedIDs
}

// same reports whether two stored values that differ are equal, or would be but for minted ids.
func (w *twoWrites) same(prod, test string) bool {
	return w.minted.same(prod, test) && prod != test || slices.ContainsFunc(w.test.Alike(prod, test), func(v alike.Values) bool {
		return v.How == alike.Equal || v.How == alike.NoID || w.minted.fill(v, w.client)
	})
}

// sameURL reports whether the writes have the same URL, up to the query.
func (w *twoWrites) sameURL() bool {
	prod, _, _ := strings.Cut(w.prod.URL, "?")
	test, _, _ := strings.Cut(w.test.URL, "?")
	return slices.EqualFunc(strings.Split(prod, "/"), strings.Split(test, "/"), func(p, t string) bool { return p == t || w.same(p, t) })
}

// madeUp reports whether two values differ only as each path makes them up for itself.
func (w *twoWrites) madeUp(c delta.Change) bool {
	switch {
	case w.same(c.Prod.Text, c.Test.Text):
		return true
	case c.Strict || !isFilled(c.Prod) || !isFilled(c.Test):
		return false
	case slices.ContainsFunc(w.test.Alike(c.Prod.Text, c.Test.Text), func(v alike.Values) bool { return v.How == alike.Clock }):
		return true
	}
	pattern, gap := (&delta.Finding{Kind: delta.Value, Prod: *c.Prod, Test: *c.Test}).Pattern()
	if pattern == delta.Clock && !c.Quantity && gap <= (w.prod.Time.Sub(w.test.Time).Abs()+maxClockSkew).Seconds() {
		return true
	}
	return nonceName.MatchString(strings.Join(payload.Words(c.Key), "")) ||
		c.Path == "$.id" && gjson.Get(w.prod.Sent.JSON, "jsonrpc").Exists() ||
		c.Path == "$[*].id" && gjson.Get(w.prod.Sent.JSON, "0.jsonrpc").Exists()
}

func isFilled(n *delta.Node) bool {
	return n.Type == delta.Number || n.Type == delta.String && n.Text != ""
}

var hiddenKey = regexp.MustCompile(`"(\[[a-z]+:[0-9a-f]{16}\])"\s*:`)

// withProdKeys returns the test path's JSON with production's spelling of each key that is a minted id.
func (w *twoWrites) withProdKeys() string {
	const maxKeys = 256
	prod, test := w.prod.Sent.JSON, w.test.Sent.JSON
	if len(w.minted.hashes) == 0 {
		return test
	}
	prodKeys := hiddenKey.FindAllStringSubmatch(prod, maxKeys)
	if len(prodKeys) == 0 {
		return test
	}
	return hiddenKey.ReplaceAllStringFunc(test, func(member string) string {
		own := digitsOf(member[:strings.LastIndexByte(member, '"')])
		for _, key := range prodKeys {
			if w.minted.has(alike.Hash(digitsOf(key[1]), own)) {
				return key[0]
			}
		}
		return member
	})
}
