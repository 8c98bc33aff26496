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
	"iter"
	"net/http"
	"sync"
	"time"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/logs"
	"github.com/darkfork/darkfork/proxy"
	"github.com/darkfork/darkfork/proxy/replay/internal/pace"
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

	prod, test *watch
	throttled  *logs.Alarm
}

// An input is what a source has found to do.
type input struct {
	digest   string // of all that decides what the jobs are
	clients  int    // of all shards
	announce iter.Seq[capture.Manifest]
	jobs     iter.Seq2[job, error] // of this shard, in the same order every time
	scouts   []*request            // reads from all over the input
	warnings []warning             // held back until the run is sure to start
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
	play   func(*visit) error
}

// Run replays until the shard is done or ctx ends. After an error or a kill, a Run
// with the same Options goes on from the State. The Summary is nil if the run did
// not start, or was a dry run.
func Run(ctx context.Context, o Options) (*Summary, error) {
	r := &replay{Options: o}
	r.running, r.stop = context.WithCancelCause(ctx)
	var endFinishing, endStoring context.CancelFunc
	r.finishing, endFinishing = outlive(r.running, finishWithin)
	r.storing, endStoring = outlive(r.running, storeWithin)
	defer func() { endFinishing(); endStoring(); r.stop(nil) }()

	err := r.run()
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

func (r *replay) run() error {
	if err := r.prepare(); err != nil {
		return err
	}
	if r.DryRun != nil {
		r.logWarnings()
		return r.dryRun()
	}
	l, err := r.openLedger()
	if err != nil {
		return err
	}
	if l.state.Finished {
		r.tally.start(l.state.Count(), true)
		return nil
	}
	if err := r.connect(); err != nil {
		return err
	}
	if err := l.begin(); err != nil {
		return err
	}
	r.tally.start(l.state.Count(), false)
	r.Logger.Info("replaying", "run", r.Run, "shard", fmt.Sprintf("%d/%d", r.Shard, r.Shards),
		"clients", r.tally.Clients, "done_before", r.tally.Earlier)
	r.logWarnings()

	r.work(l)
	if err := l.end(r.tally.Done == r.tally.Total); err != nil {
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
	r.throttled = logs.NewAlarm(r.Logger)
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

func (r *replay) logWarnings() {
	for _, w := range r.input.warnings {
		r.Logger.Warn(w.message, w.args...)
	}
}

// work plays the jobs that are not done yet, until they end or the run stops.
func (r *replay) work(l *ledger) {
	working, worked := context.WithCancel(context.Background())
	var workers, clerks sync.WaitGroup
	defer func() { workers.Wait(); worked(); clerks.Wait() }()
	clerks.Go(func() { every(working, checkpointEvery, func() { r.stopOn(l.checkpoint()) }) })
	if r.Progress != nil {
		clerks.Go(func() { every(working, time.Second/4, func() { r.Progress(*r.tally.result()) }) })
	}

	queue := make(chan func())
	defer close(queue)
	for range r.Concurrency {
		workers.Go(func() {
			for play := range queue {
				play()
			}
		})
	}
	var order turns
	index := -1
	for j, err := range r.input.jobs {
		if r.stopOn(err); r.running.Err() != nil {
			return
		}
		if index++; !l.take(index) {
			continue
		}
		await, pass := func() {}, func() {}
		if r.From != "" && r.Writes {
			await, pass = order.take(j.client)
		}
		index := index
		queue <- func() {
			defer pass()
			await()
			r.stopOn(r.play(l, index, j))
		}
	}
}

func (r *replay) play(l *ledger, index int, j job) error {
	v := visit{replay: r}
	if err := j.play(&v); err != nil {
		return err
	}
	if r.tally.finish(v.problem) <= maxNamed && v.problem != "" {
		r.Logger.Warn("a client is inconclusive", "line", j.line, "problem", v.problem)
	}
	return l.done(index, capture.Replayed{Client: j.client, Pairs: v.pairs, Problem: v.problem})
}

// stopOn stops the run for the first error.
func (r *replay) stopOn(err error) {
	if err != nil {
		r.stop(err)
	}
}

func every(ctx context.Context, period time.Duration, do func()) {
	for pace.Sleep(ctx, period) == nil {
		do()
	}
}
