package proxy

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/darkfork/darkfork/internal/trial"
)

// A split is a live experiment: it puts a share of the clients in each of two arms, and
// logs how their requests end. It is the one case in which production does not answer.
type split struct {
	proxy     *Proxy
	id        string
	share     float64
	successes []success
	log       eventLog
}

type success struct {
	route    []route // of one
	statuses []int   // none for any 2xx
}

func (s *split) Begin() { s.proxy.split.Store(s) }
func (s *split) End()   { s.proxy.split.Store(nil) }

func (s *split) Report(r trial.Renewal) (trial.Report, error) { return s.log.page(r.From) }

// activeSplit is nil unless clients are being moved.
func (p *Proxy) activeSplit() *split {
	if s := p.split.Load(); s != nil && s.log.isOpen() {
		return s
	}
	return nil
}

// arm is the same in every proxy of an experiment, and new in each experiment, so that
// the same clients do not bear every risk. The key keeps a client from choosing its arm,
// and the orchestrator's counts from naming anyone.
func (s *split) arm(client string) (e trial.Event, inArm bool) {
	mac := hmac.New(sha256.New, []byte(s.proxy.adminToken))
	_, _ = io.WriteString(mac, "arm "+s.id+" "+client) // a hash takes all
	sum := mac.Sum(nil)
	e.Client = binary.BigEndian.Uint64(sum[8:])
	place := float64(binary.BigEndian.Uint32(sum)) / (1 << 32)
	if place >= s.share {
		e.Flags = trial.Canary
	}
	return e, client != "" && place < 2*s.share
}

// serve forks nothing: copies would load the two clusters, and not alike.
func (s *split) serve(x *exchange, w http.ResponseWriter) {
	s.proxy.recorder.Skip()
	x.identify(false)
	if e, inArm := s.arm(x.pair.Client); inArm {
		x.prodAnswer.visit = &visit{split: s, event: e}
		s.move(x)
	}
	x.forward(w)
}

// move sends a request to its client's arm, unless it must stay with production. What
// stays does not depend on the arm.
func (s *split) move(x *exchange) {
	l, a := s.proxy.live, &x.prodAnswer
	if x.isStream() || !x.read && !l.movesAll || x.route != nil && !x.route.fork {
		return
	}
	moved := a.visit.event
	moved.Flags |= trial.Moved
	var logged bool
	if a.visit.began, logged = s.log.add(moved, 0); !logged {
		return
	}
	if a.visit.event, a.leg = moved, l.baseline; moved.Flags&trial.Canary != 0 {
		a.leg = l.canary
		a.target, _ = x.testTarget() // it lacks one only for want of a client
	}
}

// A visit is one request of a client that is in an arm, whoever answers it.
type visit struct {
	split *split
	event trial.Event
	began time.Duration // if it was moved
}

// endVisit logs how the request of a client in an arm went. Only the first call counts.
func (a *prodAnswer) endVisit(whole bool) {
	v := a.visit
	if v == nil {
		return
	}
	a.visit = nil
	e, request := v.event, &a.x.pair.Request
	if e.Flags |= trial.Ended; !whole || a.told >= http.StatusInternalServerError {
		e.Flags |= trial.Failed
	}
	for i, s := range v.split.successes {
		if r, _ := match(s.route, request.Method, request.URL); r == nil {
			continue
		}
		if e.Tried |= 1 << i; whole && (slices.Contains(s.statuses, a.told) || len(s.statuses) == 0 && a.told/100 == 2) {
			e.Succeeded |= 1 << i
		}
	}
	v.split.log.add(e, v.began)
}
