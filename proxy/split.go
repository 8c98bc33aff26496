package proxy

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/canaryapi"
)

// A split is a live experiment: it puts a share of the clients in each of two arms, and
// logs how their requests end. It is the one case in which production does not answer.
type split struct {
	proxy     *Proxy
	id        string
	share     float64
	successes []success
	log       eventLog

	patience context.Context // ends when the arms have had their time for the last requests
	cutOff   context.CancelFunc
}

type success struct {
	route    []route // of one
	statuses []int   // none for any 2xx
}

func (s *split) Begin() {
	s.patience, s.cutOff = context.WithCancel(context.Background())
	s.proxy.split.Store(s)
}

func (s *split) End() {
	s.proxy.split.Store(nil)
	time.AfterFunc(s.proxy.testTimeout, s.cutOff)
}

func (s *split) Report(r canaryapi.RenewRequest) (canaryapi.Report, error) { return s.log.page(r.From) }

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
func (s *split) arm(client string) (e canaryapi.Event, inArm bool) {
	mac := hmac.New(sha256.New, []byte(s.proxy.adminToken))
	_, _ = io.WriteString(mac, "arm "+s.id+" "+client) // a hash takes all
	sum := mac.Sum(nil)
	e.Client = binary.BigEndian.Uint64(sum[8:])
	place := float64(binary.BigEndian.Uint32(sum)) / (1 << 32)
	if place >= s.share {
		e.Flags = canaryapi.Canary
	}
	return e, client != "" && place < 2*s.share
}

// serve forks nothing: copies would load the two clusters, and not alike.
func (s *split) serve(x *exchange, w http.ResponseWriter) {
	s.proxy.recorder.Skip()
	x.identify(false)
	if e, inArm := s.arm(x.pair.Client); inArm {
		v := &visit{split: s, event: e}
		if x.prodAnswer.visit = v; s.mayMove(x) && v.begin() {
			s.move(x, w)
			return
		}
	}
	x.forward(w)
}

// mayMove does not depend on the arm, so neither does which clients are judged.
func (s *split) mayMove(x *exchange) bool {
	return !x.isStream() && (x.read || s.proxy.live.movesAll) && (x.route == nil || x.route.fork)
}

// move sends a request to its client's arm. An arm that hangs must not take the connections
// that production needs: past its bound, production answers, and the arm has had an error.
func (s *split) move(x *exchange, w http.ResponseWriter) {
	l, a := s.proxy.live, &x.prodAnswer
	to := &l.baseline
	if a.visit.event.Flags&canaryapi.Canary != 0 {
		to = &l.canary
	}
	if to.inFlight.Add(1) > l.maxInFlight {
		to.inFlight.Add(-1)
		x.holdBack(to.leg, capture.Shed)
		x.endVisit(false)
		x.forward(w)
		return
	}
	defer to.inFlight.Add(-1)
	ctx, cancel := context.WithCancel(x.in.Context())
	defer cancel()
	defer context.AfterFunc(s.patience, cancel)()
	if a.ctx, a.leg = ctx, to.leg; to == &l.canary {
		a.target, _ = x.testTarget() // it lacks one only for want of a client
	}
	x.forward(w)
}

// A visit is one request of a client that is in an arm, whoever answers it.
type visit struct {
	split *split
	event canaryapi.Event
	began time.Duration // if it was moved
}

// begin logs that the request is moved, unless the window has just ended.
func (v *visit) begin() (logged bool) {
	v.event.Flags |= canaryapi.Moved
	v.began, logged = v.split.log.add(v.event, 0)
	return logged
}

// endVisit logs how the request of a client in an arm went. Only the first call counts.
func (x *exchange) endVisit(whole bool) {
	a := &x.prodAnswer
	v := a.visit
	if v == nil {
		return
	}
	a.visit = nil
	e, request := v.event, &x.pair.Request
	if e.Flags |= canaryapi.Ended; !whole || a.told >= http.StatusInternalServerError {
		e.Flags |= canaryapi.Failed
	} else if a.told >= http.StatusBadRequest {
		e.Flags |= canaryapi.Refused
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
