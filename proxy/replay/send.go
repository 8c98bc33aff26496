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
	wrote   bool // it has sent a write that is recorded
	pairs   int
	problem string // the first
}

func (v *visit) fail(problem string) { v.problem = cmp.Or(v.problem, problem) }

func (v *visit) pass() pace.Pass {
	switch {
	case v.wrote:
		return pace.Finish
	case v.begun:
		return pace.GoOn
	}
	return pace.Start
}

// pausing ends when a request should no longer sit out a pause.
func (r *replay) pausing(pass pace.Pass) context.Context {
	if pass == pace.Finish {
		return r.finishing
	}
	return r.running
}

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
	read, tries, knownUp := v.look(q).Read, 0, false
	for attempts := 1; ; attempts++ {
		pass, outages := v.pass(), v.outages.Load()
		a, err := v.try(q, read, pass)
		v.begun, v.wrote = true, v.wrote || a.Pair != nil && !read && !q.note.ProdOnly
		if err != nil {
			return nil, err
		}
		failedAt, failing, limit := time.Now(), v.whoseFault(a.Pair), maxTries
		if tries++; a.Prod.Status == http.StatusTooManyRequests {
			limit = maxThrottled
		}
		again := failing != nil && (tries < limit || !knownUp)
		if a.Prod.Status == http.StatusUnauthorized && v.tokens.refused(a.token) {
			again = tries < limit && !isFinding(a.Test)
		}
		if !again || !read || a.stored || attempts == maxAttempts {
			if err := v.record(q, a.Pair, attempts); err != nil {
				return nil, err
			}
			if knownUp {
				failing = nil
			}
			v.pauseAfter(q, read, failing)
			return a.Pair, nil
		}

		if failing != nil {
			err = pace.Sleep(v.pausing(pass), firstRetry<<(tries-1))
		}
		// The last try is kept for when the service is known to be up, so that only
		// a failure that is the client's own is recorded.
		if knownUp = failing != nil && tries >= limit-1; knownUp && err == nil {
			err = failing.awaitUp(q, read, failedAt)
		}
		if err != nil {
			return nil, err
		}
		if v.tally.add(&v.tally.Retries); v.outages.Load() != outages {
			tries, knownUp = 0, false
		}
	}
}

// pauseAfter keeps a recorded failure from becoming that of every later client.
// The pair is safe whatever happens, so an error only stops the run.
func (v *visit) pauseAfter(q *request, read bool, failing *watch) {
	failedAt := time.Now()
	if failing == nil && v.test.hangs(q.step) {
		failing = v.test
	}
	if failing != nil && pace.Sleep(v.running, firstRetry) == nil {
		v.stopOn(failing.awaitUp(q, read, failedAt))
	}
}

// awaitTurn returns when the request may go out, with the token that it needs.
func (r *replay) awaitTurn(q *request, pass pace.Pass) (token string, err error) {
	queuing := r.running
	if pass == pace.GoOn || pass == pace.Finish {
		queuing = r.finishing
	}
	for again := false; ; again = true {
		if err := r.gate.Wait(r.pausing(pass), queuing, pass); err != nil || r.tokens == nil || q.authenticated {
			return "", err
		}
		// Those that waited long for a token queue again, or all would go out at once.
		asked := time.Now()
		if token, err = r.tokens.get(queuing); err != nil || again || time.Since(asked) < firstRetry {
			return token, err
		}
	}
}

// try sends a request once, when it is its turn.
func (r *replay) try(q *request, read bool, pass pace.Pass) (a attempt, err error) {
	if a.token, err = r.awaitTurn(q, pass); err != nil {
		return a, err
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
			r.throttled.Warn("production asks for a pause: all clients wait; a lower --rate would avoid it", "status", status, "pause", wait)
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
