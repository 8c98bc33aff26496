package translate

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/alloc"
	"github.com/darkfork/darkfork/internal/body/edit"
)

// Most requests carry a credential that was never learned, and that both paths accept: an identity
// provider's token, or a session in a store that they share. So a session counts as unknown only once
// the test path shows that it does not know it.

var (
	sessionWords = strings.Fields("sess auth token jwt login remember identity aspnet")
	// otherCookies start the names of the cookies of analytics and of load balancers.
	otherCookies = strings.Fields("_ga _gid _gcl _fb _hj _pk_ _uet _cl __utm __cf cf_ __stripe ai_ ajs_ amp_ mp_ intercom optanon awsalb")
)

func isOtherCookie(name string) bool {
	name = strings.ToLower(name)
	return slices.ContainsFunc(otherCookies, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

func isSessionName(name string) bool {
	lower := strings.ToLower(name)
	has := func(word string) bool { return strings.Contains(lower, word) }
	return (strings.HasSuffix(lower, "sid") || slices.ContainsFunc(sessionWords, has)) && !has("srf") && !has("forgery") && !has("verification") && !isOtherCookie(lower)
}

// logins returns those of the request's cookies that may say who the client is.
func logins(all []session) []session {
	all = slices.DeleteFunc(slices.Clone(all), func(s session) bool { return s.sentValue == "" })
	if slices.ContainsFunc(all, func(s session) bool { return isSessionName(s.name) }) {
		return slices.DeleteFunc(all, func(s session) bool { return !isSessionName(s.name) })
	}
	return slices.DeleteFunc(all, func(s session) bool { return !isRandom(s.sentValue) || isOtherCookie(s.name) })
}

// hasUnknownSession reports whether the test leg proves nothing, since the test path never had the
// client's session. sessions are the cookies as the pair has left them.
func (x *Translation) hasUnknownSession(p *capture.Pair, sessions []session) bool {
	facts := &x.translator.facts
	unknown, isForeign := x.unknownCredentials(p, sessions)
	switch {
	case statusOf(&p.Test) >= http.StatusInternalServerError: // no session explains that
		return false
	case x.wasServed():
	case isForeign:
		return true
	case slices.ContainsFunc(unknown, func(credential string) bool { return facts.has(refused, credential) }):
		return true // its other pages may look right, and be those of a visitor
	case len(unknown) > 0 && refusesSession(p):
		if statusOf(&p.Test) == http.StatusForbidden && facts.has(served, x.credentials()) { // it may be only this route
			return true
		}
		for _, credential := range unknown {
			facts.add(refused, credential)
		}
		x.translator.hasRefused.Store(true)
		return true
	}
	return refusesField(p) && x.hasUnknownField(p) || x.refusesUnknownTag(p)
}

// unknownCredentials returns the session cookies and tokens of the request that the test path did not make.
// If the client has logged in through the fork, the others are of no account.
func (x *Translation) unknownCredentials(p *capture.Pair, sessions []session) (unknown []string, isForeign bool) {
	if x.Overrides("Cookie") {
		sessions = nil
	}
	loggedIn := false
	for _, s := range logins(sessions) {
		// A test path with data of its own that has turned one of production's sessions away knows none of them.
		isStranger := s.class == absent && x.Ordered && x.translator.facts.has(rejectsProd, s.name)
		loggedIn, isForeign = loggedIn || s.class == followed, isForeign || s.class == foreign || isStranger
		if !s.isFollowed() {
			unknown = append(unknown, s.name+"="+s.sentValue)
		}
	}
	add := func(text string, k kinds) {
		if x.isUnknown(text, k) {
			unknown = append(unknown, text)
		} else {
			loggedIn = true
		}
	}
	for name, values := range x.Head.Header {
		switch {
		case !isSessionName(name) || name == "Proxy-Authorization" || x.Overrides(name):
		case name != "Authorization":
			add(values[0], parseName(strings.TrimPrefix(name, "X-")).value)
		case bearerToken(values[0]) != "": // a password is no session
			add(bearerToken(values[0]), accessTokens)
		}
	}
	if _, query, _ := strings.Cut(p.Request.URL, "?"); strings.Contains(query, "access_token=") {
		fields, _ := url.ParseQuery(query) // what it cannot read is left out
		add(fields.Get("access_token"), accessTokens)
	}
	if loggedIn {
		return nil, false
	}
	return unknown, isForeign
}

// credentials returns the Authorization and the session cookies that the test path got, as one text.
func (x *Translation) credentials() string {
	if x.sentHeader["Authorization"] == nil && x.sentHeader["Cookie"] == nil {
		return ""
	}
	text := x.sentHeader.Get("Authorization")
	var sent []session
	for _, c := range parseCookies(x.sentHeader["Cookie"]...) {
		sent = append(sent, session{cookie: c, sentValue: c.value})
	}
	for _, s := range logins(sent) {
		text += "\n" + s.String()
	}
	return text
}

// route returns the request's method and path, without its ids.
func (x *Translation) route() string {
	return x.Head.Method + replaceFields(pathOf(x.Head.URL), "/", func(segment string, _ byte) string {
		if hasDigit(segment) {
			return "{id}"
		}
		return segment
	}) + " "
}

// wasServed reports whether the test path has lately served these credentials on this route.
func (x *Translation) wasServed() bool {
	return x.translator.facts.has(served, x.route()+x.credentials())
}

// noteServed remembers what the test path has accepted. If it refuses that later, the session is not why.
func (x *Translation) noteServed(p *capture.Pair) {
	facts := &x.translator.facts
	if tag := p.Prod.Header["Etag"]; x.Ordered && tag != nil && slices.Equal(tag, p.Test.Header["Etag"]) {
		facts.add(served, opaqueTag(tag[0]))
	}
	credentials := x.credentials()
	if credentials == "" && !x.write || p.Test.Failure != "" || statusOf(&p.Test) >= http.StatusBadRequest || isLoginRedirect(&p.Test, &p.Prod) {
		return
	}
	if credentials != "" {
		facts.add(served, credentials)
		facts.add(served, x.route()+credentials)
	}
	for name, values := range x.sentHeader {
		if x.write && antiForgeryField.MatchString(name) {
			facts.add(served, values[0])
		}
	}
}

// isUnknown reports whether a credential was never learned.
func (x *Translation) isUnknown(text string, k kinds) bool {
	s := x.newReader()
	s.find = x.toTest.find
	_, known := s.whole(text, k)
	return !known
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
		found = found || antiForgeryField.MatchString(name) && x.isUnknown(values[0], nil) && !x.translator.facts.has(served, values[0])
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
