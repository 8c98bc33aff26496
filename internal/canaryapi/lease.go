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

// An Experiment is a proxy's part in one experiment. A LeaseManager never calls its methods
// concurrently.
type Experiment interface {
	Begin()
	Report(RenewRequest) (Report, error)
	End()
}

// A PrepareFunc validates a StartRequest and returns its Experiment. The Experiment must hold no
// resources until Begin, because it may be discarded without a call to End.
type PrepareFunc func(id string, req StartRequest, clock Clock) (Experiment, error)

// A LeaseManager is the http.Handler for one kind of Experiment. It runs one at a time, and ends
// it when its lease is not renewed.
type LeaseManager struct {
	token, process string
	prepare        PrepareFunc
	logger         *slog.Logger

	mu     sync.Mutex
	active *activeExperiment // nil if no experiment is running
	ended  []string          // recently ended ids, so that a delayed StartRequest starts nothing
	closed bool
}

type activeExperiment struct {
	Experiment
	id     string
	lease  time.Duration
	expiry *time.Timer
}

const maxEnded, maxID = 64, 64

var validID = regexp.MustCompile(`^[\w.-]+$`)

// NewLeaseManager returns a LeaseManager whose callers must send the token.
func NewLeaseManager(kind, token string, prepare PrepareFunc, logger *slog.Logger) *LeaseManager {
	return &LeaseManager{token: token, process: rand.Text(), prepare: prepare, logger: logger.With("mode", kind)}
}

func (m *LeaseManager) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	rest.Handler(func(r *http.Request) (int, any, error) {
		report, err := m.handle(r)
		report.Process = m.process
		return http.StatusOK, report, err
	}).ServeHTTP(w, r)
}

func (m *LeaseManager) handle(r *http.Request) (Report, error) {
	if err := rest.Authorize(r, m.token); err != nil {
		return Report{}, err
	}
	switch id := path.Base(r.URL.Path); {
	case len(id) > maxID || !validID.MatchString(id):
		return Report{}, rest.Errorf(http.StatusNotFound, "the path must end in an experiment's id")
	case r.Method == http.MethodPut:
		var req StartRequest
		if err := rest.Decode(r.Body, &req); err != nil {
			return Report{}, err
		}
		return Report{}, m.start(id, req)
	case r.Method == http.MethodPost:
		var renewal RenewRequest
		if err := rest.Decode(r.Body, &renewal); err != nil {
			return Report{}, err
		}
		return m.renew(id, renewal)
	case r.Method == http.MethodDelete:
		m.end(id, slog.LevelInfo, "the experiment has ended")
		return Report{}, nil
	}
	return Report{}, rest.Errorf(http.StatusMethodNotAllowed, "use PUT, POST or DELETE")
}

func (m *LeaseManager) start(id string, req StartRequest) error {
	switch {
	case req.V != Version:
		return rest.Errorf(http.StatusBadRequest, "the orchestrator speaks version %d and the proxy version %d: run the same darkfork on both", req.V, Version)
	case req.Lease <= 0 || req.Lease > MaxLease || req.Elapsed < 0 || req.Window <= 0 || req.Window > MaxWindow:
		return rest.Errorf(http.StatusBadRequest, "an order needs a lease of up to %v and a window of up to %v", MaxLease, MaxWindow)
	}
	experiment, err := m.prepare(id, req, Clock{time.Now().Add(-req.Elapsed)})
	if err != nil {
		return rest.Errorf(http.StatusUnprocessableEntity, "%v", err)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	switch {
	case m.closed:
		return rest.Errorf(http.StatusServiceUnavailable, "it is stopping")
	case slices.Contains(m.ended, id):
		return errGone
	case m.active != nil && m.active.id != id:
		return rest.Errorf(http.StatusConflict, "it is busy with the experiment %s", m.active.id)
	case m.active != nil || req.Check:
		return nil
	}
	experiment.Begin()
	m.active = &activeExperiment{Experiment: experiment, id: id, lease: req.Lease, expiry: time.AfterFunc(req.Lease, func() {
		m.end(id, slog.LevelWarn, "the experiment has ended, since no orchestrator renewed its lease")
	})}
	go m.logger.Info("an experiment has begun", "experiment", id, "window", req.Window) // a blocked logger must not delay the lease's expiry
	return nil
}

var errGone = rest.Errorf(http.StatusGone, "it no longer has the experiment: the lease has lapsed, or the proxy has restarted or changed its config")

func (m *LeaseManager) renew(id string, r RenewRequest) (Report, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.active == nil || m.active.id != id || !m.active.expiry.Stop() {
		return Report{}, errGone
	}
	m.active.expiry.Reset(m.active.lease)
	report, err := m.active.Report(r)
	if err != nil {
		return Report{}, rest.Errorf(http.StatusUnprocessableEntity, "%v", err)
	}
	return report, nil
}

// Abort ends the running experiment, if there is one, and logs the message. Its orchestrator
// learns of that at the next renewal.
func (m *LeaseManager) Abort(message string) {
	m.mu.Lock()
	active := m.active
	m.mu.Unlock()
	if active != nil {
		m.end(active.id, slog.LevelWarn, message)
	}
}

func (m *LeaseManager) end(id string, level slog.Level, message string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !slices.Contains(m.ended, id) {
		m.ended = append(m.ended[max(len(m.ended)-maxEnded+1, 0):], id)
	}
	if m.active != nil && m.active.id == id {
		m.release()
		go m.logger.Log(context.Background(), level, message, "experiment", id)
	}
}

// release ends the active experiment. The caller holds mu.
func (m *LeaseManager) release() {
	m.active.expiry.Stop()
	m.active.End()
	m.active = nil
}

// Close ends the running experiment, if any, and refuses new ones.
func (m *LeaseManager) Close() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.closed = true
	if m.active != nil {
		m.release()
	}
}
