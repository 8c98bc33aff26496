package translate

import (
	"bytes"
	"context"
	"hash/maphash"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/alloc"
	"github.com/darkfork/darkfork/internal/body/edit"
	"github.com/darkfork/darkfork/internal/body/rpc"
	"github.com/darkfork/darkfork/internal/header"
)

// Most requests carry a credential that was never learned, and that both paths accept: an identity
// provider's token, or a session in a store that they share. So a session counts as unknown only once
// the test path shows that it does not know it.

var (
	sessionName = regexp.MustCompile(`(?i)sess|sid$|auth|token|jwt|login|remember|identity|aspnet`)
	// otherCookie matches the cookies of analytics and of load balancers.
	otherCookie = regexp.MustCompile(`(?i)^(?:_ga|_gid|_gcl|_fb|_hj|_pk_|_uet|_cl|__utm|__cf|cf_|__stripe|ajs_|amp_|mp_|intercom|optanon|awsalb)`)
)

func isSessionName(name string) bool {
	return sessionName.MatchString(name) && !otherCookie.MatchString(name) && !antiForgeryField.MatchString(name)
}

// logins returns those of the request's cookies that may say who the client is.
func logins(all []session) []session {
	all = slices.DeleteFunc(slices.Clone(all), func(s session) bool { return !s.sent })
	if slices.ContainsFunc(all, func(s session) bool { return isSessionName(s.name) }) {
		return slices.DeleteFunc(all, func(s session) bool { return !isSessionName(s.name) })
	}
	return slices.DeleteFunc(all, func(s session) bool { return !isRandom(s.value) || otherCookie.MatchString(s.name) })
}

// statusOf returns a leg's status, or that which its protocol carries within a 200.
func statusOf(leg *capture.Leg) int {
	if leg.Status == http.StatusOK && len(leg.Body) < 4096 && bytes.Contains(leg.Body, []byte(`"UNAUTHENTICATED"`)) { // GraphQL
		return http.StatusUnauthorized
	}
	return rpc.HTTPStatus(leg.Status, leg.Header, leg.Trailer)
}

// isLoginRedirect reports whether leg sends the client to log in, or home, and other does not.
func isLoginRedirect(leg, other *capture.Leg) bool {
	if leg.Status/100 != 3 || leg.Header["Location"] == nil {
		return false
	}
	to := header.Resolve(leg.Header.Get("Location"), "/")
	if other.Status/100 == 3 && header.Resolve(other.Header.Get("Location"), "/").Path == to.Path {
		return false
	}
	return to.Path == "/" || loginPath.MatchString(to.Host+to.Path) || strings.Contains(to.Rest, "next=") || strings.Contains(strings.ToLower(to.Rest), "return")
}

// The statuses by which frameworks turn a session or a form away.
const (
	pageExpired  = 419
	loginTimeout = 440
)

// mayBeRefusal is a quick test that a pair passes if its test leg may have been refused.
func mayBeRefusal(p *capture.Pair) bool {
	status := statusOf(&p.Test)
	return status >= 300 && status < 500 && (status < 400 || status != statusOf(&p.Prod))
}

// servedSlots is how many requests with credentials are remembered as served, at most.
const servedSlots = 1 << 17

// servedHash identifies the request's path and credentials. It is zero if there are none.
func (x *Translation) servedHash() uint64 {
	h := x.Head.Header
	if h["Authorization"] == nil && h["Cookie"] == nil {
		return 0
	}
	return maphash.Comparable(seed, [...]string{x.Head.Method, pathOf(x.Head.URL), h.Get("Authorization"), h.Get("Cookie")})
}

// noteServed remembers a request that the test path has served. If it refuses the same later, that is not for
// lack of the session.
func (x *Translation) noteServed(test *capture.Leg) {
	if hash := x.servedHash(); hash != 0 && test.Failure == "" && statusOf(test)/100 == 2 {
		x.translator.served.add(hash)
	}
}

// hasUnknownSession reports whether the test leg proves nothing, since the test path never had the
// client's session. sessions are the cookies as the pair has left them.
func (x *Translation) hasUnknownSession(p *capture.Pair, sessions []session) bool {
	own := logins(sessions)
	if x.Overrides("Cookie") {
		own = nil
	}
	if slices.ContainsFunc(own, func(s session) bool { return s.class == foreign }) {
		return true
	}
	if !mayBeRefusal(p) {
		return false
	}
	status := statusOf(&p.Test)
	loggedOut := status == http.StatusUnauthorized || status == pageExpired || status == loginTimeout || isLoginRedirect(&p.Test, &p.Prod)
	wasServed := x.translator.served.has(x.servedHash())
	if (loggedOut || status == http.StatusForbidden && !x.write) && wasServed {
		return false
	}
	if (loggedOut || status == http.StatusForbidden) && (slices.ContainsFunc(own, func(s session) bool { return !s.isFollowed() }) || x.endsUnknownSession(p)) {
		return true
	}
	if loggedOut && x.hasUnknownToken() {
		return true
	}
	return (loggedOut || status == http.StatusForbidden || status == http.StatusBadRequest || status == http.StatusUnprocessableEntity) && x.hasUnknownField(p)
}

// endsUnknownSession is for a logout, after which the session is no longer among the client's cookies.
func (x *Translation) endsUnknownSession(p *capture.Pair) bool {
	set := setCookies(p.Prod.Header)
	return slices.ContainsFunc(logins(x.sentSessions()), func(s session) bool {
		value, isSet := set.get(s.name)
		return isSet && value == "" && !s.isFollowed()
	})
}

// isUnknown reports whether a credential was never learned.
func (x *Translation) isUnknown(text string, k kinds) bool {
	s := x.newReader()
	s.find = x.toTest.find
	_, known := s.whole(text, k)
	return !known
}

// hasUnknownToken looks at the request's headers. A password or an API key is no session.
func (x *Translation) hasUnknownToken() bool {
	for name, values := range x.Head.Header {
		text, k := values[0], parseName(strings.TrimPrefix(name, "X-")).value
		if name == "Authorization" {
			text, k = bearerToken(text), accessTokens
		}
		if text != "" && name != "Proxy-Authorization" && isSessionName(name) && !x.Overrides(name) && x.isUnknown(text, k) {
			return true
		}
	}
	return false
}

var accessTokens = parseName("access_token").value

// bearerToken returns the token of an Authorization header, or "" if it has another scheme.
func bearerToken(authorization string) string {
	scheme, text, _ := strings.Cut(authorization, " ")
	if !strings.EqualFold(scheme, "Bearer") && !strings.EqualFold(scheme, "Token") {
		return ""
	}
	return strings.TrimSpace(text)
}

// hasUnknownField looks for a refresh token or an anti-forgery field that production gave out alone.
func (x *Translation) hasUnknownField(p *capture.Pair) (found bool) {
	for name, values := range x.Head.Header {
		found = found || antiForgeryField.MatchString(name) && x.isUnknown(values[0], nil)
	}
	x.work(len(p.Request.Body), func(m alloc.Meter) {
		t := tree{names: names{}, leaf: func(p *place, v edit.Value) (edit.Value, bool) {
			found = found || (p.name.isToken() || p.name.isAntiForgery()) && x.isUnknown(v.Text, p.value)
			return edit.Value{}, false
		}}
		t.edit(x.message(m, x.Head.Header, p.Request.Body, false))
	})
	return found
}

const (
	// maxForgetting bounds the calls of WriteNotForked that are under way, and forgetTimeout the wait of each.
	maxForgetting = 256
	forgetTimeout = 10 * time.Second
)

// WriteNotForked says that a write goes to production alone. It may be a login that keeps its cookie, which
// the test path's anonymous session would then no longer stand for. So from then on the test path
// gets production's cookie, and either shares its sessions or shows that it does not. It never blocks.
func (t *Translator) WriteNotForked(head capture.Request, client string) {
	if head.Header["Cookie"] == nil || !t.hasAny.Load() && t.order.isEmpty() {
		return
	}
	select {
	case t.forgetting <- struct{}{}:
	default:
		return
	}
	x := &Translation{toTest: table{direction: toTest, client: client}, hasKeys: true}
	x.Begin(t, Request{Head: head, Arrived: time.Now(), Timeout: forgetTimeout})
	go func() {
		defer func() { <-t.forgetting }()
		ctx := context.Background()
		x.sentSessions() // notes their keys
		if x.awaitEarlier(ctx) != "" || x.toTest.fetch(ctx, t.store) != nil {
			return
		}
		l := &lesson{toTest: x.toTest}
		for _, s := range x.sentSessions() {
			if s.class == anonymous || s.class == doubtful {
				l.put(cookieKeys(&l.toTest, s.cookie), value{class: doubtful, text: s.String()})
			}
		}
		_ = x.store(ctx, l) // a store that is down says so itself
	}()
}
