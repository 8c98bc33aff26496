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
	// Tally is that of the Recorder that writes to the Scorer, and tells of the pairs that
	// never came. It is called only during an experiment.
	Tally func() capture.Tally
	// AdminToken and TestTimeout are the proxy's.
	AdminToken  string
	TestTimeout time.Duration
	// Logger hears when an experiment begins and ends. Nil means slog.Default.
	Logger *slog.Logger
}

// A Scorer is a proxy's part in dark experiments. It is the Sink of the proxy's Recorder,
// and the Scorer of its ServeOptions. While an orchestrator asks, it scores the redacted
// pairs that its own Sink has taken, on one goroutine.
type Scorer struct {
	sink     capture.Sink
	tally    func() capture.Tally
	linger   time.Duration
	holder   *canaryapi.LeaseManager
	panicked *logs.Throttle

	session atomic.Pointer[session] // nil unless an experiment runs
}

// NewScorer returns a Scorer with no experiment.
func NewScorer(o ScorerOptions) *Scorer {
	logger := cmp.Or(o.Logger, slog.Default())
	// A test path that hangs leaves its pairs only when they time out.
	s := &Scorer{sink: o.Sink, tally: o.Tally, linger: cmp.Or(o.TestTimeout, 10*time.Second) + time.Second, panicked: logs.NewThrottle(logger)}
	s.holder = canaryapi.NewLeaseManager(canaryapi.Dark, o.AdminToken, s.prepare, logger)
	return s
}

func (s *Scorer) prepare(_ string, o canaryapi.StartRequest, clock canaryapi.Clock) (canaryapi.Experiment, error) {
	var c comparing
	if err := rest.Decode(bytes.NewReader(o.Settings), &c); err != nil {
		return nil, err
	}
	score, err := accumulator.New(parity.Options{Threshold: c.Threshold, Score: c.Score, Headers: c.Headers, Rules: c.Rules})
	return &session{scorer: s, clock: clock, until: o.Window, score: score}, err
}

func (s *Scorer) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.holder.ServeHTTP(w, r) }

// Write implements capture.Sink. It never waits for the scoring.
func (s *Scorer) Write(ctx context.Context, lines []byte) error {
	err := s.sink.Write(ctx, lines)
	if current := s.session.Load(); current != nil && err == nil {
		current.offer(lines)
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
	s.holder.Close()
	return s.sink.Close(ctx)
}
