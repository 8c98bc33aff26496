package replay

import (
	"iter"

	"github.com/darkfork/darkfork/capture"
)

// An input is what a source has found to do.
type input struct {
	digest   string // of all that decides what the jobs are
	clients  int    // of all shards
	announce iter.Seq[capture.Manifest]
	jobs     iter.Seq2[job, error] // of this shard, in the same order every time
	scouts   []*request            // reads from all over the input
	warnings []warning             // held back until the run is sure to start
}

type warning struct {
	message string
	args    []any
}

func (in *input) warn(message string, args ...any) {
	in.warnings = append(in.warnings, warning{message, args})
}

// A job is a client of a list, or a recorded request.
type job struct {
	client string
	line   int
	play   func(*visit) error
}

func (r *replay) logWarnings() {
	for _, w := range r.input.warnings {
		r.Logger.Warn(w.message, w.args...)
	}
}
