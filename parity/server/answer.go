package server

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"time"

	"github.com/darkfork/darkfork/internal/rest"
)

const (
	// maxWait is how long a request waits for the first read of the lake, for its turn and for its result.
	maxWait = 2 * time.Minute

	// An answer is cut off if its reader takes none of it for stallTimeout, or not all of it in sendTimeout.
	stallTimeout = 30 * time.Second
	sendTimeout  = 5 * time.Minute
)

// handle adds a route. The request's context ends after maxWait. An error is sent as JSON, so h
// returns one only before it has written.
func (s *server) handle(pattern string, h func(http.ResponseWriter, *http.Request) error) {
	s.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), maxWait)
		defer cancel()
		if err := h(w, r.WithContext(ctx)); err != nil {
			writeError(w, s.withStatus(err))
		}
	})
}

func notFound(http.ResponseWriter, *http.Request) error {
	return rest.Errorf(http.StatusNotFound, "there is no such route: use /, /api/v1/report, /api/v1/runs, /api/v1/status, /api/v1/try or /metrics")
}

func writeJSON(w http.ResponseWriter, status int, v any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(v) // fails only if the caller has gone
}

func writeError(w http.ResponseWriter, err error) {
	status := cmp.Or(rest.Status(err), http.StatusServiceUnavailable)
	if status == http.StatusServiceUnavailable {
		w.Header().Set("Retry-After", "5")
	}
	writeJSON(w, status, rest.StatusError{Message: err.Error()})
}

// A deadlineWriter applies stallTimeout and sendTimeout, which both count from a write.
type deadlineWriter struct {
	http.ResponseWriter
	control *http.ResponseController
	end     time.Time
}

func newDeadlineWriter(w http.ResponseWriter) *deadlineWriter {
	return &deadlineWriter{ResponseWriter: w, control: http.NewResponseController(w)}
}

func (w *deadlineWriter) WriteHeader(status int) {
	w.extend()
	w.ResponseWriter.WriteHeader(status)
}

func (w *deadlineWriter) Write(p []byte) (int, error) {
	w.extend()
	return w.ResponseWriter.Write(p)
}

func (w *deadlineWriter) extend() {
	if w.end.IsZero() {
		w.end = time.Now().Add(sendTimeout)
	}
	_ = w.control.SetWriteDeadline(time.Now().Add(min(stallTimeout, time.Until(w.end)))) // fails only for a writer with no connection
}

// Unwrap is for http.ResponseController.
func (w *deadlineWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
