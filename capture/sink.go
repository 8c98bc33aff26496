package capture

import "context"

// A Sink stores records. A Recorder makes one call to it at a time.
type Sink interface {
	// Write stores whole lines of redacted JSON: all of them, or on an error
	// none. It must not keep lines. A tally comes in a call of its own.
	Write(ctx context.Context, lines []byte) error
	// Close makes what was written durable, and gives up when ctx ends.
	Close(ctx context.Context) error
}
