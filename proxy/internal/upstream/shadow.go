package upstream

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"time"

	"github.com/sony/gobreaker/v2"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/logs"
	"github.com/darkfork/darkfork/internal/propagation"
	"github.com/darkfork/darkfork/proxy/internal/openfiles"
)

// ShadowOptions are the settings that only a Shadow has.
type ShadowOptions struct {
	// Prod is the production that the Shadow runs beside.
	Prod *Upstream
	// MayBeProd allows the Shadow to lead to Prod, as a control leg may.
	MayBeProd bool

	MaxConns        int
	BreakerFailures int           // zero means 10
	BreakerCooldown time.Duration // zero means 5 s
}

// A Shadow is an Upstream whose answers no client gets: the test path or the control. It has a
// breaker, and gives up its connections when production needs their file descriptors.
type Shadow struct {
	*Upstream
	options ShadowOptions
	files   *openfiles.Guard
	breaker *gobreaker.TwoStepCircuitBreaker[struct{}]
	overlap overlap
	via     []string // the value of propagation.ViaHeader

	logger                                    *slog.Logger
	unreachableLog, noFilesLog, sameAsProdLog *logs.Throttle
}

// NewShadow returns a Shadow. It connects to nothing yet.
func NewShadow(name string, o Options, so ShadowOptions, shared Shared) (*Shadow, error) {
	u, err := parse(name, o)
	if err != nil {
		return nil, err
	}
	u.Observed = shared.Observer.Leg(name, u.Address(), capture.BreakerOpen, capture.SameAsProd,
		capture.UnknownSession, capture.ForgottenID, capture.NotModified, capture.Behind, capture.StoreDown)
	_, hasOwnHost := u.headers["Host"]
	u.sent.ForwardsHost = !hasOwnHost && u.isNamed()
	u.connections = newConnections(u, shared.Files.DialSpare, connectionLimits{maxHeader: maxShadowHeader, maxConns: so.MaxConns})
	return &Shadow{
		Upstream: u, options: so, files: shared.Files, overlap: overlap{resolver: shared.Resolver}, breaker: newBreaker(name, so, shared.Logger), via: []string{viaMark(so.Prod, u)},
		logger: shared.Logger, unreachableLog: logs.NewThrottle(shared.Logger), noFilesLog: logs.NewThrottle(shared.Logger), sameAsProdLog: logs.NewThrottle(shared.Logger),
	}, nil
}

// Has reports whether s is what the options describe, so that a reload can keep it.
func (s *Shadow) Has(o Options, so ShadowOptions) bool { return s.Upstream.Has(o) && so == s.options }

// NewRequest is like that of an Upstream, but keeps the client's Host only if the URL names an
// IP address or localhost. A name may be that of an ingress, which would send a request with the
// client's Host to production.
func (s *Shadow) NewRequest(ctx context.Context, method, host, target string, h http.Header) *http.Request {
	if s.sent.ForwardsHost {
		if h["X-Forwarded-Host"] == nil && host != "" { // one that is there names the client's already
			h["X-Forwarded-Host"] = []string{host}
		}
		host = ""
	}
	h[propagation.ViaHeader] = s.via
	return s.Upstream.NewRequest(ctx, method, host, target, h)
}

// A ShadowAttempt is an Attempt that a Shadow's breaker has let through.
type ShadowAttempt struct {
	Attempt
	shadow *Shadow
	start  time.Time
	done   func(error)
}

// Allow asks the breaker for an attempt, on which the caller must call Done. It returns nil if
// the breaker is open.
func (s *Shadow) Allow(write bool) *ShadowAttempt {
	done, err := s.breaker.Allow()
	if err != nil {
		return nil
	}
	return &ShadowAttempt{Attempt: Attempt{To: s.Upstream, Write: write}, shadow: s, start: time.Now(), done: done}
}

// Send sends r, unless it would reach production. head is the request that production gets.
func (a *ShadowAttempt) Send(r *http.Request, head *capture.Request, sameTarget bool) (*http.Response, error) {
	if s := a.shadow; s.mayShareAddress() {
		if err := s.checkNotProd(r.Context(), s.differenceOf(head.Header.Get("Host"), r.Host, sameTarget), a.Write); err != nil {
			a.valid.Store(true)
			return nil, err
		}
	}
	res, err := a.RoundTrip(r)
	switch {
	case err != nil:
		return nil, err
	case res.StatusCode == http.StatusSwitchingProtocols: // its body would ignore the timeout
		err = errors.New("switched protocols unasked")
	case res.StatusCode == http.StatusLoopDetected && a.shadow.SentBy(res.Header):
		err = errLeadsBack
	default:
		return res, nil
	}
	_ = res.Body.Close() // err says more
	return nil, err
}

// Blame says how the leg failed, given the error of sending it or of reading its answer. stopped
// is the cause of its context's end, if that has ended.
func (a *ShadowAttempt) Blame(err, stopped error) capture.Failure {
	s := a.shadow
	switch {
	case errors.Is(err, errSameAsProd) || errors.Is(err, errLeadsBack):
		s.logSameAsProd(err)
		return capture.SameAsProd
	case errors.Is(stopped, context.Canceled):
		return capture.Canceled
	case errors.Is(err, openfiles.ErrNoRoom) || s.files.ReclaimedSince(a.start):
		s.noFilesLog.Warn("shedding " + s.Name + " legs, to leave production the open files that it needs: raise the limit with ulimit -n")
		return capture.Shed
	case stopped != nil && a.sent():
		return capture.Timeout
	}
	failure := a.Failure(err)
	if failure == capture.Unreachable {
		s.unreachableLog.Warn("cannot reach the "+s.Name+" path", "why", a.Explain(err))
	}
	return failure
}

// Done tells the breaker how the leg ended. mayTimeOut says that a timeout proves nothing: the client
// hung up, or production has not finished either.
func (a *ShadowAttempt) Done(answer capture.Leg, mayTimeOut bool) {
	a.done(health(answer, mayTimeOut))
}

// Probe logs it if the service has production's address, or cannot be reached. It sends nothing.
func (s *Shadow) Probe() {
	ctx, cancel := context.WithTimeout(context.Background(), openfiles.ConnectTimeout)
	defer cancel()
	switch d := s.configuredDifference(); {
	case d == ownHost || !errors.Is(s.checkAddress(ctx), errSameAsProd):
	case d == noDifference:
		s.logSameAsProd(errSameAsProd)
		return
	default:
		s.logger.Warn("the " + s.Name + " URL has production's address, so it gets only reads: check that its name, path or headers lead to the new version, " +
			"and give it its own Host if it is to get writes")
	}
	conn, err := s.files.DialSpare(ctx, s.Address())
	if err != nil {
		s.logger.Warn("the "+s.Name+" path is down: production is served all the same", "error", err)
		return
	}
	_ = conn.Close() // nothing was sent
}

func (s *Shadow) logSameAsProd(why error) {
	s.sameAsProdLog.Error("the "+s.Name+" URL leads to production, so a request that production would get twice is not sent, and proves nothing: "+
		"give that service's own address, or its own Host", "why", why)
}
