package parity

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/darkfork/darkfork/parity/internal/delta"
	"github.com/darkfork/darkfork/parity/internal/score"
)

const maxListedDamage = 100

// A judge turns the score of a lake into the Result of one run.
type judge struct {
	run        string // which run, as Options.Run describes
	window     window
	comparison *comparison
	limits     limits
	query      query
	keepPairs  bool
	pairs      pairReader
	shared     *differenceCache // nil unless the score is judged again
	list       clientList
	operations []string
	command    []string
	replayWith []string // Options.ReplayFlags
	now        func() time.Time
}

// A judgement is the Result of a whole run, with what it takes to narrow that to a query. It shares no
// memory that would change if the score grew.
type judgement struct {
	result     *Result
	baselines  callBaselines
	causePairs map[string]int // by the ids of the causes
	unchosen   string         // as in the run
	emptyFiles []string

	// The score's own pairs of the query, and how many the query's client has.
	details []score.Detail
	found   int
}

func (d *judgement) runID() score.RunID {
	return score.RunID{Name: d.result.Run, Source: d.result.Source}
}

// result judges the chosen run. It queues new summaries in past, and does not save them.
func (j judge) result(ctx context.Context, total *score.Score, past *history) (*Result, error) {
	judged, err := j.judgeRun(ctx, total, past)
	if err != nil {
		return nil, err
	}
	return j.explain(judged)
}

func (j judge) judgeRun(ctx context.Context, total *score.Score, past *history) (*judgement, error) {
	runs := runsOf(total, j.window, j.limits.maxFailing, j.now())
	r, explained, err := j.choose(runs)
	if err != nil {
		return nil, err
	}
	r.gaps = gapsOf(r, j.comparison.rules)
	if j.query.pair != "" {
		j.run = r.Name
	}
	if !isRunName(j.run) {
		stored := past.summaries
		if !j.window.since.IsZero() { // a part of a run is no match for a whole one
			stored = nil
		}
		r.unchosen = whyNameIt(r, runs, stored)
	}
	causes := causesOf(r)
	if err := j.checkCause(r, causes, runs); err != nil {
		return nil, err
	}
	baselines := baselinesOf(r)
	result := j.overview(r, total)
	result.Command, result.ReplayFlags = j.command, j.replayWith
	result.Results = clientResults(r, causes, baselines, j.comparison.rules, j.shared)
	result.Forgiven, result.ForgivenCut = forgivenFields(r, causes)
	rankCauses(result, r, causes, baselines, func(bug *Bug, c *cause) bool {
		if j.query.cause != "" {
			return slices.Contains(bug.Causes, j.query.cause)
		}
		return explained == "" || slices.ContainsFunc(c.clients, func(a affectedClient) bool { return a.client == explained })
	})
	if j.comparison.suggest {
		var withheld []string
		result.Suggestions, withheld = suggestions(r, causes, j.list.redactor)
		result.Warnings = append(result.Warnings, withheld...)
		suggestReadable(result, r, &total.CallCensus, causes)
	}
	if r.Name != "" {
		judged := summarize(r, causes, baselines, j.comparison)
		series, warnings := past.series(judged, r.truncated, runs, j.window, j.comparison)
		result.Warnings = append(result.Warnings, warnings...)
		if err := addTrend(ctx, result, series, judged); err != nil {
			return nil, err
		}
	}
	traits := newTraitSearch(r, &total.Samples, causes, j.list)
	if err := j.list.apply(r, result, traits.list.add); err != nil {
		return nil, err
	}
	traits.addTo(result.Causes)
	result.Warnings = append(result.Warnings, passedOver(r, runs, j.run)...)
	result.Warnings = append(result.Warnings, callWarnings(total)...)
	result.Warnings = append(result.Warnings, operationWarnings(result)...)

	judged := &judgement{result: result, baselines: baselines, causePairs: map[string]int{}, unchosen: r.unchosen, emptyFiles: r.emptyFiles, details: r.Details}
	for _, c := range causes {
		for _, a := range c.clients {
			judged.causePairs[c.id] += int(a.Pairs)
		}
	}
	if c := r.Clients[explained]; c != nil {
		judged.found = c.Found()
	}
	return judged, nil
}

// overview returns a Result with the run's counts, verdict and warnings.
func (j judge) overview(r run, total *score.Score) *Result {
	result := &Result{
		V: 1, Run: r.Name, Source: r.Source, Scope: r.scope(), First: r.First, Last: r.Last,
		Score: j.comparison.score, Threshold: toFloat(j.comparison.threshold),
		MinPassRate: toFloat(j.limits.minPassRate), MaxFailingPairs: toFloat(j.limits.maxFailing),
		Clients:    countClients(r),
		Pairs:      PairCounts{Compared: r.Compared, Duplicate: r.Duplicate, Dropped: r.tallied.Dropped, Ignored: r.Ignored, Revalidated: r.Revalidated, MissedWrites: r.MissedWrites},
		Coverage:   coverageOf(r, j.window),
		Replay:     replayProgress(r),
		Uncompared: uncomparedCounts(r),
		Rules:      ruleEffects(r, j.comparison.rules),
		Routes:     routesOf(r),
		Untested:   r.gaps.listed(),
		Covers:     r.gaps.covers(),
		Trend:      []TrendPoint{}, By: []Breakdown{},
	}
	result.WithinThreshold, result.WithinThresholdCut = fieldsOf(r, delta.Within, maxListedFields, nil)
	result.Noise, result.NoiseCut = fieldsOf(r, delta.Noise, maxListedFields, nil)
	result.RoutesCut, result.UntestedCut = len(r.Routes.Rows)-len(result.Routes), len(r.gaps.untested)-len(result.Untested)
	result.Accepted = acceptedCauses(r, j.comparison, result.Rules)
	result.PassRate = result.Clients.passRate()
	for _, n := range r.Uncompared {
		result.Pairs.Uncompared += n
	}
	result.Pairs.Total = result.Pairs.Compared + result.Pairs.Uncompared
	var damageElsewhere int
	result.Pairs.Unreadable, damageElsewhere, result.Damage = total.Damage(r.Name, maxListedDamage)
	result.Pairs.Missing = max(r.shortfall()-result.Pairs.Unreadable, 0)
	result.Pairs.Lost = r.lost()

	result.Operations = operationsOf(r, r.gaps.untested, j.operations)

	result.Verdict, result.Reason = j.limits.judgeRun(r, result, j.window)
	result.Warnings = runWarnings(r, result, j.comparison, damageElsewhere)
	result.Warnings = append(result.Warnings, j.limits.evidenceWarnings(r, result, j.now())...)
	return result
}

func clientResults(r run, causes []*cause, baselines callBaselines, rules []*rule, shared *differenceCache) []ClientResult {
	ranks := make(map[score.Place]int, len(causes))
	for i, c := range causes {
		ranks[c.Place] = i
	}
	clients := r.judgeClients().all
	urgency := []Verdict{Fail, Inconclusive, Pass}
	slices.SortFunc(clients, func(a, b judgedClient) int {
		switch {
		case a.verdict != b.verdict:
			return slices.Index(urgency, a.verdict) - slices.Index(urgency, b.verdict)
		case a.delta != b.delta:
			return cmp.Compare(b.delta, a.delta)
		}
		return strings.Compare(a.name, b.name)
	})
	results := make([]ClientResult, 0, len(clients))
	excused := excusedLists{}
	defer shared.endJudgement()
	var examples []*score.Example
	var ids []string // of their causes
	for _, judged := range clients {
		c := judged.Client
		result := ClientResult{Client: judged.name, Delta: c.Delta, Pairs: c.Compared + c.Uncompared, Compared: c.Compared, Failing: failingPairs(c), Uncompared: c.Uncompared}
		result.Verdict, result.Reason = r.judgeClient(c)
		result.Excused = excused.of(c.Excused, rules)
		if len(c.Accepted) > 0 {
			result.addAccepted(c.Accepted, rules)
		}
		examples, ids = examples[:0], ids[:0]
		if result.Verdict == Fail {
			result.MissedWrite = r.writes.ofClient(c)
			byRank := func(a, b score.ClientCause) int { return ranks[*a.Cause] - ranks[*b.Cause] }
			for _, cc := range slices.SortedFunc(slices.Values(c.Causes), byRank) {
				of := causes[ranks[*cc.Cause]]
				result.Causes = append(result.Causes, of.id)
				if cc.Example != nil {
					examples, ids = append(examples, cc.Example), append(ids, of.id)
					result.addCalls(of.Route, cc.Example.Calls, baselines)
				}
			}
			if calls, cut := shorten(result.Calls, maxClientCalls); cut > 0 {
				result.Calls, result.CallsCut = slices.Clone(calls), result.CallsCut+cut // the copy frees the rest
			}
		}
		if c.Worst != nil {
			d := shared.of(c.Worst, examples, ids)
			result.Worst, result.Differences = &d.worst, d.byCause
		} else if len(examples) > 0 { // a delta can be over a threshold of 0, and still round to 0
			result.Differences = shared.of(examples[0], examples, ids).byCause
		}
		results = append(results, result)
	}
	return results
}

func (c *ClientResult) addCalls(route string, calls *score.Calls, baselines callBaselines) {
	if calls != nil {
		c.Calls = baselines.appendDifferences(c.Calls, route, calls)
		c.CallsCut = max(c.CallsCut, calls.Cut) // several causes may come from one pair
	}
}

func uncomparedCounts(r run) []Uncompared {
	reasons := make([]Uncompared, 0, len(r.Uncompared))
	for reason, n := range r.Uncompared {
		reasons = append(reasons, Uncompared{reason, n})
	}
	slices.SortFunc(reasons, func(a, b Uncompared) int { return cmp.Or(b.Pairs-a.Pairs, strings.Compare(a.Reason, b.Reason)) })
	return reasons
}
