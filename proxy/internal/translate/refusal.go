package translate

import (
	"bytes"
	"net/http"
	"regexp"
	"strings"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/body/rpc"
	"github.com/darkfork/darkfork/internal/header"
)

// notLoggedIn matches what GraphQL servers say in place of a 401.
var notLoggedIn = regexp.MustCompile(`(?i)unauthenticated|not authenticated|unauthori[sz]ed|logged in|authentication (?:required|credentials)`)

// statusOf returns a leg's status, or that which its protocol carries within a 200.
func statusOf(leg *capture.Leg) int {
	if leg.Status == http.StatusOK && len(leg.Body) < 4096 && bytes.Contains(leg.Body, []byte(`"errors"`)) && notLoggedIn.Match(leg.Body) {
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

// refusesSession reports whether the test path alone has answered as it would a client that is not logged in.
func refusesSession(p *capture.Pair) bool {
	switch status := statusOf(&p.Test); status {
	case http.StatusUnauthorized, http.StatusForbidden, pageExpired, loginTimeout:
		return status != statusOf(&p.Prod)
	}
	return isLoginRedirect(&p.Test, &p.Prod)
}

// refusesField is like refusesSession, for a bad refresh token or anti-forgery field.
func refusesField(p *capture.Pair) bool {
	status := statusOf(&p.Test)
	return refusesSession(p) || (status == http.StatusBadRequest || status == http.StatusUnprocessableEntity) && status != statusOf(&p.Prod)
}
