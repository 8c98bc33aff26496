package replay

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v7"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/proxy/replay/internal/pace"
)

const (
	// neverUp is how long a service is waited for if it has not answered once. Its
	// URL is more likely wrong than the service is restarting.
	neverUp = 30 * time.Second
	// suspicious is how many failures in a row cast doubt on a service, where one
	// failure does not.
	suspicious = 10
)

// A watch tells a service that is down from clients for whom it always fails. No
// count of failures can, since such clients may stand together in the list. So it
// asks again what the service has answered before: a witness.
type watch struct {
	r     *replay
	name  string
	fault func(p *capture.Pair, strict bool) string

	turn chan struct{} // held by the worker that probes

	mu    sync.Mutex
	steps []history
	wasUp bool
}

// A history is how a service has done on one step.
type history struct {
	witness  *request  // the last read that it answered
	upAt     time.Time // when the last request that it answered was sent
	failures int       // in a row
	why      string    // of the last failure
	downAt   time.Time // when the first of those was sent
}

func (r *replay) newWatch(name string, fault func(*capture.Pair, bool) string) *watch {
	return &watch{r: r, name: name, fault: fault, turn: make(chan struct{}, 1), steps: make([]history, max(1, len(r.Steps)))}
}

func (w *watch) observe(q *request, read bool, p *capture.Pair, sentAt time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	h := &w.steps[q.step]
	if why := w.fault(p, true); why != "" {
		if h.failures, h.why = h.failures+1, why; h.failures == 1 {
			h.downAt = sentAt
		}
		return
	}
	if w.wasUp, h.failures = true, 0; sentAt.After(h.upAt) {
		h.upAt = sentAt
	}
	// A 4xx may come from a gateway whose service is down.
	if read && (h.witness == nil || p.Prod.Status < http.StatusBadRequest) {
		h.witness = q
	}
}

func (w *watch) history(step int) (h history, bound time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if bound = w.r.GiveUpAfter; !w.wasUp {
		bound = min(bound, neverUp)
	}
	return w.steps[step], bound
}

// hangs reports whether a step that the service used to answer has had nothing
// but findings for a while. With no witness, they are just findings.
func (w *watch) hangs(step int) bool {
	h, _ := w.history(step)
	return h.failures >= suspicious && h.witness != nil
}

// probes returns the reads that can show the service to be up, best first. They are
// strict if one of them is expected to succeed.
func (w *watch) probes(failed *request, read bool) (probes []*request, strict bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, h := range slices.Concat(w.steps[failed.step:failed.step+1], w.steps) {
		if h.witness != nil && probes == nil {
			probes = []*request{h.witness}
		}
	}
	if probes == nil && w == w.r.prod {
		probes = slices.Clone(w.r.input.scouts)
	}
	if strict = len(probes) > 0; read {
		probes = append(probes, failed)
	}
	return probes, strict
}

// awaitUp returns once the service has answered a request that was sent after
// failedAt. If it does not at once, all workers pause while this one probes.
func (w *watch) awaitUp(failed *request, read bool, failedAt time.Time) error {
	select {
	case w.turn <- struct{}{}:
		defer func() { <-w.turn }()
	case <-w.r.running.Done():
		return w.r.running.Err()
	}
	h, bound := w.history(failed.step)
	if h.upAt.After(failedAt) {
		return nil
	}
	probes, strict := w.probes(failed, read)
	if len(probes) == 0 {
		return w.slowDown(h, bound)
	}
	why, err := w.probe(probes[0], strict)
	switch {
	case err != nil, why == "" && read:
		return err
	case why == "": // the service is up, which says nothing of this step
		return w.slowDown(h, bound)
	}

	defer w.r.gate.Shut()()
	w.r.outages.Add(1)
	w.r.Logger.Warn(w.name+" is failing: all clients wait until it is back", "why", why, "give_up_after", bound)
	start, pauses := time.Now(), newPauses()
	for i := 1; why != ""; i++ {
		left := bound - time.Since(start)
		if left <= 0 {
			return w.giveUp(why, bound)
		}
		if err := pace.Sleep(w.r.running, min(pauses.NextBackOff(), left)); err != nil {
			return err
		}
		if why, err = w.probe(probes[i%len(probes)], strict); err != nil {
			return err
		}
	}
	w.r.Logger.Info(w.name+" is back", "after", time.Since(start).Round(time.Second))
	return nil
}

// probe sends a read that is not recorded.
func (w *watch) probe(q *request, strict bool) (why string, err error) {
	probe := *q
	probe.note.ProdOnly = probe.note.ProdOnly || w == w.r.prod
	a, err := w.r.try(&probe, true, pace.Probe)
	if err != nil {
		if errors.As(err, new(unsent)) {
			err = nil
		}
		return "", err
	}
	return w.fault(a.Pair, strict), nil
}

// slowDown is for a write, which no read can stand for, so the next one has to do.
// Each pause is a quarter of how long the service has failed.
func (w *watch) slowDown(h history, bound time.Duration) error {
	down := time.Since(h.downAt)
	switch {
	case h.failures < suspicious:
		return nil
	case down >= bound:
		return w.giveUp(h.why, bound)
	}
	defer w.r.gate.Shut()()
	w.r.throttled.Warn(w.name+" is failing: clients are sent slowly until it is back", "why", h.why, "give_up_after", bound)
	return pace.Sleep(w.r.running, min(down/4, longestPause))
}

// giveUp stops the run while the gate is still shut.
func (w *watch) giveUp(why string, bound time.Duration) error {
	err := fmt.Errorf("%s has been failing for %s (%s): see that it is up, and that its URL is right", w.name, bound, why)
	w.r.stop(err)
	return err
}

const longestPause = 15 * time.Second

func newPauses() backoff.BackOff {
	return &backoff.ExponentialBackOff{InitialInterval: time.Second / 4, RandomizationFactor: 0.2, Multiplier: 1.5, MaxInterval: longestPause}
}
