package replay

import (
	"context"
	"errors"
	"math"
	"net/http"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/proxy"
)

// A fork is where requests are forked and records are stored.
type fork interface {
	// send returns what is known of the request's legs. If stored is set, the pair
	// has its record already, and another try could not replace it.
	send(r *http.Request) (pair *capture.Pair, stored bool, err error)
	submit(ctx context.Context, pair *capture.Pair) error
	writeManifest(ctx context.Context, m capture.Manifest) error
	// flush returns once all that came before it is in the lake, or on its way there
	// without this machine.
	flush(ctx context.Context) error
	close(ctx context.Context) error
}

// An unsent request has no pair, for a reason that is its own and may be stored.
type unsent string

func (u unsent) Error() string { return string(u) }

func (r *replay) openFork() error {
	if r.Via != "" {
		return r.connectToSidecar()
	}
	return r.forkHere()
}

// inProcess is the proxy's own fork, in this process.
type inProcess struct {
	proxy    *proxy.Proxy
	recorder *capture.Recorder
	run      string
}

func (r *replay) forkHere() (err error) {
	f, o := &inProcess{run: r.Run}, r.Proxy
	if f.recorder, err = capture.NewRecorder(r.Recording); err != nil {
		return err
	}
	r.fork = f
	// A breaker would turn the clients after ten that hang into pairs that prove
	// nothing. A replay can wait, so a watch takes its place.
	o.Recorder, o.BreakerFailures = f.recorder, math.MaxInt32
	if f.proxy, err = proxy.New(o); err != nil {
		return err
	}
	// The test leg does not end with its request's context.
	context.AfterFunc(r.finishing, func() { _ = f.proxy.Close(r.finishing) })
	return nil
}

func (f *inProcess) send(r *http.Request) (*capture.Pair, bool, error) {
	pair, err := f.proxy.Fork(forFork(r))
	if errors.Is(err, proxy.ErrNotForked) {
		err = unsent("reads_only or its route keeps it from the test path")
	}
	return pair, false, err
}

func (f *inProcess) submit(ctx context.Context, pair *capture.Pair) error {
	return f.recorder.Submit(ctx, pair)
}

func (f *inProcess) writeManifest(ctx context.Context, m capture.Manifest) error {
	return f.recorder.WriteManifest(ctx, f.run, m)
}

func (f *inProcess) flush(ctx context.Context) error { return f.recorder.Flush(ctx) }

func (f *inProcess) close(ctx context.Context) error {
	var err error
	if f.proxy != nil {
		err = f.proxy.Close(ctx)
	}
	return errors.Join(err, f.recorder.Close(ctx))
}
