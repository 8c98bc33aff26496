package canary

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/darkfork/darkfork/internal/canaryapi"
	"github.com/darkfork/darkfork/internal/payload"
	"github.com/darkfork/darkfork/parity"
	"github.com/darkfork/darkfork/parity/internal/accumulator"
	"github.com/darkfork/darkfork/parity/internal/phrase"
)

// DarkNumbers are the counts of a [parity.Result]. The lake has the pairs themselves.
type DarkNumbers struct {
	Clients     parity.ClientCounts `json:"clients"`
	Pairs       parity.PairCounts   `json:"pairs"`
	PassRate    float64             `json:"pass_rate"`
	MinPassRate float64             `json:"min_pass_rate"`
	Uncompared  []parity.Uncompared `json:"uncompared"`

	// The first ten of each. Noise is where the baseline differed from production too, so that the canary's difference did not count.
	Causes   []Field  `json:"causes"`
	Noise    []Field  `json:"noise"`
	Warnings []string `json:"warnings"`
}

// A Field is a [parity.Cause] or a [parity.Field] with no example, so that it holds no client's values.
type Field struct {
	Route   string `json:"route"`
	Path    string `json:"path"`
	Kind    string `json:"kind"`
	Clients int    `json:"clients,omitempty"` // of a cause
	Pairs   int    `json:"pairs,omitempty"`   // of noise
}

const (
	maxListed = 10
	maxText   = 300
	// maxDarkClients bounds memory: the window ends when it has been seen to be reached.
	maxDarkClients = 250_000
	// A Result takes time in proportion to its clients, so those between the first and the
	// last are spaced by this many times what they took.
	resultSpacing = 20
)

// comparing is the settings of dark work: all that a proxy needs to score a pair.
type comparing struct {
	Threshold string        `json:"threshold"`
	Score     string        `json:"score"`
	Headers   []string      `json:"headers"`
	Rules     []parity.Rule `json:"rules"`
}

func (t *tenant) settleDark() (err error) {
	o := t.Parity
	if _, err := accumulator.New(o); err != nil {
		return fmt.Errorf("parity: %s", asKeys.Replace(err.Error()))
	}
	t.order, err = json.Marshal(comparing{o.Threshold, o.Score, o.Headers, o.Rules})
	return err
}

// A darkJudge gives parity's verdict at the end of the window, and none before: a pass rate
// that is looked at again and again would some time be under its limit by chance.
type darkJudge struct {
	total   *accumulator.Accumulator
	dropped map[*member]int
	due     time.Time
}

func newDarkJudge(t *tenant) (judge, error) {
	total, err := accumulator.New(t.Parity)
	return &darkJudge{total: total, dropped: map[*member]int{}}, err
}

func (j *darkJudge) take(m *member, r canaryapi.Report) error {
	j.dropped[m] = r.Dropped
	return j.total.Merge(r.Score)
}

func (j *darkJudge) decide(ctx context.Context, f *fleet, e *Experiment) (parity.Verdict, string, error) {
	over, began := !slices.ContainsFunc(f.members, func(m *member) bool { return !m.done }), time.Now()
	if !over && began.Before(j.due) {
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
	if len(result.Noise) > 0 && len(f.desk.tenant.Prod) == 0 {
		result.Warnings = slices.Insert(result.Warnings, 0, "what is taken for noise may be another version in production: set the tenant's prod to have that checked")
	}
	j.due, f.last, e.Dark = time.Now().Add(resultSpacing*time.Since(began)), result.Clients.Total >= maxDarkClients, darkNumbers(result)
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
		n.Causes = append(n.Causes, Field{payload.Truncate(c.Route, maxText), payload.Truncate(c.Path, maxText), c.Kind, c.Clients, 0})
	}
	for _, f := range r.Noise[:min(len(r.Noise), maxListed)] {
		n.Noise = append(n.Noise, Field{payload.Truncate(f.Route, maxText), payload.Truncate(f.Path, maxText), f.Kind, 0, f.Pairs})
	}
	for _, warning := range r.Warnings[:min(len(r.Warnings), maxListed)] {
		n.Warnings = append(n.Warnings, payload.Truncate(asKeys.Replace(warning), maxText))
	}
	return n
}

// asKeys names a tenant's settings as its config does.
var asKeys = strings.NewReplacer("--min-clients", "min_clients", "--max-missing", "max_missing", "--max-failing-pairs", "max_failing_pairs",
	"--min-pass-rate", "min_pass_rate", "--threshold", "threshold", "--score", "score")

func darkReason(r *parity.Result, n *DarkNumbers) string {
	reason := asKeys.Replace(r.Reason)
	switch {
	case n.Pairs == parity.PairCounts{}:
		return "the proxies forked no request within the window"
	case r.Verdict == parity.Fail && len(n.Causes) > 0:
		c := n.Causes[0]
		return fmt.Sprintf("%s; the first cause is %s %s (%s)", reason, c.Route, c.Path, c.Kind)
	case r.Verdict == parity.Inconclusive && r.Clients.Inconclusive > 0 && len(n.Uncompared) > 0:
		return fmt.Sprintf("%s; %s not compared: %s", reason, phrase.Count(n.Uncompared[0].Pairs, "pair"), n.Uncompared[0].Reason)
	}
	return reason
}
