package capture

import "context"

// A Sink stores records. A Recorder makes one call to it at a time, except that
// Flush may run beside a write.
type Sink interface {
	// Write stores whole lines of redacted JSON: all of them, or on an error
	// none. It must not keep lines.
	Write(ctx context.Context, lines []byte) error
	// WriteTally is Write for the line of one tally. A Sink should take it even
	// when it is full, if need be in place of the one before: totals only grow.
	WriteTally(ctx context.Context, line []byte) error
	// Flush returns once all that was written before it is safely in the lake, or
	// in the hands of the service that delivers it there.
	Flush(ctx context.Context) error
	// Close flushes and ends the Sink, and gives up when ctx ends.
	Close(ctx context.Context) error
}
