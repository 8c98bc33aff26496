package fork

import (
	"context"

	"github.com/darkfork/darkfork/capture"
)

// A gRPC call may be a stream with no end. It is then no pair, and is counted as not forked.

// watchForStream runs before production's leg starts. Call its result once that leg has ended.
func (x *exchange) watchForStream() (stop func()) {
	call := &x.request.RPC
	if call.ClientMayStream && x.request.HasBody() {
		x.request.OnClientStream(x.skip)
	}
	if !call.ServerMayStream {
		return func() {}
	}
	x.streaming.Store(true)
	return func() {
		x.streaming.Store(false)
		leftOpen := call.ClientMayStream && x.shadows.started.IsZero()
		if leftOpen || x.prod.Answered() && x.prod.Failure() == capture.Canceled { // as a client ends a watch
			x.skipped.Store(true)
		}
	}
}

// timeOut stops the shadow legs that are still running. While production may be sending a stream,
// they have not timed out: they were not meant to end. There is then no pair, unless the test leg
// has ended by itself.
func (x *exchange) timeOut() {
	switch {
	case !x.streaming.Load():
		x.shadows.stop(context.DeadlineExceeded)
	case x.shadows.testEnded.Load():
		x.shadows.stop(nil)
	default:
		x.skip()
	}
}
