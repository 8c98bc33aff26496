// Package bridge lets package accumulator use parity's comparison and verdicts
// without adding them to parity's API. parity imports this package, so its types
// cannot be named here.
package bridge

import (
	"context"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/parity/internal/score"
)

// An Engine compares and judges with one set of options. It is not safe for concurrent use.
type Engine struct {
	// Compare scores a pair. Its result is valid until the next call.
	Compare func(*capture.Record) *score.Pair
	// Judge returns the *parity.Result for a score, with no history.
	Judge func(context.Context, *score.Score) (any, error)
}

// NewEngine takes a parity.Options. It is set when package parity is initialized.
var NewEngine func(options any) (Engine, error)
