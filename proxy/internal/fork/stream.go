package fork

import (
	"time"

	"github.com/darkfork/darkfork/capture"
)

// A gRPC call may be a stream with no end. It is then no pair, and is counted as not forked.

// watchForStream runs before production's leg starts. Call its result once that leg has ended.
func (x *exchange) watchForStream() (stop func()) {
	call := &x.request.Call
	if call.ClientMayStream && x.request.HasBody() {
		x.request.OnClientStream(x.skip)
	}
	if !call.ServerMayStream {
		return func() {}
	}
	x.streaming.Store(true)
	timer := time.AfterFunc(x.Timeout, x.skipIfStreaming)
	return func() {
		timer.Stop()
		x.streaming.Store(false)
		leftOpen := call.ClientMayStream && x.shadows.started.IsZero()
		if leftOpen || x.prod.Status() != 0 && x.prod.Failure() == capture.Canceled { // as a client ends a watch
			x.skipped.Store(true)
		}
	}
}

// skipIfStreaming gives up a pair whose time is up while production is still answering. Its test
// leg has not timed out: it was not meant to end.
func (x *exchange) skipIfStreaming() {
	if x.streaming.Load() {
		x.skip()
	}
}
