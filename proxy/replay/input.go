package replay

import (
	"iter"

	"github.com/darkfork/darkfork/capture"
)

// An input is the work that a source has read from a client list or a recording.
type input struct {
	digest         string                     // of everything that determines the jobs
	clients        int                        // selected for any shard
	manifests      iter.Seq[capture.Manifest] // to store before the first request
	outline        capture.Manifest           // what the input says of the whole run; every shard stores it first
	jobs           iter.Seq2[job, error]      // of this shard, in the same order every time
	fallbackProbes []*request                 // reads spread over the input, for when production has answered none yet
	warnings       []warning                  // logged only once the run has started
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
	play   func(*jobRunner) error
}

func (r *replay) logWarnings() {
	for _, w := range r.input.warnings {
		r.Logger.Warn(w.message, w.args...)
	}
}
