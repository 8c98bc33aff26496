package parity

import (
	"context"
	"slices"
	"sync"

	"github.com/cespare/xxhash/v2"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/capture/lake"
	"github.com/darkfork/darkfork/parity/internal/archive"
	"github.com/darkfork/darkfork/parity/internal/calls"
	"github.com/darkfork/darkfork/parity/internal/score"
)

// A scorer turns records into a score.
type scorer struct {
	window     window
	comparison *comparison
	explained  []string // the names of the client to explain, whose pairs are kept in the score
	pair       string   // the id of a pair that is kept there too
	keep       keeping

	verdictsOnly bool // leave out traits and clients' examples, which take time and memory
}

// A keeping says which records a scorer keeps in the archive.
type keeping int

const (
	keepNone     keeping = iota
	keepExamples         // the pairs that may become examples
	keepAll              // for a score that is judged again and again as it grows
)

// A scoredLake is the score of a whole lake, and what it takes to show its pairs.
type scoredLake struct {
	*score.Score
	pairs pairReader
	close func()
}

func (s scorer) explains(r *capture.Record) bool {
	return r.ID == s.pair || slices.Contains(s.explained, r.Client)
}

// scoreLake reads l and returns its score.
func (s scorer) scoreLake(ctx context.Context, l *lake.Lake) (*scoredLake, error) {
	sharded := &shardedScore{scorer: s}
	if err := l.Read(ctx, sharded.add); err != nil {
		sharded.close()
		return nil, err
	}
	return s.amend(mergeAll(sharded.finish()), &sharded.pending), nil
}

// amend completes the score of a whole lake.
func (s scorer) amend(total *score.Score, p *pending) *scoredLake {
	writes := s.judgeWrites(total, p)
	return &scoredLake{total, pairReader{p.pairs.Snapshot(), s.keep == keepAll, &p.calls, writes}, p.close}
}

// A shardedScore is a score that many goroutines can add to at once. It is sharded by
// client and not by goroutine, so that more cores do not mean more copies of each client.
// A client has the same shard in every process, so that a distributed job can merge each
// shard on a different machine.
type shardedScore struct {
	scorer
	shards [64]shard
	pending
	sampler sampler

	mu   sync.Mutex
	idle []*worker
}

type shard struct {
	sync.Mutex
	score score.Score
}

// A worker scores one batch at a time.
type worker struct {
	*comparer
	score score.Score // holds the run's totals; each client's are in the shards
	stubs []byte      // a block for the journal
	kept  archive.Writer
	blank score.Pair // the current pair with no examples
}

func (s *shardedScore) getWorker() *worker {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.idle) == 0 {
		return &worker{comparer: newComparer(s.comparison)}
	}
	w := s.idle[len(s.idle)-1]
	s.idle = s.idle[:len(s.idle)-1]
	return w
}

func (s *shardedScore) putWorker(w *worker) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.idle = append(s.idle, w)
}

// update calls change with the shard of key, under that shard's lock.
func (s *shardedScore) update(key string, change func(*score.Score)) {
	shard := &s.shards[xxhash.Sum64String(key)%uint64(len(s.shards))]
	shard.Lock()
	defer shard.Unlock()
	change(&shard.score)
}

func (s *shardedScore) add(batch lake.Batch) {
	w := s.getWorker()
	defer s.putWorker(w)

	runs := map[string]int{}
	for i := range batch.Records {
		r := &batch.Records[i]
		run := s.window.runOf(r)
		runs[run]++
		if s.keep == keepAll && r.Kind != "part" && (r.Kind != "pair" || run == "") {
			w.kept.Add(r, nil, false)
		}
		switch {
		case r.Kind == "pair" && run != "":
			pair := w.compare(r)
			w.score.AddToRun(pair)
			if !s.verdictsOnly {
				s.sampler.add(pair, r)
			}
			if s.comparison.suggest {
				countHidden(w.score.RunCensus(pair.Run), r)
				w.collectMints(w.score.RunMints(pair.Run))
			}
			s.addToClient(w, pair, false)
			var line string
			if s.explains(r) {
				line = r.Line
				w.score.AddDetail(pair, line)
			}
			if pair.IsCompared() || r.Minted != "" {
				w.stubs = score.AppendStub(w.stubs, pair, false, r.Minted, line)
			}
		case r.Kind == "pair":
			w.score.AddOutside(r.Run)
			w.keepMinted(r)
		case r.Call != nil:
			s.calls.Add(r)
			w.score.Tapped.AddCall(r)
			if s.comparison.suggest {
				countHidden(&w.score.CallCensus, r)
			}
		case r.OfCalls:
			w.score.Tapped.AddTally(r)
		case r.Kind == "tally" && !s.window.endsBy(r.Time): // one before the window gives the totals at its start
			tally := s.window.tallyOf(r, run)
			s.update(r.Process, func(shard *score.Score) { shard.AddTally(r.Process, tally) })
			if run != "" {
				w.score.AddUnforked(score.RunID{Name: run, Source: r.Source}, r.Unforked)
			}
		case r.Kind == "tally":
			s.update(r.Process, func(shard *score.Score) { shard.AddLaterTally(r.Process) })
		case r.Manifest != nil && run != "":
			s.addManifest(r)
		}
	}
	for i := range batch.Repeats {
		r := &batch.Repeats[i]
		run := s.window.runOf(r)
		runs[run]++
		if r.Kind != "pair" || run == "" {
			continue
		}
		s.update(batch.File, func(shard *score.Score) { shard.AddDuplicate(score.RunID{Name: run, Source: r.Source}) })
		// A request that a replay sends again keeps its id, but may get different answers.
		// The client fails if any attempt does.
		if r.Source == replay {
			pair := w.compare(r)
			w.score.AddMatched(pair)
			s.addToClient(w, pair, true)
			if pair.Over && s.explains(r) {
				w.score.AddDetail(pair, r.Line)
			}
			if pair.Over || r.Minted != "" {
				w.stubs = score.AppendStub(w.stubs, pair, true, r.Minted, "")
			}
		}
	}
	s.pairs.Store(&w.kept)
	if len(w.stubs) >= calls.BlockSize {
		s.stubs.Add(w.stubs)
		w.stubs = w.stubs[:0]
	}
	s.update(batch.File, func(shard *score.Score) { shard.AddFile(batch.File, runs, batch.Damage) })
}

var blankExample = &score.Example{Place: new(score.Place)}

// addToClient adds the pair that w has just compared to its client's shard, and keeps its record if that is wanted.
func (s *shardedScore) addToClient(w *worker, pair *score.Pair, repeat bool) {
	if s.verdictsOnly {
		w.blank, pair = *pair, &w.blank
		pair.Example = func(int) *score.Example { return blankExample }
	}
	// A write may fail once its calls are known.
	keep := s.keep == keepAll || s.keep == keepExamples && w.record.Write
	s.update(pair.Client, func(shard *score.Score) {
		if repeat {
			shard.AddIfFailing(pair)
		} else {
			shard.AddToClient(pair)
		}
		keep = keep || s.keep == keepExamples && pair.Over && shard.Runs[pair.Run].Clients[pair.Client].HasExampleOf(pair.ID)
	})
	if keep {
		w.kept.Add(w.record, pair, repeat)
	}
}

// keepMinted keeps the ids of a pair that is not scored, since later pairs may use them.
func (w *worker) keepMinted(r *capture.Record) {
	if r.Minted != "" {
		w.stubs = score.AppendStub(w.stubs, &score.Pair{Client: r.Client, Route: new(string), Ignored: true}, false, r.Minted, "")
	}
}

func (s *shardedScore) addManifest(r *capture.Record) {
	id := score.RunID{Name: r.Run, Source: r.Source}
	s.update(r.Run, func(shard *score.Score) { shard.AddManifest(id, r.Time, r.Manifest) })
	for _, client := range r.Manifest.Due {
		s.update(client, func(shard *score.Score) { shard.AddDue(id, client) })
	}
	for _, done := range r.Manifest.Done {
		s.update(done.Client, func(shard *score.Score) { shard.AddDone(id, done) })
	}
}

// parts returns the workers' merged totals, followed by the shards. Once they have been merged into
// another score, s can take more batches.
func (s *shardedScore) parts() []*score.Score {
	scores := []*score.Score{{Samples: s.sampler.take()}}
	for _, w := range s.idle {
		scores[0].Merge(&w.score)
		s.stubs.Add(w.stubs)
		w.stubs = w.stubs[:0]
	}
	for i := range s.shards {
		scores = append(scores, &s.shards[i].score)
	}
	return scores
}

// finish returns the parts of the score.
func (s *shardedScore) finish() []*score.Score {
	scores := s.parts()
	s.compareCalls(scores...)
	return scores
}

// compareCalls compares the calls, which had to wait until it was known which pairs fail. Played-back writes are
// left to judgeWrites.
func (s *shardedScore) compareCalls(scores ...*score.Score) {
	for _, part := range scores {
		attachCalls(part, &s.calls, s.comparison.threshold)
	}
	if err := s.calls.Err(); err != nil {
		scores[0].CallsLost = err.Error()
	}
}

func mergeAll(scores []*score.Score) *score.Score {
	total := new(score.Score)
	for _, part := range scores {
		total.Merge(part)
	}
	return total
}
