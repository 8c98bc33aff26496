package replay

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/graphql"
	"github.com/darkfork/darkfork/proxy/internal/route"
	"github.com/darkfork/darkfork/proxy/replay/internal/pace"
)

// A write reaches production at most once in a run. It is never retried, and is never a probe.
// Before a job's first write, the state notes the job, and the note stays until the job's
// records are stored. A later process that finds the note cannot tell whether the write was
// sent, so it sends nothing more for that client, and gives it this problem.
const unknownFate = "the replay stopped around its write, which may have reached production and was not sent again"

// unansweredWrite is the problem of a client whose write production may or may not have acted on.
const unansweredWrite = "a write got no answer, so it may have reached production, and was not sent again"

func unanswered(prod capture.Leg) bool {
	return prod.Failure != "" && prod.Failure != capture.TooLarge && prod.Failure != capture.Unreachable
}

// isWrite reports whether a request needs Writes. A prod_only POST is taken for a login, unless
// its route says that it writes, or it is a GraphQL mutation from which nothing is extracted.
func isWrite(q *request, decision route.Decision) bool {
	isLogin := q.info.ProdOnly && q.Method == http.MethodPost && !decision.DeclaredWrite && (q.extracts || !decision.Is(graphql.Mutation))
	return !decision.Read && !isLogin
}

// isSentOnce reports whether a resumed run must not repeat a request. It repeats a login only
// for the values that it extracts: one with none may well be something else.
func isSentOnce(q *request, decision route.Decision) bool {
	return isWrite(q, decision) || !decision.Read && !q.extracts
}

// needsWrites is the error for a step that is a write, in a run without Writes.
func needsWrites(step int, decision route.Decision) error {
	return fmt.Errorf("step %d: this %s is a write, and would reach production for every client: give --writes to send it; %s",
		step+1, decision.Request.Method, decision.ReadHint())
}

// writeWarning says how often a write reaches production.
func (r *replay) writeWarning() string {
	if r.Only != "" {
		return "--only keeps no state, so production gets each write every time that this command is given"
	}
	return "production gets each write at most once in this run, and again in a run of another name"
}

// checkWrite returns an unsentError if a write may not be sent. The steps were checked at the
// start, but a client's values can lead a request to another route.
func (r *replay) checkWrite(q *request, decision route.Decision) error {
	switch {
	case !r.Writes:
		return unsentError("its route or its operation makes it a write, which needs --writes")
	case !decision.Fork && !q.info.ProdOnly:
		return errNotForked
	}
	return nil
}

// noteWrite returns once the state says that the job may have written. After an error, the
// write must not be sent.
func (jr *jobRunner) noteWrite() error {
	if jr.wrote || jr.store == nil { // with no state, no run goes on from this one
		return nil
	}
	if err := jr.store.NoteWrite(jr.storeCtx, jr.index); err != nil {
		return err
	}
	jr.wrote = true
	return nil
}

var errSidecarForksNoWrite = errors.New("via: the sidecar sent a write to production alone, so no more are sent: " +
	"start it with --reads-only=false, and with no route that keeps the write from the test path")

// A writeTrial sends one step's writes to a sidecar one at a time, until the sidecar has forked
// one. It does not say beforehand whether it will, and production gets the write either way.
type writeTrial struct {
	turn   chan struct{} // held by the worker whose write is on trial
	passed atomic.Bool
}

func newWriteTrials(steps int) []writeTrial {
	trials := make([]writeTrial, max(1, steps))
	for i := range trials {
		trials[i].turn = make(chan struct{}, 1)
	}
	return trials
}

// tryWrite is try for a write. It stops the run if a sidecar has not forked the write.
func (jr *jobRunner) tryWrite(q *request, kind pace.RequestKind) (attempt, error) {
	if jr.Via == "" || q.info.ProdOnly {
		return jr.try(q, false, kind, jr.noteWrite)
	}
	trial := &jr.writeTrials[q.step]
	trial.turn <- struct{}{}
	if trial.passed.Load() {
		<-trial.turn
	} else {
		defer func() { <-trial.turn }()
		if err := context.Cause(jr.runCtx); err != nil {
			return attempt{}, err
		}
	}
	a, err := jr.try(q, false, kind, jr.noteWrite)
	if a.stored && a.Prod.Status != 0 {
		trial.passed.Store(true)
	}
	if errors.Is(err, errNotForkedBySidecar) {
		jr.stop(errSidecarForksNoWrite)
	}
	return a, err
}
