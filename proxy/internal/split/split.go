// Package split runs a live canary: it puts a share of the clients in each of two arms, and logs
// how their requests end. It is the one case in which production does not answer.
package split

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"github.com/darkfork/darkfork/internal/canaryapi"
	"github.com/darkfork/darkfork/internal/rest"
	"github.com/darkfork/darkfork/internal/share"
	"github.com/darkfork/darkfork/proxy/internal/route"
)

// A Splitter prepares one proxy's splits, and knows which is running.
type Splitter struct {
	// Key, a secret that the proxies of a fleet share, assigns clients to arms.
	Key string
	// MaxInFlight bounds the requests that each arm has at once.
	MaxInFlight int64

	running                          atomic.Pointer[Split]
	baselineInFlight, canaryInFlight atomic.Int64
}

// Active returns nil unless clients are being moved.
func (p *Splitter) Active() *Split {
	if s := p.running.Load(); s != nil && s.log.isOpen() {
		return s
	}
	return nil
}

// A Split is one live experiment, and a canaryapi.Experiment.
type Split struct {
	splitter  *Splitter
	id        string
	share     float64
	successes []success
	log       eventLog

	// The requests that the arms still have are canceled grace after the end.
	grace  time.Duration
	ctx    context.Context
	cancel context.CancelFunc
}

// A success is a kind of request whose outcome the experiment counts.
type success struct {
	template *route.Template
	statuses []int // none for any 2xx
}

// Prepare checks an orchestrator's request against the arms, which are nil if the live canary is
// off. grace is how long an arm may still take over a request after the split has ended.
func (p *Splitter) Prepare(arms *Arms, grace time.Duration, id string, req canaryapi.StartRequest, clock canaryapi.Clock) (canaryapi.Experiment, error) {
	if arms == nil {
		return nil, errors.New("live mode is not switched on in its config: set live_canary there")
	}
	var settings canaryapi.Split
	if err := rest.Decode(bytes.NewReader(req.Settings), &settings); err != nil {
		return nil, err
	}
	asked, err := share.Parse(settings.Share)
	switch {
	case err != nil:
		return nil, err
	case asked.Cmp(arms.maxShare) > 0:
		return nil, fmt.Errorf("a share of %s is over its live_canary.max_share, %s", settings.Share, arms.options.MaxShare)
	case len(settings.Successes) > canaryapi.MaxSuccesses:
		return nil, fmt.Errorf("it counts up to %d success events", canaryapi.MaxSuccesses)
	}
	s := &Split{splitter: p, id: id, grace: grace, log: eventLog{clock: clock, until: req.Window, limit: maxEvents}}
	s.share, _ = asked.Float64()
	for _, event := range settings.Successes {
		template, err := route.Compile(route.Route{Match: event.Match})
		if err != nil {
			return nil, err
		}
		s.successes = append(s.successes, success{template, event.Status})
	}
	return s, nil
}

// Begin starts to move clients.
func (s *Split) Begin() {
	s.ctx, s.cancel = context.WithCancel(context.Background())
	s.splitter.running.Store(s)
}

// End sends all clients back to production.
func (s *Split) End() {
	s.splitter.running.Store(nil)
	time.AfterFunc(s.grace, s.cancel)
}

// Report returns the next page of events.
func (s *Split) Report(r canaryapi.RenewRequest) (canaryapi.Report, error) { return s.log.page(r.From) }

// Assign returns a client's arm, as the start of its events. The arm is the same in every proxy
// of an experiment, and new in each experiment, so that the same clients do not bear every risk.
// The key keeps a client from choosing its arm, and the orchestrator's counts from naming anyone.
func (s *Split) Assign(client string) (e canaryapi.Event, inArm bool) {
	mac := hmac.New(sha256.New, []byte(s.splitter.Key))
	_, _ = io.WriteString(mac, "arm "+s.id+" "+client) // writing to a hash cannot fail
	sum := mac.Sum(nil)
	e.Client = binary.BigEndian.Uint64(sum[8:])
	place := float64(binary.BigEndian.Uint32(sum)) / (1 << 32)
	if place >= s.share {
		e.Flags = canaryapi.Canary
	}
	return e, client != "" && place < 2*s.share
}
