// Package parity scores a lake: it measures how far the test path's answers are
// from production's, and gives each client, and the run, a verdict.
//
// What was not compared is counted and shown, and never taken for agreement.
// docs/scoring.md defines the delta, the verdicts and the rules.
package parity

import (
	"context"
	"time"

	"github.com/darkfork/darkfork/capture/lake"
)

// Run reads l on all cores, and judges one of its runs. It reads l only once, unless o.Wait
// is set. An error means that there is no verdict: the options are invalid, the lake or the
// history cannot be used, or it is not clear which run is meant.
func Run(ctx context.Context, l *lake.Lake, o Options) (*Result, error) {
	o.Command = o.commandFor(locationOf(l))
	cfg, err := o.validate()
	if err != nil {
		return nil, err
	}
	return judgeWithHistory(ctx, cfg, func() (*scoredLake, error) {
		return cfg.scorer.scoreLake(ctx, l.Since(o.Since))
	})
}

// judgeWithHistory loads the history, judges the score that getScore returns, and saves
// the history. It calls getScore only once, unless Wait is set.
func judgeWithHistory(ctx context.Context, cfg *config, getScore func() (*scoredLake, error)) (*Result, error) {
	o := cfg.options
	past, err := loadHistory(ctx, o.History)
	if err != nil {
		return nil, err
	}
	past.readOnly = !cfg.judge.query.isEmpty() || o.Suggest // these investigate a run, and must not change its record
	result, err := waitForRun(ctx, o.Wait, o.Logger, func() (*Result, error) {
		total, err := getScore()
		if err != nil {
			return nil, err
		}
		defer total.close()
		past.forget(time.Time{})
		cfg.judge.pairs = total.pairs
		return cfg.judge.result(ctx, total.Score, past)
	})
	if err != nil {
		return nil, err
	}
	if err := past.save(ctx); err != nil {
		return nil, err
	}
	return result, nil
}
