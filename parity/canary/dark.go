package canary

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/darkfork/darkfork/internal/canaryapi"
	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/internal/phrase"
	"github.com/darkfork/darkfork/parity"
	"github.com/darkfork/darkfork/parity/internal/accumulator"
)

// DarkNumbers are the counts from a [parity.Result]. The pairs themselves are in the lake.
type DarkNumbers struct {
	Clients     parity.ClientCounts `json:"clients"`
	Pairs       parity.PairCounts   `json:"pairs"`
	PassRate    float64             `json:"pass_rate"`
	MinPassRate float64             `json:"min_pass_rate"`
	Uncompared  []parity.Uncompared `json:"uncompared"`

	// The first ten of each. Noise lists the fields in which the baseline also differed from
	// production, so that the canary's difference did not count.
	Causes   []Field  `json:"causes"`
	Noise    []Field  `json:"noise"`
	Warnings []string `json:"warnings"`

	// Covers and the first ten of Untested say what the verdict leaves out.
	Covers   string            `json:"covers,omitempty"`
	Untested []parity.Untested `json:"untested,omitempty"`
	// Accepted has the first ten accepted causes, each without its Field.
	Accepted []parity.Accepted `json:"accepted,omitempty"`
}

// A Field is a [parity.Cause] or a [parity.Field] with no example, so that it holds no client's values.
type Field struct {
	Route   string `json:"route"`
	Path    string `json:"path"`
	Kind    string `json:"kind"`
	Clients int    `json:"clients,omitempty"` // of a cause
	Pairs   int    `json:"pairs,omitempty"`   // of noise

	Statuses string `json:"statuses,omitempty"`
}

const (
	maxListed     = 10
	maxTextLength = 300
	// maxDarkClients bounds memory: the window ends early once a result has this many clients.
	maxDarkClients = 250_000
	// Computing a Result takes time in proportion to its clients, so the pause after an interim
	// one is this many times what it took.
	resultSpacing = 20
)

// darkSettings are the Settings of a dark StartRequest: all that a proxy needs to score a pair.
type darkSettings struct {
	Threshold string        `json:"threshold"`
	Score     string        `json:"score"`
	Headers   []string      `json:"headers"`
	Rules     []parity.Rule `json:"rules"`
}

// validateDark checks the tenant's parity options, and sets proxySettings.
func (t *tenant) validateDark() (err error) {
	o := t.Parity
	if _, err := accumulator.New(o); err != nil {
		return fmt.Errorf("parity: %s", flagsToKeys.Replace(err.Error()))
	}
	t.proxySettings, err = json.Marshal(darkSettings{o.Threshold, o.Score, o.Headers, o.Rules})
	return err
}

// A darkJudge gives parity's verdict only at the end of the window. A pass rate that is checked
// repeatedly would sooner or later dip under its limit by chance.
type darkJudge struct {
	total      *accumulator.Accumulator
	dropped    map[*member]int
	nextResult time.Time // no interim result is computed before this
}

func newDarkJudge(t *tenant) (judge, error) {
	total, err := accumulator.New(t.Parity)
	return &darkJudge{total: total, dropped: map[*member]int{}}, err
}

func (j *darkJudge) add(m *member, r canaryapi.Report) error {
	j.dropped[m] = r.Dropped
	return j.total.Merge(r.Score)
}

func (j *darkJudge) decide(ctx context.Context, f *fleet, e *Experiment) (parity.Verdict, string, error) {
	over := !slices.ContainsFunc(f.members, func(m *member) bool { return !m.done })
	began := time.Now()
	if !over && began.Before(j.nextResult) {
		return "", "", nil
	}
	dropped := 0
	for _, n := range j.dropped {
		dropped += n
	}
	result, err := j.total.Result(ctx, dropped)
	if err != nil {
		return "", "", err
	}
	if len(result.Noise) > 0 && len(f.queue.tenant.Prod) == 0 {
		result.Warnings = slices.Insert(result.Warnings, 0, "what is taken for noise may be another version in production: set the tenant's prod to have that checked")
	}
	j.nextResult = time.Now().Add(resultSpacing * time.Since(began))
	f.endWindow = result.Clients.Total >= maxDarkClients
	e.Dark = darkNumbers(result)
	if !over {
		return "", "", nil
	}
	return result.Verdict, darkReason(result, e.Dark), nil
}

func darkNumbers(r *parity.Result) *DarkNumbers {
	n := &DarkNumbers{
		Clients: r.Clients, Pairs: r.Pairs, PassRate: r.PassRate, MinPassRate: r.MinPassRate,
		Uncompared: r.Uncompared[:min(len(r.Uncompared), maxListed)], Causes: []Field{}, Noise: []Field{}, Warnings: []string{},
	}
	for _, c := range r.Causes[:min(len(r.Causes), maxListed)] {
		n.Causes = append(n.Causes, Field{payload.Truncate(c.Route, maxTextLength), payload.Truncate(c.Path, maxTextLength), c.Kind, c.Clients, 0, c.Statuses})
	}
	for _, f := range r.Noise[:min(len(r.Noise), maxListed)] {
		n.Noise = append(n.Noise, Field{payload.Truncate(f.Route, maxTextLength), payload.Truncate(f.Path, maxTextLength), f.Kind, 0, f.Pairs, ""})
	}
	for _, a := range r.Accepted[:min(len(r.Accepted), maxListed)] {
		a.Field = nil
		n.Accepted = append(n.Accepted, a)
	}
	n.Covers = r.Covers
	for _, u := range r.Untested[:min(len(r.Untested), maxListed)] {
		u.Route = payload.Truncate(u.Route, maxTextLength)
		n.Untested = append(n.Untested, u)
	}
	for _, warning := range r.Warnings[:min(len(r.Warnings), maxListed)] {
		n.Warnings = append(n.Warnings, payload.Truncate(flagsToKeys.Replace(warning), maxTextLength))
	}
	return n
}

// flagsToKeys rewrites the flags in parity's messages as the keys of a tenant's config.
var flagsToKeys = strings.NewReplacer("--min-clients", "min_clients", "--max-missing", "max_missing", "--max-failing-pairs", "max_failing_pairs",
	"--max-slowdown", "max_slowdown", "--min-pass-rate", "min_pass_rate", "--threshold", "threshold", "--score", "score")

func darkReason(r *parity.Result, n *DarkNumbers) string {
	reason := flagsToKeys.Replace(r.Reason)
	switch {
	case n.Pairs == parity.PairCounts{}:
		return "the proxies forked no request within the window"
	case r.Verdict == parity.Fail && len(n.Causes) > 0:
		c := n.Causes[0]
		return fmt.Sprintf("%s; the first cause is %s %s (%s)", reason, c.Route, c.Path, cmp.Or(c.Statuses, c.Kind))
	case r.Verdict == parity.Inconclusive && r.Clients.Inconclusive > 0 && len(n.Uncompared) > 0:
		return fmt.Sprintf("%s; %s not compared: %s", reason, phrase.Count(n.Uncompared[0].Pairs, "pair"), n.Uncompared[0].Reason)
	}
	return reason
}
