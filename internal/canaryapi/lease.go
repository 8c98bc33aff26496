package canaryapi

import (
	"context"
	"crypto/rand"
	"log/slog"
	"net/http"
	"path"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/darkfork/darkfork/internal/rest"
)

// Experiment is a proxy's part in one experiment. A LeaseManager makes one call to it at a time.
type Experiment interface {
	Begin()
	Report(RenewRequest) (Report, error)
	End()
}

// PrepareFunc returns Experiment that holds nothing until it begins, or why it cannot be done.
type PrepareFunc func(id string, o StartRequest, clock Clock) (Experiment, error)

// A LeaseManager is the http.Handler for one kind of Experiment. It does one piece at a time, and
// ends it when its lease is not renewed.
type LeaseManager struct {
	token, process string
	prepare        PrepareFunc
	logger         *slog.Logger

	mu     sync.Mutex
	held   *held    // nil if there is no work
	ended  []string // the latest ids, so that an order that comes late begins nothing
	closed bool
}

type held struct {
	Experiment
	id    string
	lease time.Duration
	lapse *time.Timer
}

const maxEnded, maxID = 64, 64

var validID = regexp.MustCompile(`^[\w.-]+$`)

// NewLeaseManager returns a LeaseManager that takes calls with the token.
func NewLeaseManager(kind, token string, prepare PrepareFunc, logger *slog.Logger) *LeaseManager {
	return &LeaseManager{token: token, process: rand.Text(), prepare: prepare, logger: logger.With("mode", kind)}
}

func (h *LeaseManager) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	rest.Handler(func(r *http.Request) (int, any, error) {
		report, err := h.handle(r)
		report.Process = h.process
		return http.StatusOK, report, err
	}).ServeHTTP(w, r)
}

func (h *LeaseManager) handle(r *http.Request) (Report, error) {
	if err := rest.Authorize(r, h.token); err != nil {
		return Report{}, err
	}
	switch id := path.Base(r.URL.Path); {
	case len(id) > maxID || !validID.MatchString(id):
		return Report{}, rest.Errorf(http.StatusNotFound, "the path must end in an experiment's id")
	case r.Method == http.MethodPut:
		var o StartRequest
		if err := rest.Decode(r.Body, &o); err != nil {
			return Report{}, err
		}
		return Report{}, h.order(id, o)
	case r.Method == http.MethodPost:
		var renewal RenewRequest
		if err := rest.Decode(r.Body, &renewal); err != nil {
			return Report{}, err
		}
		return h.renew(id, renewal)
	case r.Method == http.MethodDelete:
		h.end(id, slog.LevelInfo, "the experiment has ended")
		return Report{}, nil
	}
	return Report{}, rest.Errorf(http.StatusMethodNotAllowed, "use PUT, POST or DELETE")
}

func (h *LeaseManager) order(id string, o StartRequest) error {
	switch {
	case o.V != Version:
		return rest.Errorf(http.StatusBadRequest, "the orchestrator speaks version %d and the proxy version %d: run the same darkfork on both", o.V, Version)
	case o.Lease <= 0 || o.Lease > MaxLease || o.Elapsed < 0 || o.Window <= 0 || o.Window > MaxWindow:
		return rest.Errorf(http.StatusBadRequest, "an order needs a lease of up to %v and a window of up to %v", MaxLease, MaxWindow)
	}
	work, err := h.prepare(id, o, Clock{time.Now().Add(-o.Elapsed)})
	if err != nil {
		return rest.Errorf(http.StatusUnprocessableEntity, "%v", err)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case h.closed:
		return rest.Errorf(http.StatusServiceUnavailable, "it is stopping")
	case slices.Contains(h.ended, id):
		return errGone
	case h.held != nil && h.held.id != id:
		return rest.Errorf(http.StatusConflict, "it is busy with the experiment %s", h.held.id)
	case h.held != nil || o.Check:
		return nil
	}
	work.Begin()
	h.held = &held{Experiment: work, id: id, lease: o.Lease, lapse: time.AfterFunc(o.Lease, func() {
		h.end(id, slog.LevelWarn, "the experiment has ended, since no orchestrator renewed its lease")
	})}
	go h.logger.Info("an experiment has begun", "experiment", id, "window", o.Window) // a stuck log must not hold up a lapse
	return nil
}

var errGone = rest.Errorf(http.StatusGone, "it no longer has the experiment: the lease has lapsed, or the proxy has restarted")

func (h *LeaseManager) renew(id string, r RenewRequest) (Report, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.held == nil || h.held.id != id || !h.held.lapse.Stop() {
		return Report{}, errGone
	}
	h.held.lapse.Reset(h.held.lease)
	report, err := h.held.Report(r)
	if err != nil {
		return Report{}, rest.Errorf(http.StatusUnprocessableEntity, "%v", err)
	}
	return report, nil
}

func (h *LeaseManager) end(id string, level slog.Level, message string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if !slices.Contains(h.ended, id) {
		h.ended = append(h.ended[max(len(h.ended)-maxEnded+1, 0):], id)
	}
	if h.held != nil && h.held.id == id {
		h.release()
		go h.logger.Log(context.Background(), level, message, "experiment", id)
	}
}

func (h *LeaseManager) release() {
	h.held.lapse.Stop()
	h.held.End()
	h.held = nil
}

// Close ends any work, and refuses more.
func (h *LeaseManager) Close() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.closed = true; h.held != nil {
		h.release()
	}
}
