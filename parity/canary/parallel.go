package canary

import (
	"cmp"
	"slices"

	"golang.org/x/sync/errgroup"
)

// maxParallelCalls limits the concurrency of one inParallel.
const maxParallelCalls = 256

// inParallel calls call concurrently for 0 to n-1, and returns each one's error.
func inParallel(n int, call func(i int) error) []error {
	errs := make([]error, n)
	var group errgroup.Group
	group.SetLimit(maxParallelCalls)
	for i := range n {
		group.Go(func() error {
			errs[i] = call(i)
			return nil
		})
	}
	_ = group.Wait()
	return errs
}

// firstError returns the first preferred error, or else the first that is not nil.
func firstError(errs []error, preferred func(error) bool) error {
	if i := slices.IndexFunc(errs, preferred); i >= 0 {
		return errs[i]
	}
	return cmp.Or(errs...)
}
