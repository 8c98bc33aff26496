package parity

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/darkfork/darkfork/internal/body/field"
	"github.com/darkfork/darkfork/internal/body/kind"
	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/internal/phrase"
	"github.com/darkfork/darkfork/parity/internal/delta"
	"github.com/darkfork/darkfork/parity/internal/score"
	"github.com/darkfork/darkfork/redact"
)

const maxSuggestions = 200

const orderKind = "order"

// A candidate is a field that differs, with the evidence for or against a rule on it.
type candidate struct {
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

// suggestions returns the mints and then the rules that the run's differences support, those that affect the
// most failing clients first. The warnings say why some are withheld. redactor may be nil.
func suggestions(r run, causes []*cause, redactor *redact.Redactor) (all []Suggestion, warnings []string) {
	failing := map[score.Place]int{}
	for _, c := range causes {
		failing[c.Place] = len(c.clients)
	}
	mints, minted := suggestMints(r, failing, redactor)
	var proposals []proposal
	for _, c := range candidatesOf(r) {
		if p, ok := c.propose(); ok && !minted[c.Place] {
			p.Clients, p.Example = failing[c.Place], exampleOf(c.Field)
			proposals = append(proposals, p)
		}
	}
	for h, support := range r.Hints.Rows {
		if p, ok := proposeShape(r, h, support); ok {
			p.Clients = failing[h.Place]
			proposals = append(proposals, p)
		}
	}
	slices.SortFunc(proposals, func(a, b proposal) int {
		return cmp.Or(b.Clients-a.Clients, b.Pairs-a.Pairs, strings.Compare(a.path, b.path), strings.Compare(a.route, b.route),
			strings.Compare(a.action, b.action), strings.Compare(a.Example.Kind, b.Example.Kind), strings.Compare(a.Example.Path, b.Example.Path))
	})
	proposals, warnings = withoutOrderAsked(r, proposals)
	all = append([]Suggestion{}, mints...)
	for _, p := range proposals {
		// Go's quoting is valid YAML, and escapes terminal control codes.
		p.Rule = "{" + p.action + "}"
		if p.path != "" {
			p.Rule = fmt.Sprintf("{path: %q, %s", p.path, p.Rule[1:])
		}
		if p.route != "" {
			p.Rule = fmt.Sprintf("{route: %q, %s", p.route, p.Rule[1:])
		}
		if len(all) < maxSuggestions && !slices.ContainsFunc(all, func(s Suggestion) bool { return s.Rule == p.Rule }) {
			all = append(all, p.Suggestion)
		}
	}
	return all, append(warnings, mintsWarnings(r)...)
}

// candidatesOf returns one candidate for each field. It uses the field's differences that
// are over the threshold or those that are noise, whichever are more common. If it has
// neither, it uses those within the threshold.
func candidatesOf(r run) map[score.Place]candidate {
	candidates := map[score.Place]candidate{}
	for _, class := range []delta.Class{delta.Over, delta.Noise, delta.Within} {
		for key, field := range r.Fields[class].Rows {
			route := r.Routes.Rows[score.RouteName(key.Route)]
			known, ok := candidates[key.Place]
			if route != nil && isRulePath(key.Route, key.Path) && (!ok || class == delta.Noise && field.Pairs > known.Pairs) {
				candidates[key.Place] = candidate{key.Place, field, class, route.Compared}
			}
		}
	}
	return candidates
}

// isRulePath reports whether a rule can name the place of a difference.
func isRulePath(route, path string) bool {
	return (Rule{Route: route, Path: path, Ignore: true}).Validate() == nil && !strings.Contains(path, "…")
}

// inPairs starts a suggestion's evidence.
func inPairs(pairs, compared int) string {
	return fmt.Sprintf("in %s of the route's %s, ", phrase.Number(pairs), phrase.Count(compared, "compared pair"))
}

// propose returns a rule for the field, if one fits. A rule that could hide a real
// difference needs stronger evidence than one that still compares the field.
func (c candidate) propose() (proposal, bool) {
	hasPattern := func(pattern delta.Pattern, percent int) bool { return 100*c.Looks[pattern].Pairs >= percent*c.Pairs }
	suggest := func(kind string, pairs int, action, evidence string, args ...any) (proposal, bool) {
		evidence = inPairs(pairs, c.compared) + fmt.Sprintf(evidence, args...)
		if c.class == delta.Noise {
			evidence += "; the control leg differs too"
		}
		return proposal{Suggestion{Kind: kind, Evidence: evidence, Pairs: pairs}, c.Route, c.Path, action}, true
	}
	rounded, clock := c.Looks[delta.Rounded], c.Looks[delta.Clock]
	// Only a field that differs in half of the pairs or more may be ignored, and none under
	// [*]: noise in one element, or under one key, can be a bug in the next.
	ignorable := 2*c.Pairs >= c.compared && 2*c.Steady <= c.Pairs && c.Path != "$" && !strings.Contains(c.Path, "[*]")
	respelled := c.Looks[delta.Respelled]
	switch {
	case strings.HasPrefix(c.Path, headerLabel): // most headers are too important to ignore
		if ignorable && c.Kind == string(delta.Value) && hasPattern(delta.RandomID, 90) && isRequestIDPath(c.Path) {
			return suggest("request id", c.Looks[delta.RandomID].Pairs, "ignore: true", "each side has a generated id of its own")
		}
	case hasPattern(delta.Rounded, 90) && !endsIn(c.Path, "rate", "ratio", "percent", "pct", "factor", "yield", "weight"):
		amount := strconv.FormatFloat(math.Pow10(max(int(math.Ceil(math.Log10(rounded.Gap)-1e-9)), -12)), 'f', -1, 64)
		return suggest("rounding", rounded.Pairs, "tolerance: "+amount, "the numbers differ in their last digit, by %s at most", amount)
	case c.class == delta.Within:
	case hasPattern(delta.Clock, 50) && !endsIn(c.Path, "cents", "amount", "balance", "total", "price", "size", "bytes", "count", "volume"):
		gap := time.Duration(clock.Gap * float64(time.Second))
		return suggest("clock", clock.Pairs, "within: "+clockMargin(gap), "the times are at most %s apart", gap.Round(min(gap/100+1, time.Millisecond)).Round(time.Microsecond))
	case hasPattern(delta.Reordered, 100) && len(c.Keys) > 0:
		key := slices.MinFunc(c.Keys, func(a, b string) int { return compareBools(!isKeyName(a), !isKeyName(b)) })
		return suggest(orderKind, c.Pairs, fmt.Sprintf("key: %q", key), "the elements come in another order, and %q tells them apart", key)
	case hasPattern(delta.Reordered, 100):
		return suggest(orderKind, c.Pairs, "unordered: true", "the elements come in another order")
	case hasPattern(delta.Respelled, 50):
		action, evidence := "numeric: true", "the strings spell the same number"
		if respelled.Gap > 0 { // or the id 100 would pass for "104"
			action += ", exact: true"
		}
		if c.Kind == string(delta.Retyped) {
			evidence = "one side has a number and the other its string"
		}
		return suggest("spelling", respelled.Pairs, action, "%s", evidence)
	case hasPattern(delta.NullOrMissing, 90):
		return suggest("null", c.Looks[delta.NullOrMissing].Pairs, "optional: true", "one side has null and the other nothing")
	case hasPattern(delta.RandomID, 90) && 2*c.Steady <= c.Pairs && c.mayBeWritesOwnID():
		return suggest("request id", c.Looks[delta.RandomID].Pairs, "ignore: true", "each path's write has a UUID of its own; take this only if the write makes it up, and does not look it up")
	case ignorable && hasPattern(delta.RandomID, 90) && (isRequestIDPath(c.Path) || c.isNonce()):
		return suggest("request id", c.Looks[delta.RandomID].Pairs, "ignore: true", "each side has a generated id of its own")
	case ignorable && c.class == delta.Noise:
		return suggest("noise", c.Pairs, "ignore: true", "the values differ")
	}
	return proposal{}, false
}

// ownIDPath matches the fields in which a write may name itself, or the thing that it makes.
var ownIDPath = regexp.MustCompile(`(?i)(^\$(\[\*\])?\.(id|uuid|guid)|[.:](event|message|msg|command|job|task|batch|operation|transaction)[._]?(id|uuid|guid))$`)

// mayBeWritesOwnID reports whether the field is a UUID that a played-back write may have made up. No record
// tells that from the UUID of another event, so it is not allowed by default.
func (c candidate) mayBeWritesOwnID() bool {
	isUUID := func(value string) bool {
		t, _ := payload.ParseToken(strings.Trim(value, `"`))
		return kind.Named(t.Kind) == kind.UUID
	}
	_, name := splitWritePath(c.Path)
	return callLabel(c.Path) == writeLabel && ownIDPath.MatchString(name) && isUUID(c.Example.Prod) && isUUID(c.Example.Test)
}

// isNonce reports whether the field is a random value that differs in nearly every pair. A
// field that is named like an id is not a nonce: a changed accountId is a real bug.
func (c candidate) isNonce() bool {
	const minPairs = 10
	return c.Pairs >= minPairs && 10*c.Pairs >= 9*c.compared && !field.Classify(c.Path).Role.Has(field.Identifier) && c.looksRandom()
}

// looksRandom reports whether the field's two values are long and unlike. A token does not show
// that, so where its kind may as well hide a title or a score, there must be other evidence.
func (c candidate) looksRandom() bool {
	const minLength, minDiffering = 16, 8
	prod, test := c.Example.Prod, c.Example.Test
	if t, ok := payload.ParseToken(strings.Trim(prod, `"`)); ok {
		k := kind.Named(t.Kind)
		return k == kind.UUID || k == kind.Secret || c.class == delta.Noise ||
			endsIn(c.Path, "salt", "seed", "random", "challenge", "signature", "sig")
	}
	differing := 0
	for i := range min(len(prod), len(test)) {
		if prod[i] != test[i] {
			differing++
		}
	}
	return len(prod) > minLength && differing >= minDiffering && !payload.HasToken(prod)
}

// clockMargin returns a round duration of at least twice the largest gap seen, up to 600s.
func clockMargin(gap time.Duration) string {
	for _, seconds := range []int{0, 1, 5, 30, 60, 300} {
		if 2*gap <= time.Duration(seconds)*time.Second {
			return strconv.Itoa(seconds) + "s"
		}
	}
	return "600s"
}

// isRequestIDPath reports whether a path ends in a usual name for a request or trace id.
func isRequestIDPath(path string) bool {
	words := payload.Words(path)
	names := []string{"requestid", "reqid", "rid", "trace", "traceid", "traceparent", "span", "correlation", "nonce", "idempotency", "etag", "csrf", "xsrf"}
	if len(words) > 1 && endsIn(path, "id", "uuid", "guid", "key", "token") {
		words = words[:len(words)-1]
		names = append(names, "request", "req", "response", "message")
	}
	return len(words) > 0 && !strings.Contains(path, "[*]") && slices.Contains(names, words[len(words)-1])
}

// isKeyName reports whether a field has a usual name for the key of an array's elements.
func isKeyName(field string) bool {
	return endsIn(field, "id", "uuid", "key", "code", "symbol", "ticker", "sku", "number")
}

func endsIn(name string, lastWords ...string) bool {
	words := payload.Words(name)
	return len(words) > 0 && slices.Contains(lastWords, words[len(words)-1])
}
