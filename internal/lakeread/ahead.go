package lakeread

import (
	"context"
	"iter"
	"sync"
)

// ahead yields do of each of jobs, in order, with up to n results held or being
// worked on. It ends after the first error, of jobs or of do, and leaves no
// goroutine behind.
func ahead[J, R any](ctx context.Context, n int, jobs func(context.Context) iter.Seq2[J, error], do func(context.Context, J) (R, error)) iter.Seq2[R, error] {
	type outcome struct {
		result R
		err    error
	}
	return func(yield func(R, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		var running sync.WaitGroup
		queue := make(chan chan outcome, n-1) // and one is being waited for
		defer func() {
			cancel()
			for range queue { //nolint:revive // draining lets the loop below see that it must end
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
