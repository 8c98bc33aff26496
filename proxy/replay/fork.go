package replay

import (
	"context"
	"errors"
	"math"
	"net/http"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/proxy"
	"github.com/darkfork/darkfork/proxy/internal/upstream"
)

// A fork sends requests down the legs and stores the records.
type fork interface {
	// send forks r, and returns what is known of its legs. If stored is true, the pair
	// is already recorded, and a retry could not replace it. Unless it is a read, r reaches
	// production at most once.
	send(r *http.Request, read bool) (pair *capture.Pair, stored bool, err error)
	// submit hands a pair to the recorder.
	submit(ctx context.Context, pair *capture.Pair) error
	writeManifest(ctx context.Context, m capture.Manifest) error
	// flush returns once all earlier records are in the lake, or will get there even if
	// this machine is lost.
	flush(ctx context.Context) error
	close(ctx context.Context) error
}

// An unsentError says why one request has no pair. It does not stop the run. Its text
// holds no client data, so it may be stored.
type unsentError string

func (u unsentError) Error() string { return string(u) }

const (
	errNotForked          unsentError = "its route, its headers or its operation keep it from the test path"
	errNotForkedBySidecar unsentError = "the sidecar did not fork it: see its reads_only and routes"
)

func (r *replay) openFork() error {
	if r.Via != "" {
		return r.openSidecarFork()
	}
	return r.openInProcessFork()
}

// An inProcessFork forks with a proxy.Proxy in this process.
type inProcessFork struct {
	proxy    *proxy.Proxy
	recorder *capture.Recorder
	run      string
}

func (r *replay) openInProcessFork() (err error) {
	f := &inProcessFork{run: r.Run}
	o := r.Proxy
	if r.Writes { // production would be changed for nothing
		if err := upstream.CheckWrites(r.runCtx, o.Prod, o.Test); err != nil {
			return err
		}
	}
	f.recorder, err = capture.NewRecorder(r.Recording)
	if err != nil {
		return err
	}
	r.fork = f
	// Disable the breaker: once ten legs had hung, it would skip the test leg of the
	// next clients, whose pairs would prove nothing. A replay can afford to wait, so it
	// uses a healthMonitor instead.
	o.Recorder = f.recorder
	o.BreakerFailures = math.MaxInt32
	f.proxy, err = proxy.New(o)
	if err != nil {
		return err
	}
	// Canceling a request does not cancel its test leg. Closing the proxy does.
	context.AfterFunc(r.finishCtx, func() { _ = f.proxy.Close(r.finishCtx) })
	return nil
}

func (f *inProcessFork) send(r *http.Request, _ bool) (*capture.Pair, bool, error) {
	pair, err := f.proxy.Fork(asServerRequest(r))
	if errors.Is(err, proxy.ErrNotForked) {
		err = errNotForked
	}
	return pair, false, err
}

func (f *inProcessFork) submit(ctx context.Context, pair *capture.Pair) error {
	return f.recorder.Submit(ctx, pair)
}

func (f *inProcessFork) writeManifest(ctx context.Context, m capture.Manifest) error {
	return f.recorder.WriteManifest(ctx, f.run, m)
}

func (f *inProcessFork) flush(ctx context.Context) error { return f.recorder.Flush(ctx) }

func (f *inProcessFork) close(ctx context.Context) error {
	var err error
	if f.proxy != nil {
		err = f.proxy.Close(ctx)
	}
	return errors.Join(err, f.recorder.Close(ctx))
}
