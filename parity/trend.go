package parity

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/darkfork/darkfork/internal/phrase"
	"github.com/darkfork/darkfork/parity/internal/clientset"
	"github.com/darkfork/darkfork/parity/internal/score"
)

const (
	maxNewCauses = 10

	// A drop in the pass rate is an anomaly if it is significant at p = 0.005 in a one-sided
	// two-proportion z-test, and is at least 0.1 percentage points.
	anomalyZScore  = 2.576
	minAnomalyDrop = 0.001

	// A client whose verdict changed is flaky if it had its new verdict in one of this many
	// runs before the previous one.
	flakyRuns = 2

	scopeOnly = "only" // the scope of a replay of one client
)

func summarize(r run, causes []*cause, baselines callBaselines, how *comparison) *runSummary {
	s := &runSummary{
		V: historyVersion, Run: r.Name, Source: r.Source, Scope: r.scope(), Last: r.last, Pairs: r.pairsFound(),
		Scoring: scoringSettingsOf(r, how), Clients: countClients(r), Causes: []NewCause{},
	}
	for _, c := range causes[:min(len(causes), maxListedCauses)] {
		s.Causes = append(s.Causes, NewCause{c.id, c.Route, c.Path, c.Kind, c.Statuses, len(c.clients), c.likelyCause(r, baselines)})
	}
	names := map[Verdict][]string{}
	for _, c := range r.judgeClients().all {
		names[c.verdict] = append(names[c.verdict], c.name)
	}
	s.Passing, s.Failing = clientset.New(names[Pass]), clientset.New(names[Fail])
	return s
}

// series returns the summaries of all runs with the judged run's source and scope, oldest
// first, and queues those to store in h.unsaved. A stored summary is replaced only if the
// lake now has more pairs of its run, or if it is the newest run and is judged again.
// truncated says that the window excludes a part of the judged run.
func (h *history) series(judged *runSummary, truncated bool, runs []run, w window, how *comparison) (all []*runSummary, warnings []string) {
	h.unsaved = nil
	if judged.Scope == scopeOnly {
		return []*runSummary{judged}, nil
	}
	byName := map[string]*runSummary{}
	for _, s := range h.summaries {
		if s.Source == judged.Source && !w.endsBy(s.Last) {
			byName[s.Run] = s
		}
	}
	add := func(s *runSummary) {
		byName[s.Run] = s
		i := slices.IndexFunc(h.summaries, func(stored *runSummary) bool { return stored.Source == s.Source && stored.Run == s.Run })
		hasNewer := slices.ContainsFunc(h.summaries, func(stored *runSummary) bool {
			return stored.Source == s.Source && stored.Scope == s.Scope && stored.Run != s.Run && stored.Last.After(s.Last)
		})
		switch {
		case h.location == "" || h.readOnly:
		case s == judged && truncated:
			warnings = append(warnings, "the run is not stored in the history, since --since or --until leaves a part of it out")
		case i >= 0 && h.summaries[i].Pairs > s.Pairs:
			if s == judged {
				warnings = append(warnings, fmt.Sprintf("the history keeps its summary of this run, which had %s", phrase.Count(h.summaries[i].Pairs, "pair")))
			}
		case i < 0 || h.summaries[i].Pairs < s.Pairs || !hasNewer:
			h.unsaved = append(h.unsaved, s)
		}
	}
	add(judged)
	for _, r := range runs {
		if known := byName[r.Name]; !r.truncated && r.Source == judged.Source && r.scope() == judged.Scope && (known == nil || known.Pairs < r.pairsFound()) {
			add(h.summaryOf(r, how))
		}
	}
	for _, s := range byName {
		if s.Scope == judged.Scope {
			all = append(all, s)
		}
	}
	slices.SortFunc(all, func(a, b *runSummary) int { return cmp.Or(a.Last.Compare(b.Last), strings.Compare(a.Run, b.Run)) })
	return all, warnings
}

func (h *history) summaryOf(r run, how *comparison) *runSummary {
	if s := h.computed[r.RunID]; s != nil && s.Last.Equal(r.last) && s.Pairs == r.pairsFound() {
		return s
	}
	if h.computed == nil {
		h.computed = map[score.RunID]*runSummary{}
	}
	h.computed[r.RunID] = summarize(r, causesOf(r), baselinesOf(r), how)
	return h.computed[r.RunID]
}

// addTrend fills in the parts of a result that depend on other runs: the trend, the changes,
// and when each cause first appeared.
func addTrend(ctx context.Context, result *Result, series []*runSummary, judged *runSummary) error {
	var conclusive []*runSummary // the runs so far that later ones can be compared with
	var points []TrendPoint      // one for each conclusive run
	var earlier []*runSummary    // the conclusive runs before the judged one
	for _, s := range series {
		p := TrendPoint{Run: s.Run, Last: s.Last, PassRate: s.Clients.passRate(), Clients: s.Clients.Total, Fail: s.Clients.Fail, Inconclusive: s.Clients.Inconclusive}
		if len(conclusive) > 0 {
			before := conclusive[len(conclusive)-1]
			p.Since = before.Run
			p.Changed = s.Scoring.changedFrom(before.Scoring)
			p.Anomaly = significantDrop(before.Clients, s.Clients) && !s.Scoring.stricterThan(before.Scoring)
			if p.Anomaly {
				had := before.causeIDs()
				p.NewCauses = slices.DeleteFunc(slices.Clone(s.Causes), func(c NewCause) bool { return had[c.ID] })
				p.NewCauses, p.NewCausesCut = shorten(p.NewCauses, maxNewCauses)
			}
		}
		result.Trend = append(result.Trend, p)
		if s == judged {
			earlier = slices.Clone(conclusive)
			if err := addChanges(ctx, result, earlier, append(points, p)); err != nil {
				return err
			}
		}
		if 2*s.Clients.Inconclusive < s.Clients.Total {
			conclusive, points = append(conclusive, s), append(points, p)
		}
	}

	for i := range result.Causes {
		result.Causes[i].FirstRun = judged.Run
	}
	for _, s := range slices.Backward(series[:slices.Index(series, judged)]) {
		had := s.causeIDs()
		for i := range result.Causes {
			if c := &result.Causes[i]; had[c.ID] {
				c.FirstRun = s.Run
			} else if len(earlier) > 0 && s == earlier[len(earlier)-1] && s.Scoring.Version == judged.Scoring.Version {
				c.New = true
			}
		}
	}
	return nil
}

func (s *runSummary) causeIDs() map[string]bool {
	ids := make(map[string]bool, len(s.Causes))
	for _, c := range s.Causes {
		ids[c.ID] = true
	}
	return ids
}

func significantDrop(before, now ClientCounts) bool {
	if before.Total == 0 || now.Total == 0 {
		return false
	}
	n, m := float64(before.Total), float64(now.Total)
	drop := before.passRate() - now.passRate()
	pooled := float64(before.Pass+now.Pass) / (n + m)
	return drop >= minAnomalyDrop && drop >= anomalyZScore*math.Sqrt(pooled*(1-pooled)*(1/n+1/m))
}

// addChanges marks the clients whose verdict changed since the last of the earlier runs. An
// anomaly or a change of settings explains a changed verdict, so the search for flaky
// clients stops at one. Verdicts of two versions of scoring are not compared.
func addChanges(ctx context.Context, result *Result, earlier []*runSummary, points []TrendPoint) error {
	now := len(earlier)
	if now == 0 {
		return nil
	}
	changes := &Changes{Since: earlier[now-1].Run, Changed: points[now].Changed}
	result.Changes = changes
	if slices.Contains(changes.Changed, scoringChanged) {
		return nil
	}
	var verdicts []func(client string) Verdict
	for at := now - 1; at >= max(now-1-flakyRuns, 0); at-- {
		if err := earlier[at].load(ctx); err != nil {
			return err
		}
		verdicts = append(verdicts, earlier[at].verdicts())
		if points[at+1].Anomaly || points[at].Anomaly || len(points[at+1].Changed)+len(points[at].Changed) > 0 {
			break
		}
	}
	for i := range result.Results {
		c := &result.Results[i]
		switch was := verdicts[0](c.Client); {
		case was == c.Verdict || was == Inconclusive || c.Verdict == Inconclusive:
		case slices.ContainsFunc(verdicts[1:], func(in func(string) Verdict) bool { return in(c.Client) == c.Verdict }):
			c.Change = "flaky"
			changes.Flaky++
		case c.Verdict == Fail:
			c.Change = "newly failing"
			changes.NewlyFailing++
		default:
			c.Change = "newly fixed"
			changes.NewlyFixed++
		}
	}
	return nil
}

// verdicts returns a lookup of each client's verdict in the run. A client that was not in
// the run counts as inconclusive.
func (s *runSummary) verdicts() func(client string) Verdict {
	passed, failed := s.Passing.Decode(), s.Failing.Decode()
	return func(client string) Verdict {
		switch {
		case failed(client):
			return Fail
		case passed(client):
			return Pass
		}
		return Inconclusive
	}
}
