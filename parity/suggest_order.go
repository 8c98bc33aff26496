package parity

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/darkfork/darkfork/internal/ordering"
	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/internal/phrase"
	"github.com/darkfork/darkfork/parity/internal/score"
)

// These hints count the requests of a route that speak against a key or unordered rule.
const (
	orderAskedHint   = "order asked"
	orderUnknownHint = "order unknown"
)

const maxOrderWarnings = 20

// addOrderHint notes whether the current pair's request asks for an order.
func (c *comparer) addOrderHint() {
	if rule := map[ordering.Answer]string{ordering.Yes: orderAskedHint, ordering.Unknown: orderUnknownHint}[asksForOrder(c.record.Request)]; rule != "" {
		c.pair.Hints = append(c.pair.Hints, score.PairHint{Hint: score.Hint{Place: score.Place{Route: *c.pair.Route}, Rule: rule}})
	}
}

func asksForOrder(request string) ordering.Answer {
	fields := gjson.GetMany(request, "ordered", "url", "json", "text")
	switch fields[0].Type {
	case gjson.True:
		return ordering.Yes
	case gjson.False:
		return ordering.No
	default:
		return ordering.Asked(fields[1].Str, []byte(cmp.Or(fields[2].Raw, fields[3].Str)))
	}
}

// orderObjection says why no rule on route may let elements come in any order, or returns "". Requests
// count even if their pairs agree, since the rule would hide the next bug in their sorting.
func orderObjection(r run, route string) string {
	pairs, onRoute := map[string]int{}, &rule{route: normalizeRoute(route)}
	for h, support := range r.Hints.Rows {
		if h.Path == "" && onRoute.covers(normalizeRoute(h.Route)) {
			pairs[h.Rule] += support.Pairs
		}
	}
	switch {
	case pairs[orderAskedHint] > 0:
		return phrase.Count(pairs[orderAskedHint], "request") + " on that route asked for an order, so the rule would hide a bug in sorting"
	case pairs[orderUnknownHint] > 0:
		return phrase.Count(pairs[orderUnknownHint], "request") + " on that route may have asked for an order, in a GraphQL document that the lake does not show"
	case r.Hints.Ceiling != nil && r.Hints.Ceiling.Path == "":
		return "too many routes ask for an order to tell whether this one does"
	}
	return ""
}

// withoutOrderAsked returns the proposals but for those that would hide an order that was asked for,
// and a warning for each route that has such.
func withoutOrderAsked(r run, proposals []proposal) (kept []proposal, warnings []string) {
	objections, withheld := map[string]string{}, map[string][]string{}
	for _, p := range proposals {
		if _, known := objections[p.route]; p.Kind == orderKind && !known {
			objections[p.route] = orderObjection(r, p.route)
		}
		if p.Kind == orderKind && objections[p.route] != "" {
			withheld[p.route] = append(withheld[p.route], p.path)
		} else {
			kept = append(kept, p)
		}
	}
	for i, route := range slices.Sorted(maps.Keys(withheld)) {
		if i == maxOrderWarnings {
			return kept, append(warnings, "no key or unordered rule is suggested on "+phrase.Count(len(withheld)-i, "further route")+", for the same reasons")
		}
		paths := payload.Truncate(strings.Join(withheld[route], ", "), maxName)
		warnings = append(warnings, fmt.Sprintf("no key or unordered rule is suggested for %s on %s: %s", paths, payload.Truncate(route, maxName), objections[route]))
	}
	return kept, warnings
}
