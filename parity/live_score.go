package parity

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/capture/lake"
	"github.com/darkfork/darkfork/parity/internal/score"
)

var errAbandoned = errors.New("the lake is being read again")

// A liveScore is the score of a lake since a Live last began to read it. Live.scoring guards it.
type liveScore struct {
	config     *config
	sharded    *shardedScore // what has not been merged into total yet
	total      score.Score
	openDamage []lake.Damage
	abandoned  bool // it has lost records
	users      sync.WaitGroup

	// Live.mu guards these.
	runs  []RunInfo
	cache []*liveJudgement

	past       *history
	pastLoaded time.Time

	mu     sync.Mutex
	oldest time.Time // of the records in sharded
}

// A liveJudgement is a judgement with the pairs that it rests on.
type liveJudgement struct {
	*judgement
	pairs   pairReader
	damaged map[string]*score.File

	run             string // as it was asked for
	version, growth int
	at              time.Time
	took            time.Duration
}

func newLiveScore(cfg *config) *liveScore {
	cfg.scorer.keep, cfg.judge.shared = keepAll, new(differenceCache)
	return &liveScore{config: cfg, sharded: &shardedScore{scorer: cfg.scorer}, runs: []RunInfo{}}
}

// add is safe for concurrent use.
func (s *liveScore) add(batch lake.Batch) {
	s.sharded.add(batch)
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, records := range [][]capture.Record{batch.Records, batch.Repeats} {
		for i := range records {
			if at := records[i].Time; s.oldest.IsZero() || at.Before(s.oldest) {
				s.oldest = at
			}
		}
	}
}

// merge takes in the batches that were added, and returns the lake's runs.
func (s *liveScore) merge(openDamage []lake.Damage) []RunInfo {
	s.total.Merge(mergeAll(s.sharded.parts()))
	if s.past != nil && !s.oldest.IsZero() {
		s.past.forget(s.oldest.Add(-time.Hour)) // a tap's tally bears on the pairs since its last
	}
	s.openDamage, s.oldest = openDamage, time.Time{}
	j := s.config.judge
	runs := []RunInfo{}
	for _, r := range slices.Backward(runsOf(s.total.WithDamage(openDamage), j.window, j.limits.maxFailing, j.now())) {
		runs = append(runs, RunInfo{r.Name, r.Source, r.scope(), r.last, len(r.Clients)})
	}
	return runs
}

func (s *liveScore) judge(ctx context.Context, j judge) (*liveJudgement, error) {
	if s.abandoned {
		return nil, errAbandoned
	}
	start := time.Now()
	if s.past == nil || s.past.location != "" && start.Sub(s.pastLoaded) > maxHistoryAge {
		past, err := loadHistory(ctx, s.config.options.History)
		if err != nil {
			return nil, err
		}
		past.readOnly = true
		s.past, s.pastLoaded = past, start
	}
	s.sharded.compareCalls(&s.total)
	total := s.config.scorer.amend(s.total.WithDamage(s.openDamage), &s.sharded.pending)
	j.pairs = total.pairs
	judged, err := j.judgeRun(ctx, total.Score, s.past)
	if err != nil {
		return nil, err
	}
	return &liveJudgement{judgement: judged, pairs: total.pairs, damaged: total.DamagedFiles(), run: j.run, at: time.Now(), took: time.Since(start)}, nil
}

// runOfPair returns the name of the run that has j's pair. It needs no lock.
func (s *liveScore) runOfPair(j judge) (string, error) {
	j.pairs = pairReader{archive: s.sharded.pairs.Snapshot(), complete: true, calls: &s.sharded.calls}
	pair, err := j.findPair(nil)
	record, _ := capture.ParseRecord(pair.Line) // it has been parsed once already
	return record.Run, err
}

func (d *liveJudgement) explainFor(j judge) (*Result, error) {
	j.pairs = d.pairs
	return j.explain(d.judgement)
}
