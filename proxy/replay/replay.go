// Package replay sends every client of a list, or recorded traffic, through the
// fork, so that each client gets a verdict whether or not it calls.
//
// A source (list.go, recorded.go) turns the input into jobs. Workers play them
// through a sender (send.go), which paces and retries, into a fork in this process
// or in a sidecar. The ledger (ledger.go) writes the manifests that let the scorer
// count what is missing, and the state that lets a stopped run go on.
package replay

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/darkfork/darkfork/internal/logs"
	"github.com/darkfork/darkfork/proxy"
	"github.com/darkfork/darkfork/proxy/replay/internal/pace"
	"github.com/darkfork/darkfork/proxy/replay/internal/state"
)

// After a stop, the clients under way get finishWithin, and their records the rest
// of storeWithin. ECS and Kubernetes kill a process 30 s after they ask it to stop.
const (
	finishWithin = 15 * time.Second
	storeWithin  = 23 * time.Second
)

// A replay is one call of Run.
type replay struct {
	Options
	keys    keys
	inspect func(*http.Request, []byte) proxy.Inspection
	secrets secrets
	tokens  *tokens // nil without OAuth2
	gate    *pace.Gate
	input   *input
	fork    fork
	tally   tally

	// A stop ends these in turn: running at once, then finishing, then storing.
	running, finishing, storing context.Context
	stop                        context.CancelCauseFunc

	prod, test         *watch
	outages            atomic.Int64 // that the watches have found
	throttled, unsaved *logs.Throttle
}

// Run replays until the shard is done or ctx ends. After an error or a kill, a Run
// with the same Options goes on from the State. The Summary is nil if the run did
// not start, or was a dry run.
func Run(ctx context.Context, o Options) (*Summary, error) {
	return runWith(ctx, o, (*replay).openFork)
}

func runWith(ctx context.Context, o Options, openFork func(*replay) error) (*Summary, error) {
	r := &replay{Options: o}
	r.running, r.stop = context.WithCancelCause(ctx)
	var endFinishing, endStoring context.CancelFunc
	r.finishing, endFinishing = outlive(r.running, finishWithin)
	r.storing, endStoring = outlive(r.running, storeWithin)
	defer func() { endFinishing(); endStoring(); r.stop(nil) }()

	err := r.run(openFork)
	var closeErr error
	if r.fork != nil {
		closeErr = r.fork.close(r.storing)
	} else if o.Recording.Sink != nil {
		closeErr = o.Recording.Sink.Close(r.storing)
	}
	if err == nil {
		err = closeErr
	}
	return r.tally.result(), err
}

// outlive returns a context that ends a while after ctx does.
func outlive(ctx context.Context, by time.Duration) (context.Context, context.CancelFunc) {
	later, cancel := context.WithCancel(context.WithoutCancel(ctx))
	context.AfterFunc(ctx, func() {
		_ = pace.Sleep(later, by)
		cancel()
	})
	return later, cancel
}

func (r *replay) run(openFork func(*replay) error) error {
	if err := r.prepare(); err != nil {
		return err
	}
	if r.DryRun != nil {
		r.logWarnings()
		return r.dryRun()
	}
	unlock, err := state.Lock(r.State, r.Run, r.Shard)
	if err != nil {
		return err
	}
	defer unlock()
	l, err := r.openLedger()
	if err != nil {
		return err
	}
	if l.state.Finished {
		r.tally.start(l.state.Count(), true)
		return nil
	}
	if err := openFork(r); err != nil {
		return err
	}
	if r.tokens != nil {
		if _, err := r.tokens.get(r.running); err != nil {
			return err
		}
	}
	// A run that cannot start says only why. One whose first manifests take long to
	// store says its name meanwhile.
	earlier := l.state.Count()
	greet := sync.OnceFunc(func() {
		r.Logger.Info("replaying", "run", r.Run, "shard", fmt.Sprintf("%d/%d", r.Shard, r.Shards), "clients", r.tally.Clients, "done_before", earlier)
	})
	defer time.AfterFunc(2*time.Second, greet).Stop()
	if err := l.begin(); err != nil {
		return err
	}
	r.tally.start(earlier, false)
	greet()
	r.logWarnings()

	r.work(l)
	if err := l.end(r.tally.Done == r.tally.Total); err != nil {
		r.tally.Done = l.safe // the next process does the others again
		return err
	}
	if r.tally.Finished = l.state.Finished; !r.tally.Finished {
		return fmt.Errorf("%w: %w", errStopped, context.Cause(r.running))
	}
	return nil
}

var errStopped = errors.New("stopped before the end")

// prepare finds every fault of the settings and the input, and sends nothing.
func (r *replay) prepare() error {
	if err := r.complete(); err != nil {
		return err
	}
	window, err := pace.ParseWindow(r.Window, r.Timezone)
	if err != nil {
		return err
	}
	r.gate, r.keys, r.secrets.masked = pace.NewGate(r.Rate, window, r.Logger), newKeys(&r.Options), r.DryRun != nil
	r.prod, r.test = r.newWatch("production", prodFault), r.newWatch("the test path", testFault)
	if r.Via != "" {
		r.prod.name = "production or the sidecar"
	}
	r.throttled, r.unsaved = logs.NewThrottle(r.Logger), logs.NewThrottle(r.Logger)
	if r.inspect, err = proxy.Inspector(r.Proxy); err != nil {
		return err
	}
	if r.OAuth2 != nil {
		if r.tokens, err = r.newTokens(); err != nil {
			return fmt.Errorf("oauth2: %w", err)
		}
	}
	if r.From != "" {
		r.input, err = r.readRecorded()
	} else {
		r.input, err = r.readList()
	}
	return err
}
