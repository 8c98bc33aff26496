// Package accumulator scores pairs as they arrive, without a lake, for the dark canary.
package accumulator

import (
	"bytes"
	"context"
	"encoding/gob"
	"fmt"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/parity"
	"github.com/darkfork/darkfork/parity/internal/bridge"
	"github.com/darkfork/darkfork/parity/internal/score"
)

// An Accumulator scores pairs as one run, and keeps no bodies. The accumulators of many
// processes merge to the Result that parity.Run would give for all of their pairs, except
// for the trend and the calls, played-back writes among them. It is not safe for concurrent use.
type Accumulator struct {
	options parity.Options
	engine  bridge.Engine
	score   score.Score
}

// Run is the name of every Accumulator's run.
const Run = "canary"

// New uses only the options that say how to compare and judge. It ignores those that
// select records, name a history or ask about single clients.
func New(o parity.Options) (*Accumulator, error) {
	o = parity.Options{
		Threshold: o.Threshold, MinPassRate: o.MinPassRate, MaxMissing: o.MaxMissing, MaxFailingPairs: o.MaxFailingPairs,
		MaxSlowdown: o.MaxSlowdown, Now: o.Now, MinClients: o.MinClients, Score: o.Score, Rules: o.Rules, Headers: o.Headers,
	}
	engine, err := bridge.NewEngine(o)
	if err != nil {
		return nil, err
	}
	return &Accumulator{options: o, engine: engine}, nil
}

// Add scores a pair, or takes the routes of a tally. It ignores a record of any other kind.
func (a *Accumulator) Add(r capture.Record) {
	a.score.AddUnforked(score.RunID{Name: Run, Source: capture.Live}, r.Unforked)
	if r.Kind != "pair" {
		return
	}
	r.Run, r.Source = Run, capture.Live
	pair := a.engine.Compare(&r)
	a.score.AddToRun(pair)
	a.score.AddToClient(pair)
}

// FreeBuffers lets go of the buffers that Add reuses, which also refer to the last pair.
func (a *Accumulator) FreeBuffers() {
	a.engine, _ = bridge.NewEngine(a.options) // New has checked them
}

// Drain empties a, and returns what it held, encoded for Merge. Only an Accumulator with
// the same options and from the same release can read it, so it must not be stored.
func (a *Accumulator) Drain() ([]byte, error) {
	var part bytes.Buffer
	if err := gob.NewEncoder(&part).Encode(&a.score); err != nil {
		return nil, err
	}
	a.score = score.Score{}
	return part.Bytes(), nil
}

// Merge adds what another Accumulator's Drain returned.
func (a *Accumulator) Merge(part []byte) error {
	var other score.Score
	if err := gob.NewDecoder(bytes.NewReader(part)).Decode(&other); err != nil {
		return fmt.Errorf("a part of the score cannot be read: %w", err)
	}
	a.score.Merge(&other)
	return nil
}

// Result judges the pairs so far. dropped is the number of pairs that never reached a.
func (a *Accumulator) Result(ctx context.Context, dropped int) (*parity.Result, error) {
	total := score.Score{Runs: a.score.Runs}
	total.AddTally(Run, score.Tally{Run: Run, Source: capture.Live, Final: true, Totals: score.Totals{Tally: capture.Tally{Dropped: int64(dropped)}}})
	judged, err := a.engine.Judge(ctx, &total)
	if err != nil {
		return nil, err
	}
	result := judged.(*parity.Result)
	result.Coverage = nil
	return result, nil
}
