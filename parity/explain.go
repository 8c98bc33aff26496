package parity

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/parity/internal/calls"
	"github.com/darkfork/darkfork/parity/internal/delta"
	"github.com/darkfork/darkfork/parity/internal/phrase"
	"github.com/darkfork/darkfork/parity/internal/score"
	"github.com/darkfork/darkfork/redact"
)

const maxShownRequest = 2000

// namesOf returns what a client that the user names may be called in a lake.
func namesOf(client string, redactor *redact.Redactor) []string {
	if client == "" {
		return nil
	}
	names := []string{client}
	if redactor != nil {
		names = append(names, redactor.Client(client))
	}
	if token, ok := payload.ClientToken(client); ok {
		names = append(names, token)
	}
	return names
}

// findClient returns the name that the client to explain has in r.
func (s *settings) findClient(r run, runs []run) (string, error) {
	nameIn := func(r run) int {
		return slices.IndexFunc(s.clientNames, func(name string) bool { return r.Clients[name] != nil && counted(name, r.Clients[name]) })
	}
	if i := nameIn(r); i >= 0 {
		return s.clientNames[i], nil
	}
	_, isToken := payload.ClientToken(s.Client)
	advice := "check the id, or give its token as a report shows it"
	switch others := slices.DeleteFunc(slices.Clone(runs), func(r run) bool { return nameIn(r) < 0 }); {
	case len(others) > 0:
		advice = "choose with --run one that has, of " + listRuns(others)
	case isToken:
		advice = "check the token"
	case s.Redactor == nil:
		advice = "an id needs the redaction key that the lake was made with: set DARKFORK_REDACT_KEY, or give the client's token"
	case len(r.Keys) > 0 && r.Keys[s.Redactor.Fingerprint()] == 0:
		advice = s.wrongKey(r)
	}
	return "", fmt.Errorf("--client: the run %q has %w: %s", payload.Truncate(r.Name, 100), errNoSuchClient, advice)
}

// explain narrows a result to one of its clients.
func (s *settings) explain(r run, name string, usual baselines, result *Result) {
	client := r.Clients[name]
	one := result.Results[slices.IndexFunc(result.Results, func(c ClientResult) bool { return cmp.Or(c.Token, c.Client) == name })]
	result.Results, result.Verdict = []ClientResult{one}, one.Verdict
	result.Reason = cmp.Or(one.Reason, fmt.Sprintf("%s of the client's %s over the threshold of %s",
		phrase.Number(one.Failing), phrase.Count(one.Compared, "compared pair"), phrase.Limit(result.Threshold)))

	c, callComparer := newComparer(s), s.newCallComparer()
	e := &Explanation{Pairs: []PairDetail{}}
	for _, kept := range r.Details {
		if record, _ := capture.ParseRecord(kept.Line); record.Client == name { // it was read once before
			detail, made := c.detail(&record), make([]capture.Record, len(kept.Calls))
			for i, line := range kept.Calls {
				made[i], _ = capture.ParseRecord(line)
			}
			detail.Calls = callsShown(made)
			detail.CallDifferences = usual.list([]CallDifference{}, record.Route, callComparer.compare(made))
			e.Pairs = append(e.Pairs, detail)
		}
	}
	e.PairsCut = client.Compared + client.Uncompared + client.Ignored - len(e.Pairs)
	result.Client = e
}

func (c *comparer) detail(r *capture.Record) PairDetail {
	c.walker.Each = true
	p := c.compare(r)
	d := PairDetail{
		ID: r.ID, Time: r.Time.UTC(), Route: r.Route, Request: requestShown(r), Prod: answerShown(&r.Prod), Test: answerShown(&r.Test),
		Outcome: string(Pass), Reason: p.Uncompared, Delta: p.Delta, Differences: []Difference{},
	}
	switch {
	case p.Ignored:
		d.Outcome = "ignored"
		return d
	case p.Uncompared != "":
		d.Outcome = "uncompared"
		return d
	case p.Over:
		d.Outcome = string(Fail)
	}
	for class := range delta.Classes {
		for i, f := range p.Findings {
			if f.Class == class {
				d.Differences = append(d.Differences, c.settings.excused(p.Example(i), f))
			}
		}
	}
	d.MoreDifferences = len(d.Differences) > delta.MaxEach || slices.Contains(c.outcome.More[:], true)
	d.Differences = d.Differences[:min(len(d.Differences), delta.MaxEach)]
	return d
}

func (s *settings) excused(e *score.Example, f score.Finding) Difference {
	d := shown(e)
	switch f.Class {
	case delta.Within:
		d.Excuse = "within the threshold"
	case delta.Noise:
		d.Excuse = "noise"
	case delta.Hidden:
		d.Excuse = s.rules[f.Rule].name()
	default:
		d.Cause = causeID(*f.Place)
	}
	return d
}

func callsShown(made []capture.Record) []Call {
	listed := []Call{}
	for _, leg := range []string{"prod", "test", "control"} {
		for i := range made {
			if call := made[i].Call; call.Leg == leg {
				listed = append(listed, Call{leg, payload.Truncate(call.Service, maxName), requestShown(&made[i]), answerShown(&call.Response)})
			}
		}
	}
	return listed
}

func requestShown(r *capture.Record) Request {
	c := calls.Read(r)
	text := cmp.Or(c.Sent.JSON, gjson.Parse(c.Sent.Text).Str)
	return Request{payload.Truncate(c.Method, maxName), payload.Truncate(c.URL, maxShownRequest), payload.Truncate(text, maxShownRequest)}
}

func answerShown(l *capture.RecordLeg) Answer {
	return Answer{l.Status, payload.Truncate(string(l.Error), maxName), l.MS}
}
