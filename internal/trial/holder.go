package trial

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

// Work is a proxy's part in one experiment. A Holder makes one call to it at a time.
type Work interface {
	Begin()
	Report(Renewal) (Report, error)
	End()
}

// Prepare returns Work that holds nothing until it begins, or why it cannot be done.
type Prepare func(id string, o Order, clock Clock) (Work, error)

// A Holder is the http.Handler for one kind of Work. It does one piece at a time, and
// ends it when its lease is not renewed.
type Holder struct {
	token, process string
	prepare        Prepare
	logger         *slog.Logger

	mu     sync.Mutex
	held   *held    // nil if there is no work
	ended  []string // the latest ids, so that an order that comes late begins nothing
	closed bool
}

type held struct {
	Work
	id    string
	lease time.Duration
	lapse *time.Timer
}

const maxEnded, maxID = 64, 64

var validID = regexp.MustCompile(`^[\w.-]+$`)

// NewHolder returns a Holder that takes calls with the token.
func NewHolder(kind, token string, prepare Prepare, logger *slog.Logger) *Holder {
	return &Holder{token: token, process: rand.Text(), prepare: prepare, logger: logger.With("mode", kind)}
}

func (h *Holder) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	rest.Handler(func(r *http.Request) (int, any, error) {
		report, err := h.handle(r)
		report.Process = h.process
		return http.StatusOK, report, err
	}).ServeHTTP(w, r)
}

func (h *Holder) handle(r *http.Request) (Report, error) {
	if err := rest.Authorize(r, h.token); err != nil {
		return Report{}, err
	}
	switch id := path.Base(r.URL.Path); {
	case len(id) > maxID || !validID.MatchString(id):
		return Report{}, rest.Refuse(http.StatusNotFound, "the path must end in an experiment's id")
	case r.Method == http.MethodPut:
		var o Order
		if err := rest.Decode(r.Body, &o); err != nil {
			return Report{}, err
		}
		return Report{}, h.order(id, o)
	case r.Method == http.MethodPost:
		var renewal Renewal
		if err := rest.Decode(r.Body, &renewal); err != nil {
			return Report{}, err
		}
		return h.renew(id, renewal)
	case r.Method == http.MethodDelete:
		h.end(id, slog.LevelInfo, "the experiment has ended")
		return Report{}, nil
	}
	return Report{}, rest.Refuse(http.StatusMethodNotAllowed, "use PUT, POST or DELETE")
}

func (h *Holder) order(id string, o Order) error {
	switch {
	case o.V != Version:
		return rest.Refuse(http.StatusBadRequest, "the orchestrator speaks version %d and the proxy version %d: run the same darkfork on both", o.V, Version)
	case o.Lease <= 0 || o.Lease > MaxLease || o.Elapsed < 0 || o.Window <= 0 || o.Window > MaxWindow:
		return rest.Refuse(http.StatusBadRequest, "an order needs a lease of up to %v and a window of up to %v", MaxLease, MaxWindow)
	}
	work, err := h.prepare(id, o, Clock{time.Now().Add(-o.Elapsed)})
	if err != nil {
		return rest.Refuse(http.StatusUnprocessableEntity, "%v", err)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case h.closed:
		return rest.Refuse(http.StatusServiceUnavailable, "it is stopping")
	case slices.Contains(h.ended, id):
		return errGone
	case h.held != nil && h.held.id != id:
		return rest.Refuse(http.StatusConflict, "it is busy with the experiment %s", h.held.id)
	case h.held != nil || o.Check:
		return nil
	}
	work.Begin()
	h.held = &held{Work: work, id: id, lease: o.Lease, lapse: time.AfterFunc(o.Lease, func() {
		h.end(id, slog.LevelWarn, "the experiment has ended, since no orchestrator renewed its lease")
	})}
	go h.logger.Info("an experiment has begun", "experiment", id, "window", o.Window) // a stuck log must not hold up a lapse
	return nil
}

var errGone = rest.Refuse(http.StatusGone, "it no longer has the experiment: the lease has lapsed, or the proxy has restarted")

func (h *Holder) renew(id string, r Renewal) (Report, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.held == nil || h.held.id != id || !h.held.lapse.Stop() {
		return Report{}, errGone
	}
	h.held.lapse.Reset(h.held.lease)
	report, err := h.held.Report(r)
	if err != nil {
		return Report{}, rest.Refuse(http.StatusUnprocessableEntity, "%v", err)
	}
	return report, nil
}

func (h *Holder) end(id string, level slog.Level, message string) {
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

func (h *Holder) release() {
	h.held.lapse.Stop()
	h.held.End()
	h.held = nil
}

// Close ends any work, and refuses more.
func (h *Holder) Close() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.closed = true; h.held != nil {
		h.release()
	}
}
