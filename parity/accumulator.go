package parity

import (
	"bytes"
	"context"
	"encoding/gob"
	"fmt"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/parity/internal/score"
)

// An Accumulator scores pairs as they come, all as one run, and keeps no bodies. Those of
// many processes merge to the Result that Run would give for all of their pairs, but for
// the calls and the trend. It is for one goroutine at a time.
type Accumulator struct {
	settings *settings
	comparer *comparer
	score    score.Score
}

// accumulated names an Accumulator's run.
const accumulated = "canary"

// NewAccumulator takes of o only what says how to compare and judge: not which records,
// nor a history, nor anything of single clients.
func NewAccumulator(o Options) (*Accumulator, error) {
	s, err := Options{
		Threshold: o.Threshold, MinPassRate: o.MinPassRate, MaxMissing: o.MaxMissing, MaxFailingPairs: o.MaxFailingPairs,
		MinClients: o.MinClients, Score: o.Score, Rules: o.Rules, Headers: o.Headers,
	}.settle()
	if err != nil {
		return nil, err
	}
	return &Accumulator{settings: s, comparer: newComparer(s)}, nil
}

// Add scores a pair, and passes over a record of any other kind.
func (a *Accumulator) Add(r capture.Record) {
	if r.Kind != "pair" {
		return
	}
	r.Run, r.Source = accumulated, live
	pair := a.comparer.compare(&r)
	a.score.AddToRun(pair)
	a.score.AddToClient(pair)
}

// Cut takes out all that a holds, as a part for Merge. The part is for an Accumulator of
// the same options and the same release, and is no format to store.
func (a *Accumulator) Cut() ([]byte, error) {
	var part bytes.Buffer
	if err := gob.NewEncoder(&part).Encode(&a.score); err != nil {
		return nil, err
	}
	a.score = score.Score{}
	return part.Bytes(), nil
}

// Merge adds a part.
func (a *Accumulator) Merge(part []byte) error {
	var other score.Score
	if err := gob.NewDecoder(bytes.NewReader(part)).Decode(&other); err != nil {
		return fmt.Errorf("a part of the score cannot be read: %w", err)
	}
	a.score.Merge(&other)
	return nil
}

// Result judges what a holds so far. dropped is how many pairs it should have had besides.
func (a *Accumulator) Result(ctx context.Context, dropped int) (*Result, error) {
	total := score.Score{Runs: a.score.Runs}
	total.AddTally(accumulated, score.Tally{Run: accumulated, Source: live, Final: true, Totals: score.Totals{Tally: capture.Tally{Dropped: int64(dropped)}}})
	result, err := a.settings.result(ctx, &total, new(history))
	if err == nil {
		result.Coverage = nil
	}
	return result, err
}
