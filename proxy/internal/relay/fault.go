package relay

import (
	"context"
	"errors"
	"maps"
	"net/http"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/body/rpc"
	"github.com/darkfork/darkfork/internal/grpcstatus"
)

// Failure says how the leg failed, if it did, and whose fault that was. It must be called from
// the goroutine that runs Serve.
func (r *Relay) Failure() capture.Failure {
	switch gone := r.Request.Context().Err(); {
	case r.answer.whole:
		return ""
	case errors.Is(gone, context.DeadlineExceeded):
		return capture.Timeout
	case gone != nil || r.answer.err == nil || r.answer.late || r.isBadRequest():
		return capture.Canceled
	}
	return r.attempt.Failure(r.answer.err)
}

// isBadRequest reports whether the leg failed by the client's fault.
func (r *Relay) isBadRequest() bool {
	return r.attempt.Invalid() || r.Request.upload != nil && r.Request.upload.hasFailed()
}

// A legError tells whoever wraps the transport how the leg failed.
type legError struct {
	error
	failure capture.Failure
}

func (e legError) Failure() capture.Failure { return e.failure }

// fail notes that err ended the leg.
func (r *Relay) fail(err error) error {
	r.answer.err, r.answer.late = err, r.Request.isPastDeadline()
	return legError{err, r.Failure()}
}

// answerFailure answers for an upstream that gave no answer.
func (r *Relay) answerFailure(w http.ResponseWriter, _ *http.Request, err error) {
	if r.answer.err == nil { // ReverseProxy itself has failed
		r.answer.err = err
	}
	ctx, status := r.Request.Context(), http.StatusBadGateway
	switch {
	case ctx.Err() != nil:
		// Returning would tell a client that has only half closed "200 OK".
		if ctx.Value(http.ServerContextKey) != nil {
			panic(http.ErrAbortHandler)
		}
	case r.isBadRequest():
		status = http.StatusBadRequest
		r.decideOnConnection()
	case r.Request.RPC.Protocol == rpc.GRPC && r.grpcCode() != grpcstatus.Unavailable: // which is what a 502 means
		status, r.grpcError = http.StatusOK, r.grpcStatus()
		maps.Copy(w.Header(), r.grpcError)
		w.Header().Set("Content-Type", "application/grpc")
		r.decideOnConnection()
	default:
		if r.Request.Observed.IsServed() {
			r.Request.server.NoAnswerLog.Warn(r.To.Title+" gave no answer, so clients get 502", "why", r.attempt.Explain(r.answer.err))
		}
		r.decideOnConnection()
	}
	r.sentStatus = status
	w.WriteHeader(status)
}
