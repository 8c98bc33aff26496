package report

import (
	"cmp"
	"slices"

	"github.com/darkfork/darkfork/parity"
)

// asRows is for the formats that are only a list of clients. If r explains a cause, each client then shows
// its difference for that cause. If r explains a pair, its client has only that pair, and that pair's verdict.
func asRows(r *parity.Result) *parity.Result {
	rows := *r
	switch {
	case r.Cause != nil:
		id := explainedCause(r).ID
		rows.Results = mapSlice(r.Results, func(c parity.ClientResult) parity.ClientResult {
			if i := slices.IndexFunc(c.Differences, func(d parity.Difference) bool { return d.Cause == id }); i >= 0 {
				c.Worst, c.Differences = &c.Differences[i], c.Differences[i:i+1]
			}
			return c
		})
	case r.Pair != nil:
		rows.Results = []parity.ClientResult{pairRow(r)}
	}
	return &rows
}

func pairRow(r *parity.Result) parity.ClientResult {
	p, client := explainedPair(r), explainedClient(r)
	row := parity.ClientResult{Client: cmp.Or(client.Client, p.Client), Token: client.Token, Verdict: r.Verdict, Delta: p.Delta, Pairs: 1, Calls: p.CallDifferences}
	row.Differences = filter(p.Differences, func(d parity.Difference) bool { return d.Excuse == "" })
	if len(row.Differences) > 0 {
		row.Worst = new(slices.MaxFunc(row.Differences, func(a, b parity.Difference) int { return cmp.Compare(a.Delta, b.Delta) }))
	}
	switch r.Verdict {
	case parity.Inconclusive:
		row.Uncompared, row.Reason = 1, r.Reason
	case parity.Pass:
		row.Compared = 1
	case parity.Fail:
		row.Compared, row.Failing = 1, 1
		row.Worst = cmp.Or(row.Worst, &parity.Difference{ID: p.ID, Route: p.Route, Path: "$", Delta: p.Delta})
		for _, d := range row.Differences {
			if d.Cause != "" && !slices.Contains(row.Causes, d.Cause) {
				row.Causes = append(row.Causes, d.Cause)
			}
		}
	}
	return row
}
