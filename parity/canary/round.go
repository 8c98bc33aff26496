package canary

import (
	"cmp"
	"slices"

	"golang.org/x/sync/errgroup"
)

// maxCalls bounds the calls of one round that are under way.
const maxCalls = 256

// atOnce calls call for 0 to n-1, and returns each one's error.
func atOnce(n int, call func(i int) error) []error {
	errs := make([]error, n)
	var group errgroup.Group
	group.SetLimit(maxCalls)
	for i := range n {
		group.Go(func() error {
			errs[i] = call(i)
			return nil
		})
	}
	_ = group.Wait()
	return errs
}

// firstOf returns the first error that is grave, or else the first.
func firstOf(errs []error, grave func(error) bool) error {
	if i := slices.IndexFunc(errs, grave); i >= 0 {
		return errs[i]
	}
	return cmp.Or(errs...)
}
