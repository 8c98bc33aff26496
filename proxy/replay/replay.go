// Package replay sends requests for every client of a list, or from recorded traffic,
// through the fork. Each client then gets a verdict, even one that sends no live
// traffic.
//
// A source (list.go, recorded.go) turns the input into jobs. Workers (workers.go) play
// each job with a jobRunner (send.go), which paces and retries its requests and passes
// them to a fork, in this process or in a sidecar. The checkpointer (checkpointer.go)
// writes the manifests, from which the scorer counts missing pairs, and the state, from
// which a stopped run resumes. writes.go keeps a write from being sent twice.
package replay

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/darkfork/darkfork/internal/logs"
	"github.com/darkfork/darkfork/internal/pause"
	"github.com/darkfork/darkfork/proxy/internal/route"
	"github.com/darkfork/darkfork/proxy/internal/schema"
	"github.com/darkfork/darkfork/proxy/replay/internal/pace"
	"github.com/darkfork/darkfork/proxy/replay/internal/state"
)

// After a stop, the clients in progress have finishTimeout to finish, and their records
// must be stored within storeTimeout. Both count from the stop. ECS and Kubernetes kill
// a process 30 s after they ask it to stop.
const (
	finishTimeout = 15 * time.Second
	storeTimeout  = 23 * time.Second
)

// A replay holds the state of one call of Run.
type replay struct {
	Options
	key     digestKey
	policy  *route.Policy
	schemas *schema.Source
	secrets secrets
	tokens  *tokenSource // nil without OAuth2
	gate    *pace.Gate
	input   *input
	fork    fork
	store   *state.Store // nil without State
	stats   stats

	// A stop cancels these in order: runCtx at once, finishCtx after finishTimeout, and
	// storeCtx after storeTimeout.
	runCtx, finishCtx, storeCtx context.Context
	stop                        context.CancelCauseFunc

	writeTrials                []writeTrial // by step
	prodHealth, testHealth     *healthMonitor
	outages                    atomic.Int64 // how many the health monitors have detected
	slowdownLog, checkpointLog *logs.Throttle
}

// Run replays until the shard is done or ctx is canceled. After an error or a kill, a
// Run with the same Options resumes from the State. The Summary is nil if the run did
// not start, or was a dry run.
func Run(ctx context.Context, o Options) (*Summary, error) {
	return runWith(ctx, o, (*replay).openFork)
}

// runWith is Run with the function that sets r.fork as a parameter.
func runWith(ctx context.Context, o Options, openFork func(*replay) error) (*Summary, error) {
	r := &replay{Options: o}
	r.runCtx, r.stop = context.WithCancelCause(ctx)
	var cancelFinish, cancelStore context.CancelFunc
	r.finishCtx, cancelFinish = withGracePeriod(r.runCtx, finishTimeout)
	r.storeCtx, cancelStore = withGracePeriod(r.runCtx, storeTimeout)
	defer func() { cancelFinish(); cancelStore(); r.stop(nil) }()

	err := r.run(openFork)
	var closeErr error
	if r.fork != nil {
		closeErr = r.fork.close(r.storeCtx)
	} else if o.Recording.Sink != nil {
		closeErr = o.Recording.Sink.Close(r.storeCtx)
	}
	if err == nil {
		err = closeErr
	}
	return r.stats.snapshot(), err
}

// withGracePeriod returns a context that is canceled the given time after ctx is.
func withGracePeriod(ctx context.Context, by time.Duration) (context.Context, context.CancelFunc) {
	later, cancel := context.WithCancel(context.WithoutCancel(ctx))
	context.AfterFunc(ctx, func() {
		_ = pause.For(later, by)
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
	cp, err := r.newCheckpointer()
	if err != nil {
		return err
	}
	defer cp.close()
	switch earlier := cp.earlier; {
	case earlier == nil:
	case earlier.Finished:
		r.stats.start(earlier.Count(), true)
		return nil
	case r.Writes && !earlier.NotesWrites():
		return fmt.Errorf("the run %q was started by an older darkfork, which kept no note of its writes, so going on could repeat some: "+
			"find the clients that production has seen, and replay the rest under a new --run", r.Run)
	}
	if err := openFork(r); err != nil {
		return err
	}
	if r.tokens != nil {
		if _, err := r.tokens.get(r.runCtx); err != nil {
			return err
		}
	}
	// A run that fails to start should print only its error, so the start is logged
	// after the first manifests are stored, or after 2 s if storing them is slow.
	earlier := cp.position.Count()
	logStart := sync.OnceFunc(func() {
		r.Logger.Info("replaying", "run", r.Run, "shard", fmt.Sprintf("%d/%d", r.Shard, r.Shards), "clients", r.stats.Clients, "done_before", earlier)
	})
	defer time.AfterFunc(2*time.Second, logStart).Stop()
	if err := cp.begin(); err != nil {
		return err
	}
	r.stats.start(earlier, false)
	r.stats.Unknown = cp.unknown()
	logStart()
	r.logWarnings()
	if r.stats.Unknown > 0 {
		r.Logger.Warn("an earlier start was cut short around some writes, which may have reached production: their clients are not sent again, and are inconclusive", "count", r.stats.Unknown)
	}

	r.runJobs(cp)
	err = cp.end(r.stats.Done == r.stats.Total)
	r.stats.Unknown = cp.unknown()
	if err != nil {
		r.stats.Done = cp.storedJobs // a resumed run takes up the jobs that were not stored
		return err
	}
	r.stats.Finished = cp.finished
	if !r.stats.Finished {
		return fmt.Errorf("%w: %w", errStopped, context.Cause(r.runCtx))
	}
	return nil
}

var errStopped = errors.New("stopped before the end")

// prepare validates the options and reads the input. It sends no request to a leg.
func (r *replay) prepare() error {
	if err := r.validate(); err != nil {
		return err
	}
	window, err := pace.ParseWindow(r.Window, r.Timezone)
	if err != nil {
		return err
	}
	r.gate = pace.NewGate(r.Rate, window, r.Logger)
	r.key = newDigestKey(&r.Options)
	r.secrets.masked = r.DryRun != nil
	r.prodHealth = r.newHealthMonitor("production", prodFault)
	r.testHealth = r.newHealthMonitor("the test path", testFault)
	if r.Via != "" {
		r.prodHealth.name = "production or the sidecar"
	}
	r.writeTrials = newWriteTrials(len(r.Steps))
	r.slowdownLog = logs.NewThrottle(r.Logger)
	r.checkpointLog = logs.NewThrottle(r.Logger)
	r.schemas, err = r.openSchemas()
	if err != nil {
		return err
	}
	r.policy, err = route.NewPolicy(route.Options{
		Schemas: r.schemas,
		Routes:  r.Proxy.Routes, ClientFrom: r.Proxy.ClientFrom, ForkWrites: r.Proxy.ForkWrites, MaxBody: r.Recording.MaxBody,
	})
	if err != nil {
		return err
	}
	if r.OAuth2 != nil {
		r.tokens, err = r.newTokenSource()
		if err != nil {
			return fmt.Errorf("oauth2: %w", err)
		}
	}
	if r.From != "" {
		r.input, err = r.readRecording()
	} else {
		r.input, err = r.readList()
	}
	return err
}
