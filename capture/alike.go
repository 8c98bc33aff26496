package capture

import (
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/darkfork/darkfork/internal/alike"
	"github.com/darkfork/darkfork/internal/body"
	"github.com/darkfork/darkfork/internal/body/kind"
	"github.com/darkfork/darkfork/internal/body/leaf"
	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/internal/urltext"
	"github.com/darkfork/darkfork/redact"
)

// Past these bounds, a call's record does not say which values are alike.
const (
	maxAlikeBody  = 64 << 10
	maxAlikeDepth = 32
	maxAlike      = 500
	// alikeCost is the memory that each byte of a request may take while its values are listed.
	alikeCost = 64
)

// A sentValue is a leaf of a request.
type sentValue struct {
	place, key   string
	sent, stored string
	isNumber     bool
}

// appendPlayedFor adds what the scorer needs to compare a write, or a read with other ids, with production's.
func (e *encoder) appendPlayedFor(b []byte, c *Call, test *preparedCall) []byte {
	if c.PlayedFor == nil || c.Write && len(test.sent.Body) > maxAlikeBody || !c.Write && len(c.PlayedFor.OtherIDs) == 0 {
		return b
	}
	prodCall := *c
	prodCall.Request, prodCall.Client, prodCall.RequestCut = c.PlayedFor.Request, c.PlayedFor.Client, false
	prod := e.prepareCall(&prodCall)
	if !c.Write { // the scorer does not load production's reads, and could not tell which it was
		b = appendRequest(appendName(b, "played_for"), c.PlayedFor.Method, &prod.request)
	}
	return e.appendAlike(b, c, &prod, test)
}

// appendAlike says how the values of a call differ from those of production's, where their tokens cannot show it.
func (e *encoder) appendAlike(b []byte, c *Call, prod, test *preparedCall) []byte {
	if max(len(prod.sent.Body), len(test.sent.Body)) > maxAlikeBody {
		return b
	}
	cost := alikeCost * (len(prod.sent.Body) + len(test.sent.Body))
	e.meter.Add(cost)
	defer e.meter.Add(-cost)
	prodValues, prodOK := prod.values()
	testValues, testOK := test.values()
	if !prodOK || !testOK {
		return b
	}
	byPlace := make(map[string]sentValue, len(prodValues))
	for _, v := range prodValues {
		byPlace[v.place] = v
	}
	all := []alike.Values{}
	for _, t := range testValues {
		p, found := byPlace[t.place]
		switch words := strings.Fields(p.sent); { // a tap does not count the layout of a query
		case !found || len(all) >= maxAlike || payload.WithoutKinds(p.stored) == payload.WithoutKinds(t.stored):
		case c.Write || slices.ContainsFunc(c.PlayedFor.OtherIDs, func(id string) bool { return slices.Equal(strings.Fields(id), words) }):
			all = append(all, e.alike(p, t, c.Time)...)
		default:
			all = append(all, alike.Values{Prod: p.stored, Test: t.stored, How: alike.NoID})
		}
	}
	list, _ := json.Marshal(all) // strings always encode
	return append(appendName(b, "alike"), list...)
}

// alike returns the ways in which two values may be the same, in a call that was made at a time.
func (e *encoder) alike(prod, test sentValue, at time.Time) (ways []alike.Values) {
	both := alike.Values{Prod: prod.stored, Test: test.stored}
	areNumbers := prod.isNumber && test.isNumber
	p, t := kindOf(prod.stored), kindOf(test.stored)
	isNamedAmount := leaf.Of(leaf.Name(0).Member(leaf.ParseKey(prod.key)), []byte("1234"), leaf.Number) == leaf.Quantity
	switch {
	case prod.isNumber == test.isNumber && prod.sent == test.sent, areNumbers && payload.CanonicalNumber(prod.sent) == payload.CanonicalNumber(test.sent):
		both.How = alike.Equal
	case isPersonal(p) || isPersonal(t) || isNamedAmount && areNumbers:
	case p != kind.None && isAround(prod.sent, at) && isAround(test.sent, at):
		both.How = alike.Clock
	case p == kind.UUID && t == kind.UUID, p == kind.Number && t == kind.Number: // their tokens say all
	case (prod.isNumber || test.isNumber) && strings.Contains(prod.sent+test.sent, "."):
	default:
		for _, ids := range alike.IDs(prod.sent, test.sent, func(id string) string { return e.redactor.Digits(id)[0] }) {
			ids.Prod, ids.Test = both.Prod, both.Test
			ways = append(ways, ids)
		}
	}
	if both.How != "" {
		ways = append(ways, both)
	}
	return ways
}

func kindOf(stored string) kind.Kind {
	t, _ := payload.ParseToken(stored)
	return kind.Named(t.Kind)
}

func isPersonal(k kind.Kind) bool { return k != kind.None && !k.IsShape() }

// isAround reports whether text is a Unix time, in any unit, that a clock may have shown at a call's time.
func isAround(text string, at time.Time) bool {
	const slack = 60 // seconds
	n, err := strconv.ParseFloat(text, 64)
	for unit := 1.0; err == nil && unit <= 1e9; unit *= 1000 {
		if math.Abs(n/unit-float64(at.Unix())) <= slack {
			return true
		}
	}
	return false
}

// values lists the leaves of a call's request. ok is false if redaction has changed their number.
func (c *preparedCall) values() (all []sentValue, ok bool) {
	var format *body.Format
	switch c.request.Form {
	case redact.JSON:
		format = body.JSON
	case redact.Text:
		format = body.Named(c.request.Format)
	}
	all, stored := leavesOf(&c.sent, format), leavesOf(&c.request, format)
	if len(all) != len(stored) {
		return nil, false
	}
	for i := range all {
		all[i].stored = stored[i].sent
		if strings.HasPrefix(all[i].place, "/") {
			all[i].sent = urltext.UnescapePath(all[i].sent)
		}
	}
	return all, true
}

// leavesOf lists the segments of a request's path, and the leaves of its query and its body as the scorer reads them.
func leavesOf(m *message, format *body.Format) (all []sentValue) {
	path, query, _ := strings.Cut(m.URL, "?")
	for i, segment := range strings.Split(path, "/") {
		all = append(all, sentValue{place: "/" + strconv.Itoa(i), sent: segment})
	}
	tree, _ := body.Form.Tree([]byte(query)) // what cannot be read has no leaves
	all = appendLeaves(all, "?", "", gjson.Parse(tree), 0)
	switch format {
	case nil:
		return all
	case body.JSON:
		tree = string(m.Body)
	default:
		tree, _ = format.Tree(m.Body)
	}
	return appendLeaves(all, "$", "", gjson.Parse(tree), 0)
}

func appendLeaves(all []sentValue, place, key string, node gjson.Result, depth int) []sentValue {
	switch {
	case node.Type == gjson.String:
		return append(all, sentValue{place: place, key: key, sent: node.Str})
	case node.Type == gjson.Number:
		return append(all, sentValue{place: place, key: key, sent: node.Raw, isNumber: true})
	case node.Type != gjson.JSON || depth == maxAlikeDepth:
		return all
	}
	for name, child := range node.ForEach {
		below := key
		if name.Type == gjson.String {
			below = name.Str
		}
		// A place is a hash, so that long keys take no more memory than short ones.
		all = appendLeaves(all, strconv.FormatUint(alike.Hash(place+"\x00", name.String()), 36), below, child, depth+1)
	}
	return all
}
