package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/darkfork/darkfork/internal/phrase"
	"github.com/darkfork/darkfork/parity"
)

// shortNameWidth is the width of a name in a line that lists several.
const shortNameWidth = 40

const textRules = 3

func (s *screen) breakdowns(r *parity.Result) {
	for _, b := range first(r.By, textColumns) {
		s.inlineList(cut("By "+inert(b.Column), labelWidth-1), mapSlice(b.Groups, func(g parity.Group) string {
			return cut(inert(g.Value), shortNameWidth) + " " + phrase.Percent(g.PassRate, r.MinPassRate)
		}), b.GroupsCut)
	}
	if len(r.By) > textColumns {
		s.item("", "These are "+phrase.Part(textColumns, len(r.By), "column")+".")
	}

	timed := timedRoutes(r)
	if len(timed) == 0 {
		return
	}
	// The busiest route, and the one that the test path slows most.
	slowdown := func(route parity.Route) float64 { return route.Test.P95 - route.Prod.P95 }
	shown := []parity.Route{timed[0]}
	if slowest := slices.MaxFunc(timed, func(a, b parity.Route) int { return cmp.Compare(slowdown(a), slowdown(b)) }); slowdown(slowest) > max(slowdown(timed[0]), 0) {
		shown = append(shown, slowest)
	}
	lines := make([]string, len(shown))
	for i, route := range shown {
		p := percentiles(route)
		figures := fmt.Sprintf(": p50 %s, p95 %s, p99 %s", p[0], p[1], p[2])
		if total := len(timed) + r.RoutesCut; i == len(shown)-1 && len(shown) < total {
			figures += fmt.Sprintf("; %d of %s", len(shown), phrase.Number(total))
		}
		lines[i] = cutMiddle(inert(route.Route), max(itemWidth-width(figures), shortNameWidth/3)) + figures
	}
	s.list("Latency, ms", lines, len(lines), "route")
}

// excused shows one line for each kind of difference that counted against no client.
func (s *screen) excused(r *parity.Result) {
	counted := func(text string, pairs int) string {
		return cutMiddle(text, shortNameWidth) + " (" + phrase.Count(pairs, "pair") + ")"
	}
	fields := func(label string, all []parity.Field, cut int) {
		s.inlineList(label, mapSlice(all, func(f parity.Field) string { return counted(fieldLabel(f.Path, f.Kind), f.Pairs) }), cut)
	}
	fields(cut("Within "+phrase.Limit(r.Threshold), labelWidth-1), r.WithinThreshold, r.WithinThresholdCut)
	s.inlineList("No success", mapSlice(neverSucceededRoutes(r), func(route parity.Route) string { return counted(inert(route.Route), route.Pairs) }), 0)
	fields("Noise", r.Noise, r.NoiseCut)
	if len(r.Noise) > 0 && r.Noise[0].Example.ExcuseText != "" {
		f := r.Noise[0]
		s.item("", cutMiddle(fieldLabel(f.Path, f.Kind), shortNameWidth)+": "+inert(f.Example.ExcuseText))
	}
	fields("Forgiven", r.Forgiven, r.ForgivenCut)
	hiding := filter(r.Rules, func(e parity.RuleEffect) bool {
		return e.Pairs > 0 && !slices.ContainsFunc(r.Accepted, func(a parity.Accepted) bool { return a.Rule == e.Rule })
	})
	slices.SortStableFunc(hiding, func(a, b parity.RuleEffect) int { return b.Pairs - a.Pairs })
	s.list("Rules hid", mapSlice(first(hiding, textRules), func(e parity.RuleEffect) string {
		return phrase.Count(e.Pairs, "pair") + ": " + cutMiddle(ruleSentence(e), 2*screenWidth)
	}), len(hiding), "rule")
}

func (s *screen) notes(r *parity.Result) {
	s.item("Not compared", notCompared(r))

	all := inconclusiveReasons(r)
	var parts []string
	for _, d := range first(all, textReasons) {
		parts = append(parts, phrase.Count(d.Count, "client")+": "+cutMiddle(d.Reason, screenWidth))
	}
	s.list("Inconclusive", parts, len(all), "reason")

	parts = nil
	for _, d := range first(r.Damage, textDamage) {
		parts = append(parts, damageLocation(d)+": "+inert(d.Problem)) // not shortened, so that the user can open the file
	}
	s.list("Damage", parts, r.Pairs.Unreadable, "line")

	s.warnings(r)
}

// operations lists them all, whether or not they fit the screen.
func (s *screen) operations(r *parity.Result) {
	for _, group := range operationsByState(r) {
		s.paragraph()
		s.wrap("", phrase.Count(len(group), "operation")+" "+inert(group[0].State))
		for _, o := range group {
			s.wrap(gutter, join(": ", cutMiddle(inert(o.Route), itemWidth), safeText(o.Reason)))
		}
	}
}

// hidden does not wrap the note, since that would break what is to be pasted.
func (s *screen) hidden(n hiddenNote) {
	label := "Hidden values"
	for _, line := range n.lines() {
		s.lines = append(s.lines, fmt.Sprintf("%-*s%s", labelWidth, label, line))
		label = ""
	}
}

func (s *screen) warnings(r *parity.Result) {
	s.list("Warning", mapSlice(first(r.Warnings, textWarnings), inert), len(r.Warnings), "warning")
}
