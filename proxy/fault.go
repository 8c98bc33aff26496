package proxy

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/darkfork/darkfork/capture"
)

// failed answers for a production that gave no answer.
func (a *prodAnswer) failed(w http.ResponseWriter, _ *http.Request, err error) {
	x := a.x
	a.err = err
	switch {
	case x.patient:
	case x.in.Context().Err() != nil:
		// Returning would tell a client that has only half closed "200 OK".
		if x.in.Context().Value(http.ServerContextKey) != nil {
			panic(http.ErrAbortHandler)
		}
		a.tell(w, http.StatusBadGateway)
	case x.badRequest():
		a.decideOnConnection()
		a.tell(w, http.StatusBadRequest)
	default:
		who := cmp.Or(x.proxy.service, "production")
		if a.leg != x.proxy.prod {
			who = "the " + a.leg.name
		}
		x.proxy.prodFailed.Warn(who+" gave no answer, so clients get 502", "why", a.attempt.explain(err))
		a.decideOnConnection()
		a.tell(w, http.StatusBadGateway)
	}
}

func (a *prodAnswer) tell(w http.ResponseWriter, status int) {
	a.told = status
	if a.x.replayed() {
		a.x.namePair(w.Header())
	}
	w.WriteHeader(status)
}

// badRequest reports whether production's leg failed by the client's fault.
func (x *exchange) badRequest() bool {
	return !x.prodAnswer.attempt.tried.Load() || x.upload != nil && x.upload.hasFailed()
}

// failure says how production's leg failed, if it did, and whose fault that was.
func (a *prodAnswer) failure() capture.Failure {
	switch over := a.x.in.Context().Err(); {
	case a.whole:
		return ""
	case errors.Is(over, context.DeadlineExceeded):
		return capture.Timeout
	case over != nil || a.err == nil || a.x.badRequest():
		return capture.Canceled
	}
	return a.attempt.failure(a.err)
}

// settleProd puts production's leg into the pair.
func (x *exchange) settleProd() {
	leg := &x.pair.Prod
	leg.Duration = time.Since(cmp.Or(x.passedAt, x.pair.Time))
	switch leg.Failure = x.prodAnswer.failure(); leg.Failure {
	case "":
		leg.Body, leg.Failure = x.prodBody.Data, x.prodBody.Failure
	case capture.Canceled:
		x.hungUp.Store(true)
		// A write runs on, so that the test path's data keeps step with production's.
		if x.read {
			x.stopShadows(nil)
		}
	}
}
