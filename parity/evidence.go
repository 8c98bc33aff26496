package parity

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/internal/phrase"
	"github.com/darkfork/darkfork/parity/internal/delta"
	"github.com/darkfork/darkfork/parity/internal/score"
)

const (
	staleDays = 8 // a weekly run is never as old

	// minPattern is how many pairs it takes to call a route's answers alike, or a field's differences a bias.
	minPattern = 10
	// minBias is the delta up to which a difference may be rounding, which also leans one way.
	minBias = 0.001

	maxNamedRoutes = 3 // in one warning
	maxBiases      = 5
)

// answerHash returns the score.Pair's Answer for a pair in which production succeeded.
func answerHash(r *capture.Record) uint64 {
	switch text := cmp.Or(r.Prod.JSON, r.Prod.Text, r.Prod.Digest); {
	case r.Prod.Status == http.StatusNoContent || strings.HasPrefix(r.Route, "HEAD ") || strings.HasPrefix(r.Route, "OPTIONS "):
		return 0
	case len(text) <= len("null") && (text == "null" || strings.Trim(text, `[]{}" `) == ""):
		return score.EmptyAnswer
	default:
		return xxhash.Sum64String(text)
	}
}

// sameness returns a Route's Answers.
func sameness(a score.Answers) string {
	switch {
	case a.Count == 0 || a.Least != a.Greatest:
	case a.Least == score.EmptyAnswer:
		return "empty"
	case a.Count >= minPattern:
		return "alike"
	}
	return ""
}

// evidenceWarnings say where a verdict rests on less than it seems to.
func (l limits) evidenceWarnings(r run, result *Result, now time.Time) (warnings []string) {
	if !r.last.IsZero() && now.Sub(r.last) > staleDays*24*time.Hour {
		warnings = append(warnings, fmt.Sprintf("the run is old: it ended on %s, over %d days ago, and both paths may have changed since", r.last.Format(time.DateOnly), staleDays))
	}
	warnings = append(warnings, biasWarnings(r)...)
	if result.Verdict != Pass {
		return warnings
	}
	_, routes := l.slowRoutes(r)
	for _, name := range slices.Sorted(maps.Keys(r.Served.Rows)) {
		if route := r.Served.Rows[name]; route.Failing > route.Passing {
			routes = append(routes, fmt.Sprintf("%q fails in %s of the %s that production served", payload.Truncate(string(name), maxName),
				phrase.Number(route.Failing), phrase.Count(route.Failing+route.Passing, "compared pair")))
		}
	}
	if len(routes) > maxNamedRoutes {
		routes[maxNamedRoutes-1] += " (these are " + phrase.Part(maxNamedRoutes, len(routes), "such warning") + ")"
	}
	warnings = append(warnings, routes[:min(len(routes), maxNamedRoutes)]...)
	if result.Clients.Total == 1 && r.scope() != scopeOnly {
		warnings = append(warnings, "the run has only one client, which says little about any other")
	}
	for _, answers := range []string{"empty", "alike"} {
		var routes []string
		for _, route := range result.Routes {
			if route.Answers == answers && route.Failing == 0 {
				routes = append(routes, strconv.Quote(payload.Truncate(route.Route, maxName)))
			}
		}
		if len(routes) > maxNamedRoutes {
			routes[maxNamedRoutes-1] += " (" + phrase.Part(maxNamedRoutes, len(routes), "route") + ")"
			routes = routes[:maxNamedRoutes]
		}
		if len(routes) > 0 {
			warnings = append(warnings, fmt.Sprintf("production's answers were all %s on %s, so agreement there shows little", answers, strings.Join(routes, ", ")))
		}
	}
	return warnings
}

// biasWarnings name the fields that are off in one direction in 95% of the pairs in which they are
// within the threshold.
func biasWarnings(r run) (warnings []string) {
	rows := r.Fields[delta.Within].Rows
	isBiased := func(k score.FieldKey) bool {
		f := rows[k]
		return f.Pairs >= minPattern && 10*max(f.Lean, -f.Lean) >= 9*f.Pairs && f.Example.Delta >= minBias
	}
	biased, cut := fieldsOf(r, delta.Within, maxBiases, isBiased)
	for _, f := range biased {
		lean, way := rows[score.FieldKey{Place: score.Place{Route: f.Route, Path: f.Path, Kind: f.Kind}}].Lean, "higher"
		if lean < 0 {
			lean, way = -lean, "lower"
		}
		warnings = append(warnings, fmt.Sprintf("%s on %q leans one way: it is %s on the test path in %s of the %s in which it differs within the threshold, by up to %s. If that is wrong, give it exact: true",
			f.Path, payload.Truncate(f.Route, maxName), way, phrase.Number((f.Pairs+lean)/2), phrase.Count(f.Pairs, "pair"), phrase.Percent(f.Example.Delta, 1)))
	}
	if cut > 0 {
		warnings[maxBiases-1] += ". These are " + phrase.Part(maxBiases, maxBiases+cut, "field") + " that lean"
	}
	return warnings
}
