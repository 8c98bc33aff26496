package parity

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/internal/phrase"
	"github.com/darkfork/darkfork/redact"
)

// A clientQuery asks for the explanation of one client.
type clientQuery struct {
	client   string   // an id or a token, as the user gave it; empty if there is no query
	names    []string // the names that the client may have in a lake
	redactor *redact.Redactor
}

func newClientQuery(client string, redactor *redact.Redactor) clientQuery {
	if client == "" {
		return clientQuery{}
	}
	names := []string{client}
	if redactor != nil {
		names = append(names, redactor.Client(client))
	}
	if token, ok := payload.ClientToken(client); ok {
		names = append(names, token)
	}
	return clientQuery{client, names, redactor}
}

// find returns the client's name in r. If r has no such client, the error says what to try,
// such as another of the runs.
func (q clientQuery) find(r run, runs []run) (string, error) {
	nameIn := func(r run) int {
		return slices.IndexFunc(q.names, func(name string) bool { return r.Clients[name] != nil && countsAsClient(name, r.Clients[name]) })
	}
	if i := nameIn(r); i >= 0 {
		return q.names[i], nil
	}
	_, isToken := payload.ClientToken(q.client)
	advice := "check the id, or give its token as a report shows it"
	switch others := slices.DeleteFunc(slices.Clone(runs), func(r run) bool { return nameIn(r) < 0 }); {
	case len(others) > 0:
		advice = "choose with --run one that has, of " + listRuns(others)
	case isToken:
		advice = "check the token"
	case q.redactor == nil:
		advice = "an id needs the redaction key that the lake was made with: set DARKFORK_REDACT_KEY, or give the client's token"
	case len(r.Keys) > 0 && r.Keys[q.redactor.Fingerprint()] == 0:
		advice = wrongKeyAdvice(r, q.redactor)
	}
	return "", fmt.Errorf("--client: the run %q has %w: %s", payload.Truncate(r.Name, 100), errNoSuchClient, advice)
}

// explainClient narrows a result to one of its clients, and lists that client's pairs.
func explainClient(result *Result, r run, name string, baselines callBaselines, how *comparison) {
	client := r.Clients[name]
	one := result.Results[slices.IndexFunc(result.Results, func(c ClientResult) bool { return cmp.Or(c.Token, c.Client) == name })]
	result.Results = []ClientResult{one}
	result.Verdict = one.Verdict
	result.Reason = one.Reason
	if one.Reason == "" || one.Verdict == Fail {
		result.Reason = fmt.Sprintf("%s of the client's %s over the threshold of %s",
			phrase.Number(one.Failing), phrase.Count(one.Compared, "compared pair"), phrase.Limit(result.Threshold))
	}

	c := newComparer(how)
	callComparer := newCallComparer(how.threshold)
	e := &Explanation{Pairs: []PairDetail{}}
	for _, kept := range r.Details {
		if record, _ := capture.ParseRecord(kept.Line); record.Client == name { // it has been parsed once already
			detail := c.detail(&record)
			detail.addWrites(&kept, how.rules)
			callRecords := make([]capture.Record, len(kept.Calls))
			for i, line := range kept.Calls {
				callRecords[i], _ = capture.ParseRecord(line)
			}
			detail.Calls = callsOf(callRecords)
			detail.CallDifferences = baselines.appendDifferences([]CallDifference{}, record.Route, callComparer.compare(callRecords))
			e.Pairs = append(e.Pairs, detail)
		}
	}
	e.PairsCut = client.Found() - len(e.Pairs)
	result.Client = e
}
