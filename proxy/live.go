package proxy

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math/big"
	"sync/atomic"

	"github.com/darkfork/darkfork/internal/canaryapi"
	"github.com/darkfork/darkfork/internal/rest"
	"github.com/darkfork/darkfork/internal/share"
)

// LiveCanary lets an orchestrator that has the AdminToken give a few clients the answers
// of Test, as the canary, and as many those of Control, as the baseline. It is off unless
// Moves is set. It needs Control and Serve with an Admin listener, and rules out ForkWrites.
type LiveCanary struct {
	// Moves says which of those clients' requests leave production: "reads" or "all".
	Moves string `yaml:"moves"`
	// MaxShare is the most that an orchestrator may ask for, in each arm. Empty means 5%.
	MaxShare string `yaml:"max_share"`
}

// live is what a Proxy with LiveCanary has ready for a split.
type live struct {
	baseline, canary arm
	maxInFlight      int64 // in each arm
	movesAll         bool
	maxShare         *big.Rat
	maxShareText     string
}

type arm struct {
	leg      *leg
	inFlight atomic.Int64
}

// newLive returns nil if the live canary is off.
func (p *Proxy) newLive(o Options) (*live, error) {
	c := o.LiveCanary
	switch {
	case c == LiveCanary{}:
		return nil, nil
	case c.Moves != "reads" && c.Moves != "all":
		return nil, errors.New("moves says which requests may leave production: set it to reads or all")
	case o.Control.URL == "":
		return nil, errors.New("the baseline is the control leg: set control to its URL")
	case o.ForkWrites:
		return nil, errors.New("a cluster that answers real clients works on real data, where a forked write would be done twice: set reads_only")
	case p.client.kind == "body" || p.client.kind == "request":
		return nil, errors.New("a client keeps to its arm by an id that comes before the body: set client_from to a header, query, cookie, jwt or route")
	}
	l := &live{movesAll: c.Moves == "all", maxInFlight: int64(o.MaxLegs), maxShareText: cmp.Or(c.MaxShare, "5%")}
	var err error
	if l.maxShare, err = share.Parse(l.maxShareText); err != nil {
		return nil, fmt.Errorf("max_share: %w", err)
	}
	if l.maxShare.Sign() == 0 || l.maxShare.Cmp(big.NewRat(1, 2)) > 0 {
		return nil, errors.New("max_share is of each of two arms: give one above 0%, and up to 50%")
	}
	if l.baseline.leg, err = p.newArm("baseline", o.Control); err != nil {
		return nil, err
	}
	l.canary.leg, err = p.newArm("canary", o.Test)
	return l, err
}

func (p *Proxy) newArm(name string, upstream Upstream) (*leg, error) {
	l, err := newAnsweringLeg(name, upstream)
	if err != nil {
		return nil, err
	}
	for _, header := range []string{"Authorization", "Cookie"} {
		value, set := l.headers[header]
		if usual, setOnProd := p.prod.headers[header]; value != usual || set != setOnProd {
			return nil, fmt.Errorf("the %s would get another %s than production, so a client could see what is not its own: set that header alike on all legs, or on none", name, header)
		}
	}
	return l, nil
}

// prepareSplit is a canaryapi.PrepareFunc.
func (p *Proxy) prepareSplit(id string, o canaryapi.StartRequest, clock canaryapi.Clock) (canaryapi.Experiment, error) {
	if p.live == nil {
		return nil, errors.New("live mode is not switched on in its config: set live_canary there")
	}
	var settings canaryapi.Split
	if err := rest.Decode(bytes.NewReader(o.Settings), &settings); err != nil {
		return nil, err
	}
	asked, err := share.Parse(settings.Share)
	switch {
	case err != nil:
		return nil, err
	case asked.Cmp(p.live.maxShare) > 0:
		return nil, fmt.Errorf("a share of %s is over its live_canary.max_share, %s", settings.Share, p.live.maxShareText)
	case len(settings.Successes) > canaryapi.MaxSuccesses:
		return nil, fmt.Errorf("it counts up to %d success events", canaryapi.MaxSuccesses)
	}
	s := &split{proxy: p, id: id, log: eventLog{clock: clock, until: o.Window, limit: maxEvents}}
	s.share, _ = asked.Float64()
	for _, event := range settings.Successes {
		r, err := compileRoute(Route{Match: event.Match})
		if err != nil {
			return nil, err
		}
		s.successes = append(s.successes, success{[]route{r}, event.Status})
	}
	return s, nil
}
