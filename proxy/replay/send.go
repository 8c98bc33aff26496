package replay

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/pause"
	"github.com/darkfork/darkfork/proxy/replay/internal/pace"
)

const (
	// A read is tried up to maxTries times, or maxThrottledTries if production answers
	// 429. An outage resets that count, but a request is never sent more than
	// maxAttempts times.
	maxTries          = 3
	maxThrottledTries = 5
	maxAttempts       = 12
	firstRetryDelay   = 100 * time.Millisecond // doubles with each retry

	// If production answers nearly all of the first refusalsToWarn requests with a 4xx,
	// a warning is logged.
	refusalsToWarn = 50
)

// A jobRunner sends the requests of one job, and collects its result.
type jobRunner struct {
	*replay
	index   int  // of the job in the shard
	started bool // it has sent a request
	wrote   bool // the state notes that it may have sent a write
	pairs   int
	ran     []int  // the steps, from 1, that have made a pair
	problem string // the first one, which the manifest reports
}

func (jr *jobRunner) fail(problem string) { jr.problem = cmp.Or(jr.problem, problem) }

// requestKind says how the gate should treat the job's next request.
func (jr *jobRunner) requestKind() pace.RequestKind {
	switch {
	case jr.wrote:
		return pace.AfterWrite
	case jr.started:
		return pace.Later
	}
	return pace.First
}

// pauseContext returns the context that cancels a request's wait in a pause. A job that
// has written keeps waiting after a stop, since a resumed run could not finish it.
func (r *replay) pauseContext(kind pace.RequestKind) context.Context {
	if kind == pace.AfterWrite {
		return r.finishCtx
	}
	return r.runCtx
}

// An attempt is the result of sending a request once.
type attempt struct {
	*capture.Pair
	stored bool   // a sidecar has recorded the pair
	token  string // the OAuth2 token that was sent, if any
}

// send sends a request, retries it if that is safe and may help, and submits the last
// attempt's pair. Any error but an unsentError means that the run is stopping.
func (jr *jobRunner) send(q *request) (*capture.Pair, error) {
	decision := jr.decide(q)
	read, write := decision.Read, isWrite(q, decision)
	if jr.DryRun != nil {
		return nil, jr.printRequest(q, write)
	}
	if write {
		if err := jr.checkWrite(q, decision); err != nil {
			return nil, err
		}
	}
	tries := 0
	knownUp := false
	for attempts := 1; ; attempts++ {
		kind := jr.requestKind()
		outages := jr.outages.Load()
		var a attempt
		var err error
		if isSentOnce(q, decision) {
			a, err = jr.tryWrite(q, kind)
			if err == nil && unanswered(a.Prod) {
				jr.fail(unansweredWrite)
			}
		} else {
			a, err = jr.try(q, read, kind, nil)
		}
		jr.started = true
		if err != nil {
			return nil, err
		}
		failedAt := time.Now()
		failing := jr.failingService(a.Pair)
		limit := maxTries
		tries++
		if statusOf(a.Prod) == http.StatusTooManyRequests {
			limit = maxThrottledTries
		}
		again := failing != nil && (tries < limit || !knownUp)
		if statusOf(a.Prod) == http.StatusUnauthorized && jr.tokens.invalidate(a.token) {
			again = tries < limit && !isFinding(a.Test)
		}
		if !again || !read || a.stored || attempts == maxAttempts {
			if err := jr.record(q, a.Pair, attempts); err != nil {
				return nil, err
			}
			if knownUp {
				failing = nil
			}
			jr.pauseAfter(q, read, failing)
			return a.Pair, nil
		}

		if failing != nil {
			err = pause.For(jr.pauseContext(kind), firstRetryDelay<<(tries-1))
		}
		// Before the last try, wait until the service is known to be up, so that a
		// recorded failure is specific to this client.
		knownUp = failing != nil && tries >= limit-1
		if knownUp && err == nil {
			err = failing.awaitUp(q, read, failedAt)
		}
		if err != nil {
			return nil, err
		}
		jr.stats.increment(&jr.stats.Retries)
		if jr.outages.Load() != outages {
			tries, knownUp = 0, false
		}
	}
}

// pauseAfter runs after a pair is recorded. If a service seems to be down, it waits
// until the service is up, so that the next clients do not fail too. The pair is already
// submitted, so an error only stops the run.
func (jr *jobRunner) pauseAfter(q *request, read bool, failing *healthMonitor) {
	failedAt := time.Now()
	if failing == nil && jr.testHealth.keepsFailing(q.step) {
		failing = jr.testHealth
	}
	if failing != nil && pause.For(jr.runCtx, firstRetryDelay) == nil {
		jr.stopOn(failing.awaitUp(q, read, failedAt))
	}
}

// awaitTurn blocks until the request may be sent, and returns its OAuth2 token, if it
// needs one.
func (r *replay) awaitTurn(q *request, kind pace.RequestKind) (token string, err error) {
	queueCtx := r.runCtx
	if kind == pace.Later || kind == pace.AfterWrite {
		queueCtx = r.finishCtx
	}
	for again := false; ; again = true {
		if err := r.gate.Wait(r.pauseContext(kind), queueCtx, kind); err != nil || r.tokens == nil || q.ownAuthorization {
			return "", err
		}
		// After a slow token fetch, go through the gate once more, or all the requests
		// that waited for it would be sent at once.
		asked := time.Now()
		if token, err = r.tokens.get(queueCtx); err != nil || again || time.Since(asked) < firstRetryDelay {
			return token, err
		}
	}
}

// try waits for the request's turn, sends it once, and reports the result to the gate,
// the token source and the health monitors. lastStep, if not nil, runs after the wait, and
// its error keeps the request from being sent.
func (r *replay) try(q *request, read bool, kind pace.RequestKind, lastStep func() error) (a attempt, err error) {
	a.token, err = r.awaitTurn(q, kind)
	if err == nil && lastStep != nil {
		err = lastStep()
	}
	if err != nil {
		return a, err
	}
	ctx, cancel := context.WithTimeout(r.finishCtx, r.ProdTimeout)
	defer cancel()
	sentAt := time.Now()
	a.Pair, a.stored, err = r.fork.send(q.build(ctx, r.Run, a.token), read)
	// A pair that the stop interrupted must not be recorded. A resumed run repeats a read
	// under the same id, and the repeat would not replace the first record.
	if err = cmp.Or(r.finishCtx.Err(), err); err != nil {
		return a, err
	}

	if status := statusOf(a.Prod); status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable {
		wait := pace.RetryAfter(a.Prod.Header)
		if status == http.StatusTooManyRequests {
			wait = cmp.Or(wait, time.Second)
		}
		r.gate.Pause(wait)
		if wait > 0 {
			r.slowdownLog.Warn("production asks for a pause: all clients wait; a lower --rate would avoid it", "status", status, "pause", wait)
		}
	} else if status != 0 && status != http.StatusUnauthorized {
		r.tokens.markAccepted(a.token)
	}
	r.prodHealth.observe(q, read, a.Pair, sentAt)
	if !q.info.ProdOnly && r.Via == "" {
		r.testHealth.observe(q, read, a.Pair, sentAt)
	}
	return a, nil
}

var errTestIsProd = errors.New("the test URL leads to production, so this run can never pass: give the new version's own address or its own Host, and a new --run")

func (jr *jobRunner) record(q *request, p *capture.Pair, attempts int) error {
	if q.info.ProdOnly {
		return nil
	}
	p.Attempts = attempts
	// Submit a copy, since the chain still reads this pair.
	submitted := *p
	if err := jr.fork.submit(jr.finishCtx, &submitted); err != nil {
		return err
	}
	if p.Test.Failure == capture.SameAsProd && jr.Writes { // production would be changed for nothing
		jr.stop(errTestIsProd)
	}
	jr.pairs++
	if jr.From == "" && !slices.Contains(jr.ran, q.step+1) {
		jr.ran = append(jr.ran, q.step+1)
	}
	pairs := jr.stats.increment(&jr.stats.Pairs)
	switch {
	case jr.failingService(p) != nil || p.Prod.Failure != "" || p.Test.Failure == capture.SameAsProd:
		jr.stats.increment(&jr.stats.Failed)
	case statusOf(p.Prod) >= http.StatusBadRequest:
		if jr.stats.increment(&jr.stats.Refused) == refusalsToWarn && pairs <= refusalsToWarn+jr.Concurrency {
			jr.Logger.Warn("production has refused nearly every request so far, which proves nothing: check the path and the credentials with --dry-run", "status", statusText(p.Prod))
		}
	}
	return nil
}
