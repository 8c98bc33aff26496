package translate

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/body"
)

// findCookie returns c's entry, whose text is the cookies that the test path gets in c's place.
//
// While writes are not forked, an anonymous session misses all that its client does. If the paths share
// their sessions, production's is the better one.
func (x *Translation) findCookie(c cookie) value {
	v, facts := x.toTest.findBy(cookieKeys(&x.toTest, c)), &x.translator.facts
	if v.class == anonymous && !x.Ordered && facts.has(acceptsProd, c.name) && !facts.has(rejectsProd, c.name) {
		return value{class: doubtful, text: c.String()}
	}
	return v
}

// cookieKeys returns where c is stored. A random value needs no client to tell it apart.
func cookieKeys(t *table, c cookie) []string {
	if isRandom(c.value) {
		return t.keys("", "cookie "+c.String())
	}
	return t.keys("cookie "+c.name, c.value)
}

// replaceCookies returns a line of the Cookie header as the test path is to get it.
func (x *Translation) replaceCookies(line string, s *scanner) string {
	sent := x.Head.Header["Cookie"]
	var extra cookies
	line = replaceFields(line, ";", func(text string, _ byte) string {
		for _, c := range parseCookies(text) {
			var replacement string
			if v := x.findCookie(c); v.class == absent { // a script may have set it, from an id
				replacement = s.escaped(c.value, body.PathPart, s.names.of(c.name).value, nil)
			} else {
				theirs := parseCookies(v.text)
				own, _ := theirs.get(c.name)
				replacement, extra = cmp.Or(own, c.value), append(extra, theirs...)
			}
			if replacement != c.value && !strings.Contains(replacement, ";") {
				return text[:strings.IndexByte(text, '=')+1] + replacement
			}
		}
		return text
	})
	if len(extra) == 0 {
		return line
	}
	have := parseCookies(sent...)
	for _, c := range extra {
		if !have.has(c.name) {
			line, have = line+"; "+c.String(), append(have, c)
		}
	}
	return line
}

// A session is one of production's cookies, and the test path's that stand for it.
type session struct {
	cookie
	theirs    cookies
	class     class  // absent if it was never learned
	sentValue string // empty if the request had no cookie of this name
	renewed   bool   // production has given it a new value
	changed   bool   // its entry must be stored
}

// sentSessions returns the cookies of the request.
func (x *Translation) sentSessions() (all []session) {
	for _, c := range parseCookies(x.Head.Header["Cookie"]...) {
		v := x.findCookie(c)
		all = append(all, session{cookie: c, theirs: parseCookies(v.text), class: v.class, sentValue: c.value})
	}
	return all
}

// sessionsAfter returns the client's cookies once it has both answers. Cookies go together by their names.
// One that only the test path sets, as after a change of framework, goes with another of production's.
func (x *Translation) sessionsAfter(p *capture.Pair) []session {
	all, prodSet, testSet := x.sentSessions(), setCookies(p.Prod.Header["Set-Cookie"]), setCookies(p.Test.Header["Set-Cookie"])
	for _, c := range prodSet {
		i := slices.IndexFunc(all, func(s session) bool { return s.name == c.name })
		if i < 0 {
			i, all = len(all), append(all, session{})
		}
		s := &all[i]
		s.renewed, s.cookie, s.changed = s.value != c.value, c, len(s.theirs) > 0
	}
	for _, c := range testSet {
		if s := ownerOf(c, all, testSet); s != nil {
			if !prodSet.has(s.name) && s.name == c.name && s.value != c.value {
				s.noteReplaced(c)
			}
			s.theirs, s.changed = s.theirs.with(c), true
		}
	}
	for i := range all {
		s := &all[i]
		switch facts := &x.translator.facts; {
		case s.sentValue == "" || !isSessionName(s.name):
		case s.class == anonymous && !x.Ordered && refusesSession(p): // its client may have logged in elsewhere
			*s = s.untranslated()
		case s.class == foreign || !s.isFollowed() && len(s.theirs) == 0 && refusesSession(p) && statusOf(&p.Test) != http.StatusForbidden:
			if !x.wasServed() {
				facts.add(rejectsProd, s.name)
				x.translator.hasRefused.Store(true)
			}
		case s.class == absent && p.Test.Status == p.Prod.Status && !testSet.has(s.name):
			facts.add(acceptsProd, s.name)
		}
		s.class = x.classAfter(s, p)
	}
	return all
}

// noteReplaced is for a cookie that the test path alone has deleted, or given a new value. It does that if it
// does not know the session, unless it does it to its own too.
func (s *session) noteReplaced(c cookie) {
	switch own, _ := s.theirs.get(s.name); {
	case s.isFollowed():
	case c.value != "" && own != "" && own != s.value:
		s.class = doubtful
	default:
		s.class = foreign
	}
}

// untranslated returns s such that the test path gets production's cookie.
func (s session) untranslated() session {
	s.theirs, s.class, s.changed = cookies{s.cookie}, doubtful, true
	return s
}

// ownerOf returns the session that a cookie of the test path belongs to, or nil.
func ownerOf(c cookie, all []session, testSet cookies) *session {
	isOwn := func(s session) bool { return isRandom(s.value) || s.value != "" && isSessionName(s.name) } // lang=en is everybody's
	for _, fits := range []func(session) bool{
		func(s session) bool { return s.name == c.name },
		func(s session) bool { return s.theirs.has(c.name) },
		func(s session) bool { return isOwn(s) && s.renewed && !testSet.has(s.name) && isSessionName(s.name) },
		func(s session) bool { return isOwn(s) && s.renewed && !testSet.has(s.name) },
		func(s session) bool { return isOwn(s) && s.renewed },
		func(s session) bool { return isOwn(s) && s.isFollowed() },
	} {
		if i := slices.IndexFunc(all, fits); i >= 0 {
			return &all[i]
		}
	}
	return nil
}

func (s *session) isFollowed() bool { return s.class == followed || s.class == anonymous }

// classAfter says what a pair has shown of a session. A login on both paths makes up for whatever came before.
func (x *Translation) classAfter(s *session, p *capture.Pair) class {
	isPost := x.Head.Method != http.MethodGet && x.Head.Method != http.MethodHead
	servedAlike := p.Prod.Status < http.StatusBadRequest && p.Prod.Status == p.Test.Status && !isLoginRedirect(&p.Test, &p.Prod)
	switch {
	case s.value == "" || len(s.theirs) == 0 && s.class == absent:
		return s.class
	case isPost && servedAlike && (s.renewed && s.changed || loginPath.MatchString(pathOf(x.Head.URL))):
		s.changed = s.changed || s.class != followed
		return followed
	case s.sentValue == "" && isPost:
		return followed
	case s.sentValue == "":
		return anonymous
	}
	return cmp.Or(s.class, doubtful)
}

func pathOf(target string) string {
	path, _, _ := strings.Cut(target, "?")
	return path
}

func (l *lesson) learnSessions(all []session) {
	for _, s := range all {
		if !s.changed || s.class == absent || s.value == "" {
			continue
		}
		l.put(cookieKeys(&l.toTest, s.cookie), value{class: s.class, text: s.theirs.String()})
		l.values++
		if theirs, ok := s.theirs.get(s.name); ok {
			l.addRandom(s.plain(), cookie{value: theirs}.plain())
		}
	}
}
