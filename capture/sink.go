package capture

import "context"

// A Sink stores records. A Recorder makes one call to it at a time, except that Flush may run
// concurrently with a write.
type Sink interface {
	// Write stores whole lines of redacted JSON: all of them, or none if it returns an error.
	// It must not retain lines.
	Write(ctx context.Context, lines []byte) error
	// WriteTally is like Write, for the line of one tally. A Sink should accept it even when
	// full. It may overwrite the previous tally to do so, since totals only grow.
	WriteTally(ctx context.Context, line []byte) error
	// Flush returns once everything written before it is safely in the lake, or has been
	// accepted by the service that delivers it there.
	Flush(ctx context.Context) error
	// Close flushes and closes the Sink. It stops waiting when ctx ends.
	Close(ctx context.Context) error
}
