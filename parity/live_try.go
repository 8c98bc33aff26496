package parity

import (
	"cmp"
	"context"
	"errors"
	"slices"
)

const maxListedTurns = 1000

// A Trial says what more rules would make of a run.
type Trial struct {
	Before TrialVerdict `json:"before"`
	After  TrialVerdict `json:"after"`

	// These count the clients whose verdict would change, by their new one. A client none of whose pairs
	// would still be compared is inconclusive.
	Passes       int `json:"passes"`
	Fails        int `json:"fails"`
	Inconclusive int `json:"inconclusive"`
	// Turned holds up to 1,000 of them. Those that would not pass come first.
	Turned []Turn `json:"turned"`

	// Rules and Accepted are those of the tried rules, and Warnings those that the run does not have now.
	Rules    []RuleEffect `json:"rules"`
	Accepted []Accepted   `json:"accepted"`
	Warnings []string     `json:"warnings"`
}

// A TrialVerdict is the verdict on a run, as in a Result.
type TrialVerdict struct {
	Verdict  Verdict      `json:"verdict"`
	Reason   string       `json:"reason"`
	PassRate float64      `json:"pass_rate"`
	Clients  ClientCounts `json:"clients"`
}

// A Turn is a client whose verdict would change.
type Turn struct {
	Client string  `json:"client"`
	Token  string  `json:"token,omitempty"` // if Client was revealed
	From   Verdict `json:"from"`
	To     Verdict `json:"to"`
}

// Try scores a run again, with rules after the options' own. It changes nothing. That takes about as long as
// reading the run did, and one trial runs at a time.
func (l *Live) Try(ctx context.Context, runName string, rules []Rule) (*Trial, error) {
	if len(rules) == 0 {
		return nil, invalid(errors.New("there is no rule to try"))
	}
	if _, err := compileRules(rules); err != nil { // alone, so that the error counts from the first of them
		return nil, invalid(err)
	}
	o := l.options
	o.Rules = slices.Concat(o.Rules, rules)
	cfg, err := o.validate()
	if err != nil {
		return nil, invalid(err)
	}
	if err := l.trying.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer l.trying.Release(1)
	return withScore(ctx, l, func(s *liveScore) (*Trial, error) { return l.try(ctx, s, cmp.Or(runName, o.Run), cfg) })
}

func (l *Live) try(ctx context.Context, s *liveScore, runName string, cfg *config) (*Trial, error) {
	judged, err := l.judgeWhole(ctx, s, runName)
	if err != nil {
		return nil, err
	}
	before, clients := judged.withoutResults()

	cfg.scorer.verdictsOnly = true
	sharded := &shardedScore{scorer: cfg.scorer}
	defer sharded.close()
	if err := before.pairs.archive.Replay(ctx, before.result.Run, sharded.add); err != nil {
		return nil, err
	}
	total := cfg.scorer.amend(mergeAll(sharded.parts()), &sharded.pending)
	j := cfg.judge
	runs := runsOf(total.Score, j.window, j.limits.maxFailing, j.now())
	i := slices.IndexFunc(runs, func(r run) bool { return r.RunID == before.runID() })
	if i < 0 {
		return nil, invalid(errors.New("the run has no pairs to try a rule on"))
	}
	// These rest on the lake's files and other runs, which were not read again.
	r := runs[i]
	total.Files, r.unchosen, r.emptyFiles = before.damaged, before.unchosen, before.emptyFiles
	r.gaps = gapsOf(r, j.comparison.rules)
	return newTrial(before.result, j.overview(r, total.Score), clients, r), nil
}

// withoutResults returns a copy of d that has only each client's verdict, in From. The lake may be judged
// many more times during a trial, and each list of results takes much memory.
func (d *liveJudgement) withoutResults() (*liveJudgement, []Turn) {
	clients := make([]Turn, len(d.result.Results))
	for i := range clients {
		c := &d.result.Results[i]
		clients[i] = Turn{Client: c.Client, Token: c.Token, From: c.Verdict}
	}
	light := *d
	light.judgement = new(*d.judgement)
	light.result = new(*d.result)
	light.result.Results = nil
	return &light, clients
}

func newTrial(before, after *Result, clients []Turn, r run) *Trial {
	verdictOf := func(r *Result) TrialVerdict { return TrialVerdict{r.Verdict, r.Reason, r.PassRate, r.Clients} }
	t := &Trial{
		Before: verdictOf(before), After: verdictOf(after), Rules: after.Rules[len(before.Rules):],
		Accepted: slices.DeleteFunc(after.Accepted, func(a Accepted) bool { return a.Rule <= len(before.Rules) }),
		Warnings: slices.DeleteFunc(after.Warnings, func(w string) bool { return slices.Contains(before.Warnings, w) }),
	}
	counts := map[Verdict]*int{Pass: &t.Passes, Fail: &t.Fails, Inconclusive: &t.Inconclusive}
	turned := map[Verdict][]Turn{}
	for _, turn := range clients {
		name := cmp.Or(turn.Token, turn.Client)
		turn.To = Inconclusive
		if c := r.Clients[name]; c != nil && countsAsClient(name, c) {
			turn.To, _ = r.judgeClient(c)
		}
		if turn.To == turn.From {
			continue
		}
		*counts[turn.To]++
		if len(turned[turn.To]) < maxListedTurns {
			turned[turn.To] = append(turned[turn.To], turn)
		}
	}
	all := slices.Concat(turned[Fail], turned[Inconclusive], turned[Pass])
	t.Turned = append([]Turn{}, all[:min(len(all), maxListedTurns)]...)
	return t
}
