package parity

import (
	"context"

	"github.com/darkfork/darkfork/capture/lake"
)

// These are exported for accumulator_test.go. It must be in the external test package,
// because package accumulator imports parity.

var DrawBatch = drawBatch

// ResultOf scores and judges a batch as Run does a lake.
func ResultOf(ctx context.Context, o Options, batch lake.Batch) (*Result, error) {
	cfg, err := o.validate()
	if err != nil {
		return nil, err
	}
	whole := &shardedScore{scorer: cfg.scorer}
	whole.add(batch)
	return cfg.judge.result(ctx, mergeAll(whole.finish()), new(history))
}
