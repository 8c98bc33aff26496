package canary

import (
	"bytes"
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/bodybuf"
	"github.com/darkfork/darkfork/internal/canaryapi"
	"github.com/darkfork/darkfork/internal/logs"
	"github.com/darkfork/darkfork/internal/rest"
	"github.com/darkfork/darkfork/parity"
	"github.com/darkfork/darkfork/parity/internal/accumulator"
)

// ScorerOptions configure a Scorer. Sink and Tally are required.
type ScorerOptions struct {
	// Sink gets every record, with or without an experiment.
	Sink capture.Sink
	// Tally returns the tally of the Recorder that writes to the Scorer, so that pairs that
	// never arrive are counted. It is called only during an experiment.
	Tally func() capture.Tally
	// Watch calls that Recorder's Watch, at the start of an experiment. Without it, each experiment
	// waits for as long as a test leg can last, and says nothing of routes that were not forked.
	Watch func(since, until time.Time) *capture.Window
	// AdminToken and TestTimeout are the proxy's.
	AdminToken  string
	TestTimeout time.Duration
	// Logger logs the start and end of each experiment. Nil means slog.Default.
	Logger *slog.Logger
}

// A Scorer runs dark experiments inside a proxy. Give it to the proxy's Recorder as the Sink,
// and to its ServeOptions as the Scorer. It passes every record on to its own Sink, and during
// an experiment it also scores the pairs that were stored, on one goroutine and within the
// Recorder's MaxHeld.
type Scorer struct {
	sink     capture.Sink
	tally    func() capture.Tally
	watch    func(since, until time.Time) *capture.Window // may be nil
	linger   atomic.Int64                                 // a time.Duration
	leases   *canaryapi.LeaseManager
	panicked *logs.Throttle
	// ownBudget is for writes that come from no Recorder, and so have no budget to share.
	ownBudget *bodybuf.Budget

	current atomic.Pointer[darkExperiment] // nil unless an experiment runs
}

// NewScorer returns a Scorer with no experiment.
func NewScorer(o ScorerOptions) *Scorer {
	logger := cmp.Or(o.Logger, slog.Default())
	s := &Scorer{sink: o.Sink, tally: o.Tally, watch: o.Watch, panicked: logs.NewThrottle(logger), ownBudget: bodybuf.NewBudget(bodybuf.DefaultMax(0))}
	s.SetTestTimeout(o.TestTimeout)
	s.leases = canaryapi.NewLeaseManager(canaryapi.Dark, o.AdminToken, s.prepare, logger)
	return s
}

// SetTestTimeout follows a change of the proxy's TestTimeout. If the test path hangs, its pairs
// are recorded only when they time out, so a window may linger for as long as a leg can last.
func (s *Scorer) SetTestTimeout(timeout time.Duration) {
	timeout = min(cmp.Or(timeout, 10*time.Second), canaryapi.MaxWindow)
	s.linger.Store(int64(capture.MaxTimeouts*timeout + time.Second))
}

func (s *Scorer) prepare(_ string, req canaryapi.StartRequest, clock canaryapi.Clock) (canaryapi.Experiment, error) {
	var c darkSettings
	if err := rest.Decode(bytes.NewReader(req.Settings), &c); err != nil {
		return nil, err
	}
	score, err := accumulator.New(parity.Options{Threshold: c.Threshold, Score: c.Score, Headers: c.Headers, Rules: c.Rules})
	return &darkExperiment{scorer: s, clock: clock, until: req.Window, linger: time.Duration(s.linger.Load()), score: score}, err
}

// ServeHTTP serves the orchestrator's calls for dark experiments.
func (s *Scorer) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.leases.ServeHTTP(w, r) }

// Write implements capture.Sink. It never waits for the scoring.
func (s *Scorer) Write(ctx context.Context, lines []byte) error {
	err := s.sink.Write(ctx, lines)
	if e := s.current.Load(); e != nil && err == nil {
		e.enqueue(lines, cmp.Or(bodybuf.FromContext(ctx), s.ownBudget))
	}
	return err
}

// WriteTally implements capture.Sink.
func (s *Scorer) WriteTally(ctx context.Context, line []byte) error {
	return s.sink.WriteTally(ctx, line)
}

// Flush implements capture.Sink.
func (s *Scorer) Flush(ctx context.Context) error { return s.sink.Flush(ctx) }

// Close implements capture.Sink, and ends any experiment.
func (s *Scorer) Close(ctx context.Context) error {
	s.leases.Close()
	return s.sink.Close(ctx)
}
