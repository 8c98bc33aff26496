package replay

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/proxy/replay/internal/pace"
)

const (
	// A read is tried maxTries times, or maxThrottled if production says 429. An
	// outage does not count against it, but it is never sent over maxAttempts times.
	maxTries     = 3
	maxThrottled = 5
	maxAttempts  = 12
	firstRetry   = 100 * time.Millisecond // and twice as long each time

	// refusedInARow is where a run that gets nothing but 4xx is warned of it.
	refusedInARow = 50
)

// A visit is one job's way through the fork.
type visit struct {
	*replay
	begun   bool
	pairs   int
	problem string // the first
}

func (v *visit) fail(problem string) { v.problem = cmp.Or(v.problem, problem) }

// An attempt is one sending of a request.
type attempt struct {
	*capture.Pair
	stored bool
	token  string
}

// send gets one request its pair, and submits it. An error other than unsent means
// that the run is stopping.
func (v *visit) send(q *request) (*capture.Pair, error) {
	if v.DryRun != nil {
		return nil, v.show(q)
	}
	read, tries := v.look(q).Read, 0
	for attempts := 1; ; attempts++ {
		pass := pace.GoOn
		if !v.begun {
			pass = pace.Start
		}
		outages := v.prod.outages.Load() + v.test.outages.Load()
		a, err := v.try(q, read, pass)
		if v.begun = true; err != nil {
			return nil, err
		}
		failedAt, limit, failing := time.Now(), maxTries, v.whoseFault(a.Pair)
		if a.Prod.Status == http.StatusTooManyRequests {
			limit = maxThrottled
		}
		expired := a.Prod.Status == http.StatusUnauthorized && v.tokens.refused(a.token) && !isFinding(a.Test)
		tries++
		last := failing == nil && !expired || !read || a.stored || tries >= limit || attempts >= maxAttempts
		if last {
			if err := v.record(q, a.Pair, attempts); err != nil {
				return nil, err
			}
			v.pauseAfter(q, read, a.Pair, tries)
			return a.Pair, nil
		}
		if v.tally.add(&v.tally.Retries); failing == nil {
			continue
		}
		if err := pace.Sleep(v.running, firstRetry<<(tries-1)); err != nil {
			return nil, err
		}
		// The last try is kept for when the service is known to be up, so that only
		// a failure that is the client's own is recorded.
		if tries == limit-1 {
			if err := failing.awaitUp(q, read, failedAt); err != nil {
				return nil, err
			}
		}
		if v.prod.outages.Load()+v.test.outages.Load() != outages {
			tries = 0
		}
	}
}

// whoseFault returns the watch of the service that kept a pair from being compared,
// if another try may do better.
func (r *replay) whoseFault(p *capture.Pair) *watch {
	switch {
	case prodFault(p, true) != "":
		return r.prod
	case testFault(p, false) != "":
		return r.test
	}
	return nil
}

func isFinding(test capture.Leg) bool {
	return test.Failure == capture.Timeout || test.Failure == capture.Broken
}

// pauseAfter keeps a recorded failure from becoming that of every later client.
// The pair is safe whatever happens, so an error only stops the run.
func (v *visit) pauseAfter(q *request, read bool, p *capture.Pair, tries int) {
	failedAt, failing := time.Now(), v.whoseFault(p)
	if failing == nil && v.test.hangs(q.step) {
		failing = v.test
	}
	if failing != nil && (tries == 1 || failing == v.test) && pace.Sleep(v.running, firstRetry) == nil {
		v.stopOn(failing.awaitUp(q, read, failedAt))
	}
}

// try sends a request once, when it is its turn.
func (r *replay) try(q *request, read bool, pass pace.Pass) (a attempt, err error) {
	queuing := r.running
	if pass == pace.GoOn {
		queuing = r.finishing
	}
	if err := r.gate.Wait(r.running, queuing, pass); err != nil {
		return a, err
	}
	if r.tokens != nil && !q.authenticated {
		if a.token, err = r.tokens.get(queuing); err != nil {
			return a, err
		}
	}
	ctx, cancel := context.WithTimeout(r.finishing, r.ProdTimeout)
	defer cancel()
	sentAt := time.Now()
	a.Pair, a.stored, err = r.fork.send(q.build(ctx, r.Run, a.token))
	// The first record with an id wins, so a pair that the stop cut must have none.
	if err = cmp.Or(r.finishing.Err(), err); err != nil {
		return a, err
	}

	if status := a.Prod.Status; status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable {
		wait := pace.RetryAfter(a.Prod.Header)
		if status == http.StatusTooManyRequests {
			wait = cmp.Or(wait, time.Second)
		}
		if r.gate.Hold(wait); wait > 0 {
			r.throttled.Raise("production asks for a pause: all clients wait; a lower --rate would avoid it", "status", status, "pause", wait)
		}
	} else if status != 0 && status != http.StatusUnauthorized {
		r.tokens.accepted(a.token)
	}
	r.prod.observe(q, read, a.Pair, sentAt)
	if !q.note.ProdOnly && r.Via == "" {
		r.test.observe(q, read, a.Pair, sentAt)
	}
	return a, nil
}

func (v *visit) record(q *request, p *capture.Pair, attempts int) error {
	if q.note.ProdOnly {
		return nil
	}
	p.Attempts = attempts
	// The Recorder gets a pair of its own, since the chain still reads this one.
	submitted := *p
	if err := v.fork.submit(v.finishing, &submitted); err != nil {
		return err
	}
	v.pairs++
	pairs := v.tally.add(&v.tally.Pairs)
	switch {
	case v.whoseFault(p) != nil || p.Prod.Failure != "":
		v.tally.add(&v.tally.Failed)
	case p.Prod.Status >= http.StatusBadRequest:
		if v.tally.add(&v.tally.Refused) == refusedInARow && pairs <= refusedInARow+v.Concurrency {
			v.Logger.Warn("production has refused nearly every request so far, which proves nothing: check the path and the credentials with --dry-run", "status", p.Prod.Status)
		}
	}
	return nil
}
