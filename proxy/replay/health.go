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
	"github.com/darkfork/darkfork/internal/pause"
	"github.com/darkfork/darkfork/proxy/replay/internal/pace"
)

const (
	// neverUpTimeout is how long to wait for a service that has never answered. It is
	// short because a wrong URL is then more likely than a restart.
	neverUpTimeout = 30 * time.Second
	// failureThreshold is how many failures in a row suggest that a service is down, for
	// failures that are not retried: writes, and findings on the test path.
	failureThreshold = 10
)

// A healthMonitor decides whether a service is down, or only fails for certain clients.
// Counting failures cannot tell, since such clients may be next to each other in the
// list. So it probes: it repeats a read that the service has answered before.
type healthMonitor struct {
	r     *replay
	name  string
	fault func(p *capture.Pair, strict bool) string

	probeLock chan struct{} // held by the one worker that is probing

	mu    sync.Mutex
	steps []stepHealth
	wasUp bool // the service has answered at least once
}

// A stepHealth is a service's recent results for one step.
type stepHealth struct {
	probeRequest *request  // the last read that it answered
	upAt         time.Time // the send time of the newest request that it answered
	failures     int       // in a row
	downAt       time.Time // the send time of the first of those failures
	lastFault    string    // describes the last of them
}

func (r *replay) newHealthMonitor(name string, fault func(*capture.Pair, bool) string) *healthMonitor {
	return &healthMonitor{r: r, name: name, fault: fault, probeLock: make(chan struct{}, 1), steps: make([]stepHealth, max(1, len(r.Steps)))}
}

// observe updates the step's health with the result of one attempt.
func (m *healthMonitor) observe(q *request, read bool, p *capture.Pair, sentAt time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	h := &m.steps[q.step]
	if fault := m.fault(p, true); fault != "" {
		h.failures++
		h.lastFault = fault
		if h.failures == 1 {
			h.downAt = sentAt
		}
		return
	}
	m.wasUp = true
	h.failures = 0
	if sentAt.After(h.upAt) {
		h.upAt = sentAt
	}
	// Prefer a probe that succeeded: a 4xx may come from a gateway whose service is
	// down.
	if read && (h.probeRequest == nil || statusOf(p.Prod) < http.StatusBadRequest) {
		h.probeRequest = q
	}
}

// status returns the step's health, and how long to wait for the service before giving
// up.
func (m *healthMonitor) status(step int) (h stepHealth, timeout time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	timeout = m.r.GiveUpAfter
	if !m.wasUp {
		timeout = min(timeout, neverUpTimeout)
	}
	return m.steps[step], timeout
}

// keepsFailing reports whether a step that the service has answered before has now
// failed failureThreshold times in a row. If the step was never answered, its failures
// are findings and not an outage.
func (m *healthMonitor) keepsFailing(step int) bool {
	h, _ := m.status(step)
	return h.failures >= failureThreshold && h.probeRequest != nil
}

// probes returns the reads that can show that the service is up, best first. strict is
// true if one of them is expected to succeed, so that any fault means it is down.
func (m *healthMonitor) probes(failed *request, read bool) (probes []*request, strict bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, h := range slices.Concat(m.steps[failed.step:failed.step+1], m.steps) {
		if h.probeRequest != nil && probes == nil {
			probes = []*request{h.probeRequest}
		}
	}
	if probes == nil && m == m.r.prodHealth {
		probes = slices.Clone(m.r.input.fallbackProbes)
	}
	strict = len(probes) > 0
	if read {
		probes = append(probes, failed)
	}
	return probes, strict
}

// awaitUp blocks until the service has answered a request that was sent after failedAt.
// If the first probe fails, all workers are blocked while this one keeps probing.
func (m *healthMonitor) awaitUp(failed *request, read bool, failedAt time.Time) error {
	select {
	case m.probeLock <- struct{}{}:
		defer func() { <-m.probeLock }()
	case <-m.r.runCtx.Done():
		return m.r.runCtx.Err()
	}
	h, timeout := m.status(failed.step)
	if h.upAt.After(failedAt) {
		return nil
	}
	probes, strict := m.probes(failed, read)
	if len(probes) == 0 {
		return m.slowDown(h, timeout)
	}
	fault, err := m.probe(probes[0], strict)
	switch {
	case err != nil, fault == "" && read:
		return err
	case fault == "": // a read works, but that does not show that this write does
		return m.slowDown(h, timeout)
	}

	defer m.r.gate.Block()()
	m.r.outages.Add(1)
	m.r.Logger.Warn(m.name+" is failing: all clients wait until it is back", "why", fault, "give_up_after", timeout)
	start := time.Now()
	backOff := newBackOff()
	for i := 1; fault != ""; i++ {
		left := timeout - time.Since(start)
		if left <= 0 {
			return m.giveUp(fault, timeout)
		}
		if err := pause.For(m.r.runCtx, min(backOff.NextBackOff(), left)); err != nil {
			return err
		}
		if fault, err = m.probe(probes[i%len(probes)], strict); err != nil {
			return err
		}
	}
	m.r.Logger.Info(m.name+" is back", "after", time.Since(start).Round(time.Second))
	return nil
}

// probe sends a read that is not recorded.
func (m *healthMonitor) probe(q *request, strict bool) (fault string, err error) {
	probe := *q
	probe.info.ProdOnly = probe.info.ProdOnly || m == m.r.prodHealth
	a, err := m.r.try(&probe, true, pace.Probe, nil)
	if err != nil {
		if errors.As(err, new(unsentError)) {
			err = nil
		}
		return "", err
	}
	return m.fault(a.Pair, strict), nil
}

// slowDown handles a write that keeps failing. No read can probe for it, so the next
// client's write has to, after a pause of a quarter of the time that it has been
// failing.
func (m *healthMonitor) slowDown(h stepHealth, timeout time.Duration) error {
	down := time.Since(h.downAt)
	switch {
	case h.failures < failureThreshold:
		return nil
	case down >= timeout:
		return m.giveUp(h.lastFault, timeout)
	}
	defer m.r.gate.Block()()
	m.r.slowdownLog.Warn(m.name+" is failing: clients are sent slowly until it is back", "why", h.lastFault, "give_up_after", timeout)
	return pause.For(m.r.runCtx, min(down/4, maxBackOff))
}

// giveUp stops the run. It does so itself, so that no request goes out between the
// caller's unblocking of the gate and the stop.
func (m *healthMonitor) giveUp(fault string, timeout time.Duration) error {
	err := fmt.Errorf("%s has been failing for %s (%s): see that it is up, and that its URL is right", m.name, timeout, fault)
	m.r.stop(err)
	return err
}

const maxBackOff = 15 * time.Second

func newBackOff() backoff.BackOff {
	return &backoff.ExponentialBackOff{InitialInterval: time.Second / 4, RandomizationFactor: 0.2, Multiplier: 1.5, MaxInterval: maxBackOff}
}
