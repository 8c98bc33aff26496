package replay

import (
	"context"
	"sync"
	"time"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/pause"
)

// runJobs plays the remaining jobs on Concurrency workers, until all are done or the run
// stops. Checkpoints and progress reports run in the background meanwhile.
func (r *replay) runJobs(cp *checkpointer) {
	background, stopBackground := context.WithCancel(context.Background())
	var workers, tickers sync.WaitGroup
	defer func() { workers.Wait(); stopBackground(); tickers.Wait() }()
	interval := checkpointInterval
	if r.Writes {
		interval = writesCheckpointInterval
	}
	tickers.Go(func() { every(background, interval, func() { r.stopOn(r.checkpoint(cp)) }) })
	if r.Progress != nil {
		tickers.Go(func() { every(background, time.Second/4, func() { r.Progress(*r.stats.snapshot()) }) })
	}

	queue := make(chan func())
	defer close(queue)
	for range r.Concurrency {
		workers.Go(func() {
			for play := range queue {
				play()
			}
		})
	}
	var order clientOrder
	unknown := map[string]bool{} // the clients with a write whose fate is unknown
	index := -1
	for j, err := range r.input.jobs {
		r.stopOn(err)
		if r.runCtx.Err() != nil {
			return
		}
		index++
		if cp.earlier.MayHaveWritten(index) {
			unknown[j.client] = true
		}
		if !cp.startJob(index) {
			continue
		}
		if unknown[j.client] { // in a recording, its later requests may rest on that write
			r.stopOn(r.passOver(cp, index, j))
			continue
		}
		wait, done := func() {}, func() {}
		if r.From != "" && r.Writes {
			wait, done = order.enqueue(j.client)
		}
		index := index
		queue <- func() {
			defer done()
			wait()
			r.stopOn(r.play(cp, index, j))
		}
	}
}

// checkpoint saves a checkpoint, and blocks all requests if that takes longer than
// slowCheckpoint. This limits how much work is repeated after a kill.
func (r *replay) checkpoint(cp *checkpointer) error {
	saved := make(chan struct{})
	defer close(saved)
	defer time.AfterFunc(slowCheckpoint, func() {
		defer r.gate.Block()()
		r.checkpointLog.Warn("the records or the state are slow to be stored: all clients wait for them")
		<-saved
	}).Stop()
	return cp.checkpoint()
}

func (r *replay) play(cp *checkpointer, index int, j job) error {
	jr := jobRunner{replay: r, index: index}
	if err := j.play(&jr); err != nil {
		if jr.wrote {
			r.Logger.Warn("a client was cut short after a write: it is not sent again, and is inconclusive", "line", j.line)
		}
		return err
	}
	if r.stats.finishJob(jr.problem) <= maxLogged && jr.problem != "" {
		r.Logger.Warn("a client is inconclusive", "line", j.line, "problem", jr.problem)
	}
	return cp.finishJob(index, capture.Replayed{Client: j.client, Pairs: jr.pairs, Problem: jr.problem}, jr.ran...)
}

// passOver finishes a job without sending it, and leaves its client inconclusive.
func (r *replay) passOver(cp *checkpointer, index int, j job) error {
	if cp.earlier.MayHaveWritten(index) {
		r.Logger.Warn("a write's fate is unknown", "line", j.line)
		r.stats.finishJob("")
	} else {
		r.stats.finishJob("not sent, since it follows a write of its client whose fate is unknown")
	}
	return cp.finishJob(index, capture.Replayed{Client: j.client, Problem: unknownFate})
}

// stopOn stops the run if err is not nil. The first error is the one reported.
func (r *replay) stopOn(err error) {
	if err != nil {
		r.stop(err)
	}
}

func every(ctx context.Context, period time.Duration, do func()) {
	for pause.For(ctx, period) == nil {
		do()
	}
}
