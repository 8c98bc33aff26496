package lakeread

import (
	"context"
	"iter"
	"sync"
)

// prefetch runs do on the jobs concurrently, and yields the results in order. At most n
// results are in progress or buffered. It stops after the first error from jobs or do, and
// leaks no goroutine.
func prefetch[J, R any](ctx context.Context, n int, jobs func(context.Context) iter.Seq2[J, error], do func(context.Context, J) (R, error)) iter.Seq2[R, error] {
	type outcome struct {
		result R
		err    error
	}
	return func(yield func(R, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		var running sync.WaitGroup
		queue := make(chan chan outcome, n-1) // plus the one that the consumer is waiting for
		defer func() {
			cancel()
			for range queue { //nolint:revive // draining unblocks the producer, which then sees the cancellation
			}
			running.Wait()
		}()
		go func() {
			defer close(queue)
			for job, err := range jobs(ctx) {
				done := make(chan outcome, 1)
				queue <- done
				if err == nil {
					err = ctx.Err()
				}
				if err != nil {
					done <- outcome{err: err}
					return
				}
				running.Go(func() {
					result, err := do(ctx, job)
					done <- outcome{result, err}
				})
			}
		}()
		for done := range queue {
			if o := <-done; !yield(o.result, o.err) || o.err != nil {
				return
			}
		}
	}
}
