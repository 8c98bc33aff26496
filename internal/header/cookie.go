package header

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/darkfork/darkfork/internal/body/leaf"
	"github.com/darkfork/darkfork/internal/payload"
)

// Unnamed stands for the name of a cookie that is hidden or generated. The name is then a part of its
// Meaning, so that a control leg can show it to vary.
const Unnamed = "(unnamed)"

// maxLifetime is the longest that a browser keeps a cookie, in seconds.
const maxLifetime = 400 * 24 * 60 * 60

// A cookie is one line of Set-Cookie, without its value.
type cookie struct {
	name, domain, path, sameSite  string
	maxAge, expires               string
	secure, httpOnly, partitioned bool
	blank                         bool // it has no value
}

// ReadCookies returns the meaning of the lines of Set-Cookie, by the cookies' names. No value is a part of it.
func ReadCookies(lines []string, c *Context) map[string]Meaning {
	cookies := make([]cookie, len(lines))
	for i, line := range lines {
		cookies[len(lines)-1-i] = parseCookie(line, c) // backwards, since a later one replaces an earlier
	}
	order := func(a, b cookie) int {
		return cmp.Or(strings.Compare(withoutKinds(a.path), withoutKinds(b.path)), strings.Compare(withoutKinds(a.domain), withoutKinds(b.domain)),
			strings.Compare(withoutKinds(a.name), withoutKinds(b.name)))
	}
	slices.SortStableFunc(cookies, order)
	byName := make(map[string]Meaning, len(cookies))
	for _, k := range slices.CompactFunc(cookies, func(a, b cookie) bool { return order(a, b) == 0 }) {
		name := k.name
		if name == "" || payload.HasToken(name) || leaf.LooksGenerated(name[strings.LastIndexAny(name, "._-")+1:]) {
			name = Unnamed
		}
		byName[name] = k.appendTo(byName[name], c)
	}
	return byName
}

// DifferOnlyInValues is a quick test for what is usual: two lists of Set-Cookie lines that are spelled alike.
func DifferOnlyInValues(a, b []string) bool {
	return slices.EqualFunc(a, b, func(x, y string) bool {
		x, xAttributes, _ := strings.Cut(x, ";")
		y, yAttributes, _ := strings.Cut(y, ";")
		i, j := strings.IndexByte(x, '=')+1, strings.IndexByte(y, '=')+1
		return xAttributes == yAttributes && x[:i] == y[:j] && isBlank(x[i:]) == isBlank(y[j:])
	})
}

func isBlank(value string) bool {
	value = strings.Trim(value, ` "`)
	return value == "" || leaf.IsNoValue(value)
}

// parseCookie does not use net/http, which drops a cookie whose name is a token, and an attribute that has one.
func parseCookie(line string, c *Context) cookie {
	var k cookie
	first, attributes, _ := strings.Cut(line, ";")
	if name, value, ok := strings.Cut(first, "="); ok {
		k.name, k.blank = strings.TrimSpace(name), isBlank(value)
	}
	for attribute := range strings.SplitSeq(attributes, ";") {
		name, value, _ := strings.Cut(attribute, "=")
		name, value = strings.TrimSpace(name), strings.TrimSpace(value)
		switch is := func(known string) bool { return strings.EqualFold(name, known) }; {
		case is("path"):
			k.path = value
		case is("domain"):
			k.domain = strings.ToLower(strings.TrimPrefix(value, "."))
		case is("samesite"):
			k.sameSite = strings.ToLower(value)
		case is("max-age"):
			k.maxAge = value
		case is("expires"):
			k.expires = value
		case is("secure"):
			k.secure = true
		case is("httponly"):
			k.httpOnly = true
		case is("partitioned"):
			k.partitioned = true
		}
	}
	if !strings.HasPrefix(k.path, "/") && !isToken(k.path) { // a browser then takes the request's folder
		path, _ := cutBefore(c.URL, "?")
		k.path = cmp.Or(path[:max(strings.LastIndexByte(path, '/'), 0)], "/")
	}
	if c.AnyHost && k.domain != "" {
		k.domain = "*"
	}
	return k
}

func (k *cookie) appendTo(m Meaning, c *Context) Meaning {
	var id string
	if len(m) > 0 {
		id = strconv.Itoa(len(m))
	}
	m = slices.Grow(m, 8)
	add := func(prefix, value string, present bool) {
		if present {
			m = append(m, Part{Name: id + cmp.Or(strings.Trim(prefix, "; ="), value), Prefix: prefix, Value: value, isUnknown: c.AnyHost && isToken(value)})
		}
	}
	m = append(m, Part{Name: id + "name", Prefix: ", ", Value: k.name})
	add("; Domain=", k.domain, k.domain != "")
	add("; Path=", k.path, true)
	add("; ", "Partitioned", k.partitioned)
	seconds, lasts := k.lifetime(c.Now)
	if lasts && seconds == 0 { // nothing else matters of a cookie that is being deleted
		add("; ", "deleted", true)
		return m
	}
	add("; ", "no value", k.blank)
	add("; ", "Secure", k.secure)
	add("; ", "HttpOnly", k.httpOnly)
	add("; SameSite=", k.sameSite, k.sameSite != "")
	switch {
	case seconds < 0:
		add("; Max-Age=", "(hidden)", true)
		m[len(m)-1].isUnknown = true
	case lasts:
		add("; Max-Age=", strconv.FormatInt(seconds, 10), true)
		m[len(m)-1].isDuration, m[len(m)-1].seconds = true, seconds
	}
	return m
}

var dateLayouts = []string{
	"Mon, 2 Jan 2006 15:04:05 MST", "Mon, 2-Jan-2006 15:04:05 MST", "Mon, 2-Jan-06 15:04:05 MST", "Mon, 2 Jan 06 15:04:05 MST",
	"Mon, 2 Jan 2006 15:04:05 -0700", "Mon, 2-Jan-2006 15:04:05 -0700", time.RFC850, "Monday, 2-Jan-2006 15:04:05 MST", time.ANSIC,
}

// lifetime returns how long a cookie is kept, which is negative if that is hidden. lasts is false if it ends
// with the browser's session.
func (k *cookie) lifetime(now time.Time) (seconds int64, lasts bool) {
	if seconds, ok := parseSeconds(k.maxAge); ok {
		return min(seconds, maxLifetime), true
	}
	if payload.HasToken(k.maxAge) || payload.HasToken(k.expires) {
		return -1, true
	}
	for i := 0; i < len(dateLayouts) && k.expires != ""; i++ {
		if at, err := time.Parse(dateLayouts[i], k.expires); err == nil {
			return min(max(int64(at.Sub(now).Seconds()), 0), maxLifetime), true
		}
	}
	return 0, false
}
