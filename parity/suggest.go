package parity

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/parity/internal/delta"
	"github.com/darkfork/darkfork/parity/internal/phrase"
	"github.com/darkfork/darkfork/parity/internal/score"
)

const maxSuggestions = 200

// A lead is a field that differs, with all that speaks for or against a rule on it.
type lead struct {
	score.Place
	*score.Field
	class    delta.Class
	compared int // the pairs of its route
}

// A proposal is a Suggestion whose rule is not yet written out.
type proposal struct {
	Suggestion
	route, path, action string
}

// suggestions returns the rules that the run bears out, those that touch most clients first.
func suggestions(r run, causes []*cause) []Suggestion {
	failing := map[score.Place]int{}
	for _, c := range causes {
		failing[c.Place] = len(c.cases)
	}
	var proposals []proposal
	for _, l := range leadsOf(r) {
		if p, ok := l.propose(); ok {
			p.Clients, p.Example = failing[l.Place], exampleOf(l.Field)
			proposals = append(proposals, p)
		}
	}
	slices.SortFunc(proposals, func(a, b proposal) int {
		return cmp.Or(b.Clients-a.Clients, b.Pairs-a.Pairs, strings.Compare(a.path, b.path), strings.Compare(a.route, b.route),
			strings.Compare(a.action, b.action), strings.Compare(a.Example.Kind, b.Example.Kind))
	})
	all := []Suggestion{}
	for _, p := range proposals {
		// Go's quoting is YAML's too, and leaves nothing that a terminal would act on.
		p.Rule = fmt.Sprintf("{path: %q, %s}", p.path, p.action)
		if p.route != "" {
			p.Rule = fmt.Sprintf("{route: %q, %s", p.route, p.Rule[1:])
		}
		if len(all) < maxSuggestions && !slices.ContainsFunc(all, func(s Suggestion) bool { return s.Rule == p.Rule }) {
			all = append(all, p.Suggestion)
		}
	}
	return all
}

// leadsOf takes each field once: as it fails or is set aside, whichever is
// commoner, and otherwise as it stays within the threshold.
func leadsOf(r run) map[score.Place]lead {
	leads := map[score.Place]lead{}
	for _, class := range []delta.Class{delta.Over, delta.Noise, delta.Within} {
		for key, field := range r.Fields[class].Rows {
			route := r.Routes.Rows[score.RouteName(key.Route)]
			known, ok := leads[key.Place]
			nameable := (Rule{Route: key.Route, Path: key.Path, Ignore: true}).Validate() == nil && !strings.Contains(key.Path, "…")
			if route != nil && nameable && (!ok || class == delta.Noise && field.Pairs > known.Pairs) {
				leads[key.Place] = lead{key.Place, field, class, route.Compared}
			}
		}
	}
	return leads
}

// propose asks most of a rule that could hide a real difference, and little of one
// that still compares the field.
func (l lead) propose() (proposal, bool) {
	has := func(look delta.Look, percent int) bool { return 100*l.Looks[look].Pairs >= percent*l.Pairs }
	as := func(kind string, pairs int, action, evidence string, args ...any) (proposal, bool) {
		evidence = fmt.Sprintf("in %s of the route's %s, ", phrase.Number(pairs), phrase.Count(l.compared, "compared pair")) + fmt.Sprintf(evidence, args...)
		if l.class == delta.Noise {
			evidence += "; the control leg differs too"
		}
		return proposal{Suggestion{Kind: kind, Evidence: evidence, Pairs: pairs}, l.Route, l.Path, action}, true
	}
	rounded, clock := l.Looks[delta.Rounded], l.Looks[delta.Clock]
	// What is noise in one element, or under one key, can be a bug in the next.
	common := 2*l.Pairs >= l.compared && 2*l.Steady <= l.Pairs && l.Path != "$" && !strings.Contains(l.Path, "[*]")
	switch {
	case has(delta.Rounded, 90) && !endsIn(l.Path, "rate", "ratio", "percent", "pct", "factor", "yield", "weight"):
		amount := strconv.FormatFloat(math.Pow10(max(int(math.Ceil(math.Log10(rounded.Gap)-1e-9)), -12)), 'f', -1, 64)
		return as("rounding", rounded.Pairs, "tolerance: "+amount, "the numbers differ in their last digit, by %s at most", amount)
	case l.class == delta.Within:
	case has(delta.Clock, 50) && !endsIn(l.Path, "cents", "amount", "balance", "total", "price", "size", "bytes", "count", "volume"):
		gap := time.Duration(clock.Gap * float64(time.Second))
		return as("clock", clock.Pairs, "within: "+margin(gap), "the times are at most %s apart", gap.Round(min(gap/100+1, time.Millisecond)).Round(time.Microsecond))
	case has(delta.Reordered, 100) && len(l.Keys) > 0:
		key := slices.MinFunc(l.Keys, func(a, b string) int { return compareBools(!namesElement(a), !namesElement(b)) })
		return as("order", l.Pairs, fmt.Sprintf("key: %q", key), "the elements come in another order, and %q tells them apart", key)
	case has(delta.Reordered, 100):
		return as("order", l.Pairs, "unordered: true", "the elements come in another order")
	case has(delta.Respelled, 50):
		return as("spelling", l.Looks[delta.Respelled].Pairs, "numeric: true", "the strings spell the same number")
	case has(delta.Nulled, 90):
		return as("null", l.Looks[delta.Nulled].Pairs, "optional: true", "one side has null and the other nothing")
	case common && has(delta.Random, 90) && (namesRequest(l.Path) || l.isNonce()):
		return as("request id", l.Looks[delta.Random].Pairs, "ignore: true", "each side has a generated id of its own")
	case common && l.class == delta.Noise:
		return as("noise", l.Pairs, "ignore: true", "the values differ")
	}
	return proposal{}, false
}

// isNonce holds for a long value that is unlike on the two sides of nearly every pair, unless its
// name says that it stands for something: a changed accountId is a real break.
func (l lead) isNonce() bool {
	const fewest, shortest, leastUnlike = 10, 16, 8
	prod, test, unlike := l.Example.Prod, l.Example.Test, 0
	for i := range min(len(prod), len(test)) {
		if prod[i] != test[i] {
			unlike++
		}
	}
	return l.Pairs >= fewest && 10*l.Pairs >= 9*l.compared && len(prod) > shortest && unlike >= leastUnlike &&
		!payload.IsIdentifierKey(l.Path) && !payload.HasToken(prod)
}

// margin is a round time that leaves room above the widest gap seen.
func margin(gap time.Duration) string {
	for _, seconds := range []int{0, 1, 5, 30, 60, 300} {
		if 2*gap <= time.Duration(seconds)*time.Second {
			return strconv.Itoa(seconds) + "s"
		}
	}
	return "600s"
}

// namesRequest reports whether a path ends in a name for one request or its trace.
func namesRequest(path string) bool {
	words := payload.Words(path)
	names := []string{"requestid", "reqid", "rid", "trace", "traceid", "traceparent", "span", "correlation", "nonce", "idempotency", "etag", "csrf", "xsrf"}
	if len(words) > 1 && endsIn(path, "id", "uuid", "guid", "key", "token") {
		words, names = words[:len(words)-1], append(names, "request", "req", "response", "message")
	}
	return len(words) > 0 && !strings.Contains(path, "[*]") && slices.Contains(names, words[len(words)-1])
}

// namesElement reports whether a field is called what keys usually are.
func namesElement(field string) bool {
	return endsIn(field, "id", "uuid", "key", "code", "symbol", "ticker", "sku", "number")
}

func endsIn(name string, lastWords ...string) bool {
	words := payload.Words(name)
	return len(words) > 0 && slices.Contains(lastWords, words[len(words)-1])
}
