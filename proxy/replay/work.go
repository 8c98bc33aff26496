package replay

import (
	"context"
	"sync"
	"time"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/proxy/replay/internal/pace"
)

// work plays the jobs that are not done yet, until they end or the run stops.
func (r *replay) work(l *ledger) {
	working, worked := context.WithCancel(context.Background())
	var workers, clerks sync.WaitGroup
	defer func() { workers.Wait(); worked(); clerks.Wait() }()
	clerks.Go(func() { every(working, checkpointEvery, func() { r.stopOn(r.checkpoint(l)) }) })
	if r.Progress != nil {
		clerks.Go(func() { every(working, time.Second/4, func() { r.Progress(*r.tally.result()) }) })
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
	var order turns
	index := -1
	for j, err := range r.input.jobs {
		if r.stopOn(err); r.running.Err() != nil {
			return
		}
		if index++; !l.take(index) {
			continue
		}
		await, pass := func() {}, func() {}
		if r.From != "" && r.Writes {
			await, pass = order.take(j.client)
		}
		index := index
		queue <- func() {
			defer pass()
			await()
			r.stopOn(r.play(l, index, j))
		}
	}
}

// checkpoint holds the clients back once it is late, since all that they did
// meanwhile would be done again after a kill.
func (r *replay) checkpoint(l *ledger) error {
	saved := make(chan struct{})
	defer close(saved)
	defer time.AfterFunc(checkpointLate, func() {
		defer r.gate.Shut()()
		r.unsaved.Warn("the records or the state are slow to be stored: all clients wait for them")
		<-saved
	}).Stop()
	return l.checkpoint()
}

func (r *replay) play(l *ledger, index int, j job) error {
	v := visit{replay: r}
	if err := j.play(&v); err != nil {
		if v.wrote {
			r.Logger.Warn("a client was cut short after a write, which is sent again if the run goes on", "line", j.line)
		}
		return err
	}
	if r.tally.finish(v.problem) <= maxNamed && v.problem != "" {
		r.Logger.Warn("a client is inconclusive", "line", j.line, "problem", v.problem)
	}
	return l.done(index, capture.Replayed{Client: j.client, Pairs: v.pairs, Problem: v.problem})
}

// stopOn stops the run for the first error.
func (r *replay) stopOn(err error) {
	if err != nil {
		r.stop(err)
	}
}

func every(ctx context.Context, period time.Duration, do func()) {
	for pace.Sleep(ctx, period) == nil {
		do()
	}
}
