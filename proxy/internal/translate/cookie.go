package translate

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/darkfork/darkfork/capture"
	"github.com/darkfork/darkfork/internal/body"
)

// maxCookies bounds the cookies that are read of one message, and those that one stands for.
const maxCookies = 180

// A cookie is a name and a value as they were written. net/http would drop one with a quote or a
// byte outside ASCII, which browsers send back.
type cookie struct{ name, value string }

func (c cookie) String() string { return c.name + "=" + c.value }

// plain returns the value as a script or a form would repeat it.
func (c cookie) plain() string { return unescape(strings.Trim(c.value, `"`), body.PathPart) }

type cookies []cookie

func parseCookies(lines ...string) (all cookies) {
	for _, line := range lines {
		for text := range strings.SplitSeq(line, ";") {
			if name, value, ok := strings.Cut(text, "="); ok && len(all) < maxCookies {
				all = append(all, cookie{strings.TrimSpace(name), strings.TrimSpace(value)})
			}
		}
	}
	return all
}

func (all cookies) String() string {
	texts := make([]string, len(all))
	for i, c := range all {
		texts[i] = c.String()
	}
	return strings.Join(texts, "; ")
}

func (all cookies) get(name string) (value string, found bool) {
	if i := slices.IndexFunc(all, func(c cookie) bool { return c.name == name }); i >= 0 {
		return all[i].value, true
	}
	return "", false
}

func (all cookies) has(name string) bool {
	_, found := all.get(name)
	return found
}

// with returns all as a browser would have it after c was set. An empty value deletes the cookie.
func (all cookies) with(c cookie) cookies {
	all = slices.DeleteFunc(slices.Clone(all), func(other cookie) bool { return other.name == c.name })
	if c.value == "" || len(all) == maxCookies {
		return all
	}
	return append(all, c)
}

// setCookies returns the last that an answer says of each cookie. One that it deletes has no value.
func setCookies(h http.Header) (all cookies) {
	for _, line := range h["Set-Cookie"] {
		first, attributes, _ := strings.Cut(line, ";")
		for _, c := range parseCookies(first) {
			parsed, _ := http.ParseSetCookie("name=value;" + attributes) // the name and the value are valid
			if c.value == `""` || parsed.MaxAge < 0 || parsed.MaxAge == 0 && !parsed.Expires.IsZero() && parsed.Expires.Before(time.Now()) {
				c.value = ""
			}
			if all = all.with(cookie{name: c.name}); len(all) < maxCookies {
				all = append(all, c)
			}
		}
	}
	return all
}

// findCookie returns c's entry, whose text is the cookies that the test path gets in c's place.
func findCookie(t *table, c cookie) value { return t.findBy(cookieKeys(t, c)) }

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
			replacement := c.value
			if v := findCookie(&x.toTest, c); v.class == absent { // a script may have set it, from an id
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
	theirs  cookies
	class   class // absent if it was never learned
	sent    bool  // the request had a cookie of this name
	renewed bool  // production has given it a new value
	changed bool  // its entry must be stored
}

// sentSessions returns the cookies of the request.
func (x *Translation) sentSessions() (all []session) {
	for _, c := range parseCookies(x.Head.Header["Cookie"]...) {
		v := findCookie(&x.toTest, c)
		all = append(all, session{cookie: c, theirs: parseCookies(v.text), class: v.class, sent: true})
	}
	return all
}

// sessionsAfter returns the client's cookies once it has both answers. Cookies go together by their names.
// One that only the test path sets, as after a change of framework, goes with another of production's.
func (x *Translation) sessionsAfter(p *capture.Pair) []session {
	all, prodSet, testSet := x.sentSessions(), setCookies(p.Prod.Header), setCookies(p.Test.Header)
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
			if !prodSet.has(s.name) && s.name == c.name && s.value != c.value && !s.isFollowed() {
				s.class = foreign // the test path has dropped it, or begun another
			}
			s.theirs, s.changed = s.theirs.with(c), true
		}
	}
	all = slices.DeleteFunc(all, func(s session) bool { return s.value == "" })
	for i := range all {
		all[i].class = x.classAfter(&all[i], p)
	}
	return all
}

// ownerOf returns the session that a cookie of the test path belongs to, or nil.
func ownerOf(c cookie, all []session, testSet cookies) *session {
	for _, fits := range []func(session) bool{
		func(s session) bool { return s.name == c.name },
		func(s session) bool { return s.theirs.has(c.name) },
		func(s session) bool { return s.renewed && !testSet.has(s.name) && isSessionName(s.name) },
		func(s session) bool { return s.renewed && !testSet.has(s.name) },
		func(s session) bool { return s.renewed },
		func(s session) bool { return s.isFollowed() },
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
	case len(s.theirs) == 0 && s.class == absent:
		return absent
	case isPost && servedAlike && (s.renewed && s.changed || loginPath.MatchString(pathOf(x.Head.URL))):
		s.changed = s.changed || s.class != followed
		return followed
	case !s.sent && isPost:
		return followed
	case !s.sent:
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
		if !s.changed || s.class == absent {
			continue
		}
		l.put(cookieKeys(&l.toTest, s.cookie), value{class: s.class, text: s.theirs.String()})
		l.values++
		if theirs, ok := s.theirs.get(s.name); ok {
			l.addRandom(s.plain(), cookie{value: theirs}.plain())
		}
	}
}
