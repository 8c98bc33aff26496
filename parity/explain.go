package parity

import (
	"cmp"
	"slices"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/parity/internal/reason"
	"github.com/darkfork/darkfork/parity/internal/score"
)

const (
	// A Result keeps up to this many pairs, and this many bytes of their records. A page has no room for more.
	maxKeptPairs = 3000
	maxKeptBytes = 24 << 20
)

// explain returns a judgement's result, narrowed to the query. It leaves the judgement as it is.
func (j judge) explain(judged *judgement) (*Result, error) {
	result := new(*judged.result)
	result.Warnings = slices.Clip(result.Warnings)
	var err error
	switch {
	case j.query.client != "":
		err = j.explainClient(result, judged)
	case j.query.cause != "":
		err = j.explainCause(result, judged)
	case j.query.pair != "":
		err = j.explainPair(result, judged)
	case j.keepPairs:
		j.addKept(result, judged)
	}
	if err != nil {
		return nil, err
	}
	result.Warnings = append(result.Warnings, writeAdvice(result.Causes)...)
	return result, nil
}

// name returns the client's name in the lake.
func (c *ClientResult) name() string { return cmp.Or(c.Token, c.Client) }

// keepClient leaves in Results only the client with the first of the names that any has.
func (r *Result) keepClient(names ...string) (found bool) {
	all := r.Results
	r.Results = []ClientResult{}
	for _, name := range names {
		for i := range all {
			if all[i].name() == name {
				r.Results = []ClientResult{all[i]}
				return true
			}
		}
	}
	return false
}

func (r *Result) keepCauses(keep func(Cause) bool) {
	r.Causes = slices.DeleteFunc(slices.Clone(r.Causes), func(c Cause) bool { return !keep(c) })
	r.Bugs = slices.DeleteFunc(slices.Clone(r.Bugs), func(b Bug) bool { return !slices.ContainsFunc(r.Causes, func(c Cause) bool { return c.Bug == b.ID }) })
	r.CausesCut, r.BugsCut = 0, 0
}

func (j judge) explainClient(result *Result, judged *judgement) (err error) {
	if !result.keepClient(j.query.names...) {
		return errNoSuchClient
	}
	one := &result.Results[0]
	result.keepCauses(func(c Cause) bool { return slices.Contains(one.Causes, c.ID) })
	result.CausesCut = len(one.Causes) - len(result.Causes)
	result.Verdict, result.Reason = one.Verdict, one.Reason
	if one.Reason == "" || one.Verdict == Fail {
		result.Reason = reason.Client(one.Failing, one.Compared, result.Threshold)
	}
	kept, total := judged.details, judged.found
	if j.pairs.complete {
		if kept, total, err = j.pairs.ofClient(j.comparison, judged.runID(), one); err != nil {
			return err
		}
	}
	pairs := slices.DeleteFunc(j.details(kept, judged), func(p PairDetail) bool { return p.Client != one.name() })
	result.Client = &Explanation{Pairs: pairs, PairsCut: max(total-len(pairs), 0)}
	result.revealClients(pairs)
	revealExplanation(result, j.query.client, j.comparison.originals)
	return nil
}

func (j judge) explainCause(result *Result, judged *judgement) error {
	i := slices.IndexFunc(result.Causes, func(c Cause) bool { return c.ID == j.query.cause })
	if i < 0 {
		return errNoSuchCause
	}
	asked := result.Causes[i]
	result.keepCauses(func(c Cause) bool { return c.Bug == asked.Bug })
	slices.SortStableFunc(result.Causes, func(a, b Cause) int { return compareBools(a.ID != asked.ID, b.ID != asked.ID) })
	all := result.Results[:result.Clients.Fail]
	result.Results = make([]ClientResult, 0, asked.Clients)
	for i := range all {
		if slices.Contains(all[i].Causes, asked.ID) {
			result.Results = append(result.Results, all[i])
		}
	}
	result.Verdict = Fail
	result.Reason = reason.Cause(asked.ID, asked.Clients, result.Clients.Total)

	var ids []string
	for _, d := range asked.Examples {
		ids = append(ids, d.ID)
	}
	kept, err := j.pairs.find(j.comparison, ids...)
	if err != nil {
		return err
	}
	pairs := j.details(kept, judged)
	result.Cause = &Explanation{Pairs: pairs, PairsCut: max(judged.causePairs[asked.ID]-len(pairs), 0)}
	result.revealClients(pairs)
	return nil
}

func (j judge) explainPair(result *Result, judged *judgement) error {
	kept, err := j.findPair(judged.details)
	if err != nil {
		return err
	}
	if r, _ := capture.ParseRecord(kept.Line); r.Run != result.Run || r.Source != result.Source {
		return errNoSuchPair
	}
	pairs := j.details([]score.Detail{kept}, judged)
	p := &pairs[0]
	result.keepClient(p.Client) // it is no client if rules ignore all its pairs
	result.keepCauses(func(c Cause) bool {
		return slices.ContainsFunc(p.Differences, func(d Difference) bool { return d.Cause == c.ID })
	})
	verdict, why := reason.Pair(p.Outcome, p.Reason, result.Threshold)
	result.Verdict, result.Reason = Verdict(verdict), why
	result.Pair = &Explanation{Pairs: pairs}
	result.revealClients(pairs)
	return nil
}

// addKept fills Kept. The verdict holds without it, so a failure is only a warning.
func (j judge) addKept(result *Result, judged *judgement) {
	var ids, others []string
	for _, c := range result.Causes {
		for _, d := range c.Examples[:min(len(c.Examples), 1)] {
			ids = append(ids, d.ID)
		}
		for _, d := range c.Examples {
			others = append(others, d.ID)
		}
	}
	ids, others = append(ids, others...), nil
	for _, c := range result.Results[:min(result.Clients.Fail, maxKeptPairs)] {
		if c.Worst != nil {
			ids = append(ids, c.Worst.ID)
		}
		for _, d := range c.Differences {
			others = append(others, d.ID)
		}
	}
	kept, err := j.pairs.find(j.comparison, append(ids, others...)...)
	if err != nil {
		result.Warnings = append(result.Warnings, "the report shows no whole pairs: "+err.Error())
	}
	pairs := j.details(kept, judged)
	result.revealClients(pairs)
	result.Kept = make(map[string]*PairDetail, len(pairs))
	for i := range pairs {
		result.Kept[pairs[i].ID] = &pairs[i]
	}
}

// revealClients names the client of each pair as Results does.
func (r *Result) revealClients(pairs []PairDetail) {
	ofToken := map[string][]*PairDetail{}
	for i := range pairs {
		ofToken[pairs[i].Client] = append(ofToken[pairs[i].Client], &pairs[i])
	}
	for i := range r.Results {
		for _, p := range ofToken[r.Results[i].Token] {
			p.Client = r.Results[i].Client
		}
	}
}

// details compares pairs again, and their calls. Of the attempts of one pair, it takes the first.
func (j judge) details(kept []score.Detail, judged *judgement) []PairDetail {
	c, callComparer := newComparer(j.comparison), newCallComparer(j.comparison.threshold)
	pairs, seen := []PairDetail{}, map[string]bool{}
	for _, k := range kept {
		if seen[k.ID] {
			continue
		}
		seen[k.ID] = true
		record, _ := capture.ParseRecord(k.Line) // it has been parsed once already
		detail := c.detail(&record)
		detail.addWrites(&k, j.comparison.rules)
		callRecords := make([]capture.Record, len(k.Calls))
		for i, line := range k.Calls {
			callRecords[i], _ = capture.ParseRecord(line)
		}
		detail.Calls = callsOf(callRecords)
		compared := callComparer.compare(callRecords)
		detail.CallDifferences = judged.baselines.appendDifferences([]CallDifference{}, record.Route, compared)
		if compared != nil {
			detail.CallDifferencesCut = compared.Cut
		}
		pairs = append(pairs, detail)
	}
	return pairs
}
