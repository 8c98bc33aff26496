package parity

import (
	"context"

	"github.com/darkfork/darkfork/capture/lake"
)

// These are for accumulator_test.go, which is outside the package because what it tests imports parity.

var AnyBatch = anyBatch

// ResultOf scores and judges a batch as Run does a lake.
func ResultOf(ctx context.Context, o Options, batch lake.Batch) (*Result, error) {
	s, err := o.settle()
	if err != nil {
		return nil, err
	}
	whole := &board{settings: s}
	whole.add(batch)
	return s.result(ctx, merged(whole.end()), new(history))
}
