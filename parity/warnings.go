package parity

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/darkfork/darkfork/internal/body/leaf"
	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/internal/phrase"
	"github.com/darkfork/darkfork/parity/internal/delta"
	"github.com/darkfork/darkfork/parity/internal/score"
)

func runWarnings(r run, result *Result, how *comparison, damageElsewhere int) []string {
	warnings := []string{}
	warn := func(format string, args ...any) { warnings = append(warnings, fmt.Sprintf(format, args...)) }

	if r.SameAsProd && result.Reason != sameAsProdReason {
		warn("%s", sameAsProdReason)
	}
	if problem := unidentifiedProblem(r, result.Pairs.Total); problem != "" && problem != result.Reason {
		warn("%s", problem)
	}
	warnings = append(warnings, stateWarnings(r)...)
	warnings = append(warnings, coverageWarnings(r, result, how)...)
	warnings = append(warnings, playbackWarnings(r)...)
	warnings = append(warnings, acceptWarnings(result, how)...)
	if len(r.Keys) > 1 {
		warn("the run mixes %d redaction keys (%s), so one client can count as several: give every proxy the same key",
			len(r.Keys), listKeys(r))
	}
	noted := map[int]bool{} // a rule whose path has a hidden key matches nothing, and has a note instead
	for n := range r.Notes {
		noted[n.Rule] = true
	}
	for _, rule := range how.rules {
		if rule.ignoresBodies() {
			warn("%s leaves only the statuses and headers to compare", rule.name())
		}
		if !result.Rules[rule.ID].Matched && !noted[rule.ID] && rule.source.Cause == "" && !r.gaps.isExcusedBy(rule) && r.Compared > 0 && how.originals == nil { // one client proves nothing
			warn("%s matched nothing: check its spelling, or remove it%s", rule.name(), hiddenKeyAdvice(rule))
		}
	}
	for _, name := range how.headers {
		if r.Headers[name] == 0 && r.Compared > 0 {
			warn("no compared answer has the header %s: check its spelling in parity.headers", name)
		}
	}
	warnings = append(warnings, noteWarnings(r.Notes, how.rules)...)
	overCauseLimit, forgiven := 0, 0
	for _, c := range r.Clients {
		if c.MoreCauses {
			overCauseLimit++
		}
		if c.Over && !r.fails(c) {
			forgiven++
		}
	}
	if forgiven > 0 {
		var broken string
		if i := slices.IndexFunc(result.Routes, func(r Route) bool { return 2*r.Failing > r.Compared }); i >= 0 {
			broken = fmt.Sprintf("; most pairs of %q fail, which is no rare race", payload.Truncate(result.Routes[i].Route, maxName))
		}
		warn("--max-failing-pairs forgave %s with pairs over the threshold%s", phrase.Count(forgiven, "client"), broken)
	}
	if len(r.Routes.Rows) > maxListedRoutes {
		warn("only %s routes are listed: name the variable parts of URLs in the config's routes", phrase.Number(maxListedRoutes))
	}
	for _, class := range []delta.Class{delta.Within, delta.Noise} {
		if len(r.Fields[class].Rows) > maxListedFields {
			warn("only %s of the fields that differed without failing are listed: mark objects whose keys are data with a map rule", phrase.Number(maxListedFields))
			break
		}
	}
	if overCauseLimit > 0 {
		warn("only %d causes are counted for each client, and %s had more", score.MaxCauses, phrase.Count(overCauseLimit, "client"))
	}
	if damageElsewhere > 0 {
		warn("not counted: %s in files that hold only other runs", phrase.Count(damageElsewhere, "unreadable line"))
	}
	return warnings
}

func callWarnings(total *score.Score) (warnings []string) {
	if total.CallsLost != "" {
		warnings = append(warnings, fmt.Sprintf("the calls were not compared, for want of a temporary file (%s): set TMPDIR to a folder with room", total.CallsLost))
	}
	if dropped := total.Tapped.Dropped(); dropped > 0 {
		warnings = append(warnings, "the lake lacks "+phrase.Count(dropped, "dropped call")+", so a path may seem to have left one out")
	}
	return warnings
}

// hiddenKeyAdvice returns what to add about a rule that matched nothing, if a key that it names may be hidden.
func hiddenKeyAdvice(r *rule) string {
	names := slices.Clone(r.Key)
	for _, step := range r.Path.Steps() {
		names = append(names, cmp.Or(payload.SelectorLabel(step.Name), step.Name))
	}
	if !slices.ContainsFunc(names, func(name string) bool {
		k := leaf.ParseKey(name)
		return k.Style >= leaf.Capitalized || k.MayHoldName
	}) {
		return ""
	}
	return ". If its key is stored as a token, put the rule in the config of proxy or replay too, which keeps the key readable in new traffic"
}
