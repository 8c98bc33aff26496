// Package parity scores a lake: it measures how far the test path's answers are
// from production's, and gives each client, and the run, a verdict.
//
// What was not compared is counted and shown, and never taken for agreement.
// docs/scoring.md defines the delta, the verdicts and the rules.
package parity

import (
	"context"
	"hash/maphash"
	"sync"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/capture/lake"
	"github.com/darkfork/darkfork/parity/internal/score"
)

// Run reads l on every core, once unless it is to Wait, and judges one of its runs.
// An error means that there is no verdict: the options are wrong, the lake cannot
// be read, or it is not clear which run is meant.
func Run(ctx context.Context, l *lake.Lake, o Options) (*Result, error) {
	s, err := o.settle()
	if err != nil {
		return nil, err
	}
	return s.await(ctx, func() (*Result, error) {
		b := newBoard(s)
		if err := l.Since(s.Since).Read(ctx, b.add); err != nil {
			return nil, err
		}
		return s.result(b.total())
	})
}

// A board is a score that goroutines add to at once. It is split by client and
// not by goroutine, so that more cores do not mean more copies of each client.
type board struct {
	settings  *settings
	comparers sync.Pool
	seed      maphash.Seed
	parts     [64]part
}

type part struct {
	sync.Mutex
	score score.Score
}

func newBoard(s *settings) *board {
	return &board{settings: s, seed: maphash.MakeSeed(), comparers: sync.Pool{New: func() any { return newComparer(s) }}}
}

func (b *board) update(key string, change func(*score.Score)) {
	p := &b.parts[maphash.String(b.seed, key)%uint64(len(b.parts))]
	p.Lock()
	defer p.Unlock()
	change(&p.score)
}

func (b *board) add(batch lake.Batch) {
	c := b.comparers.Get().(*comparer)
	defer b.comparers.Put(c)

	runs := map[string]int{}
	for i := range batch.Records {
		r := &batch.Records[i]
		run := b.settings.runOf(r)
		runs[run]++
		switch {
		case r.Kind == "pair" && run != "":
			pair := c.compare(r)
			b.update(r.Client, func(s *score.Score) { s.Add(pair) })
		case r.Kind == "tally" && !b.settings.tooLate(r.Time): // an early one says where the count stood
			tally := b.settings.tallyOf(r, run)
			b.update(r.Process, func(s *score.Score) { s.AddTally(r.Process, tally) })
		case r.Manifest != nil && run != "":
			b.addManifest(r)
		}
	}
	for i := range batch.Repeats {
		r := &batch.Repeats[i]
		run := b.settings.runOf(r)
		if runs[run]++; r.Kind != "pair" || run == "" {
			continue
		}
		b.update(batch.File, func(s *score.Score) { s.AddDuplicate(score.RunID{Name: run, Source: r.Source}) })
		// A replay gives a request that it sends again the same id, whatever the answers.
		if r.Source == replay {
			pair := c.compare(r)
			b.update(r.Client, func(s *score.Score) { s.AddFailureOf(pair) })
		}
	}
	b.update(batch.File, func(s *score.Score) { s.AddFile(batch.File, runs, batch.Damage) })
}

func (b *board) addManifest(r *capture.Record) {
	id := score.RunID{Name: r.Run, Source: r.Source}
	b.update(r.Run, func(s *score.Score) { s.AddManifest(id, r.Time, r.Manifest) })
	for _, client := range r.Manifest.Due {
		b.update(client, func(s *score.Score) { s.AddDue(id, client) })
	}
	for _, done := range r.Manifest.Done {
		b.update(done.Client, func(s *score.Score) { s.AddDone(id, done) })
	}
}

func (b *board) total() *score.Score {
	var total score.Score
	for i := range b.parts {
		total.Merge(&b.parts[i].score)
	}
	return &total
}

// runOf returns the name of a record's run, or "" if it is outside the window.
func (s *settings) runOf(r *capture.Record) string {
	if !s.Since.IsZero() && r.Time.Before(s.Since) || s.tooLate(r.Time) {
		return ""
	}
	return r.Run
}
